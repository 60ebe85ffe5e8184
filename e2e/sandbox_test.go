package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/sandbox"
)

func runSandbox(t testing.TB, name string, args ...string) {
	t.Helper()
	args = append(append([]string{"sandbox"}, args...), "--name", name)
	must(output(exec.CommandContext(context.Background(), suite.Nestling, args...)))(t)
}

// startSecondSandbox returns a host that lasts as long as the test.
func startSecondSandbox(t *testing.T, name string, flags ...string) (*sandbox.Sandbox, *cluster) {
	t.Helper()
	runSandbox(t, name, "down")
	t.Cleanup(func() { runSandbox(t, name, "down") })
	runSandbox(t, name, append([]string{"up"}, flags...)...)
	second := must(sandbox.Open(name, io.Discard))(t)
	admin := must(connect(second.KubeconfigFile()))(t)
	t.Cleanup(func() { admin.showIfFailed(t) })
	return second, admin
}

func TestSandboxLoadsAnImageFromARegistry(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	reference := server.Listener.Addr().String() + "/pulled:1"
	// From 1.35 a kubelet asks for a login for any image with the content of one that another test pulled with one.
	built := must(image.Program("/pulled", must(testServerProgram())(t)).Build(t.Context()))(t)
	check(t, remote.Write(must(name.NewTag(reference))(t), built))
	load := func(source string) (string, error) {
		return output(exec.CommandContext(t.Context(), suite.Nestling, "sandbox", "load-image", "--name", sandboxName, source))
	}
	must(load(reference))(t)
	plain := host.newNamespace(t)
	plain.Kubectl(t, "run", "pulled", "--image", reference)
	plain.awaitReady(t, "pulled")

	refused(load("missing.tar"))(t, "no such file")
	refused(load("sandbox_test.go"))(t, "docker save")
}

func TestSandboxProxyIsOnLoopbackAndNeedsItsPassword(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	proxy := must(host.Config.Proxy(nil))(t)
	equal(t, "the proxy's address", proxy.Hostname(), "127.0.0.1")
	status, _ := httpGet(t, http.DefaultClient, "http://"+proxy.Host, "")
	equal(t, "a request without the password", status, http.StatusProxyAuthRequired)
}

// footprint is what a sandbox must not change on the machine.
func footprint(t *testing.T) string {
	t.Helper()
	var all []string
	for _, file := range []string{
		"/proc/self/mounts", "/proc/net/route", "/proc/sys/vm/overcommit_memory", "/proc/sys/kernel/panic", "/proc/sys/net/ipv4/ip_forward",
	} {
		all = append(all, string(must(os.ReadFile(file))(t)))
	}
	for _, pattern := range []string{
		"/sys/class/net/*", "/var/lib/*", "/etc/cni", "/opt/*", "/run/containerd", "/run/nestling", "/var/log/pods",
	} {
		all = append(all, must(filepath.Glob(pattern))(t)...)
	}
	return strings.Join(all, "\n")
}

func processesIn(pidNamespace string) (found []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/ns/pid")
	for _, link := range links {
		if target, _ := os.Readlink(link); target == pidNamespace {
			found = append(found, link)
		}
	}
	return found
}

// This one is not parallel: it runs a second sandbox.
func TestDemoWorksAfterGoInstallAndLeavesNothingAfterACrash(t *testing.T) {
	needsSandbox(t)
	const boxName = "e2e-demo"
	installed := goInstall(t)
	run := func(args ...string) (string, error) {
		command := exec.CommandContext(context.Background(), installed, append(args, "--name", boxName)...)
		command.Dir = filepath.Dir(installed)
		return output(command)
	}
	t.Cleanup(func() { _, _ = run("sandbox", "down") })
	before := footprint(t)

	contains(t, must(run("demo"))(t), "Hello from hello", "I run in the namespace default", "export KUBECONFIG=")
	contains(t, must(run("sandbox", "status"))(t), "nestling-system/nestling-manager", "1 of 1 ready")
	contains(t, must(run("sandbox", "kubeconfig"))(t), "proxy-url")
	equal(t, "the machine while the sandbox runs", footprint(t), before)

	demo := must(sandbox.Open(boxName, io.Discard))(t)
	pid := must(demo.PID())(t)
	processes := must(os.Readlink("/proc/" + strconv.Itoa(pid) + "/ns/pid"))(t)
	cgroups := cgroupsOf(t, pid)
	check(t, must(os.FindProcess(pid))(t).Kill())
	eventually(t, func() error {
		if _, err := run("sandbox", "status"); err == nil || !strings.Contains(err.Error(), "is not running") {
			return errors.New("the sandbox still runs")
		}
		return nil
	})
	must(run("sandbox", "down"))(t)
	for _, path := range append(cgroups, demo.Dir()) {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s is left", path)
		}
	}
	eventually(t, func() error { // The machine's init must still reap the first process.
		if left := processesIn(processes); len(left) > 0 {
			return fmt.Errorf("these processes are left: %v", left)
		}
		return nil
	})
	equal(t, "the machine afterwards", footprint(t), before)
}

func cgroupsOf(t *testing.T, pid int) (paths []string) {
	t.Helper()
	for line := range strings.Lines(string(must(os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cgroup"))(t))) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); strings.Contains(fields[2], "/nestling-") {
			path := filepath.Join("/sys/fs/cgroup", strings.TrimPrefix(fields[1], "name="), fields[2])
			must(os.Stat(path))(t)
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		t.Fatal("the sandbox has no cgroup of its own")
	}
	return paths
}
