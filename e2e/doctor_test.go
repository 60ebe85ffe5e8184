package e2e

import (
	"fmt"
	"os/exec"
	"testing"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/sandbox"
)

func TestDoctorFindsTheSandboxFit(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	contains(t, host.Nestling(t, "doctor", "--timeout", patience.String()),
		"✓ Pods", "✓ Exec", "✓ DNS", "✓ Storage", "✓ NetworkPolicy", "✓ Metrics",
		"✓ Tenant", "✓ Pods in the tenant", "✓ Exec in the tenant", "✓ DNS in the tenant", "✓ Network of the tenant")
	refused(host.TryNestling("doctor", "--image=nestling.test/missing:1", "--timeout=3s"))(t, "✗ Pods", "were not made")

	t.Log("a host on which pods run and no tenant does")
	broken := kubernetes + "-broken"
	for _, program := range []string{"kube-apiserver", "kube-controller-manager"} {
		check(t, loadImage("registry.k8s.io/"+program+":"+broken, func() (image.Spec, error) {
			return image.Program("/usr/local/bin/"+program, "testdata/platforms.yaml"), nil
		}))
	}
	refused(host.TryNestling("doctor", "--kubernetes-version", broken, "--timeout", patience.String()))(t,
		"✓ Metrics", "✗ Tenant", "cannot start the image registry.k8s.io/kube-apiserver:"+broken, "exec format error")
	host.awaitNone(t, "pods", "--all-namespaces", "-l", "role=writer")
	host.awaitNone(t, "clusters", "--all-namespaces", "--field-selector=metadata.name=doctor")
}

func TestAnUnfitMachineIsToldBeforeAnythingIsBuilt(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	for flaw, want := range map[string]string{
		"mount -t tmpfs none /proc/sys/net/bridge": "modprobe br_netfilter",
		"ulimit -n 40": "fs.inotify.max_user_instances",
		`for group in $(findmnt -nlt cgroup,cgroup2 -o target); do mount -o remount,bind,ro $group; done`: "a cgroup of its own",
	} {
		script := fmt.Sprintf("%s; exec %q sandbox up", flaw, suite.Nestling)
		command := exec.CommandContext(t.Context(), "unshare", "--mount", "sh", "-ec", script)
		command.Env = []string{sandbox.HomeVariable + "=" + t.TempDir(), "PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
		_, err := output(command)
		refused("", err)(t, want)
		lacks(t, fmt.Sprint(err), "Downloading")
	}
}
