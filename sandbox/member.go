package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/sandbox/node"
)

const bootTimeout = 3 * time.Minute

// member is a node or a machine of one sandbox, which may or may not be running.
type member struct {
	node.Node
	// dir holds its state.
	dir string
}

func (m member) pid() (pid int, running bool) { return node.PID(m.dir) }

func (m member) isRunning() bool {
	_, running := m.pid()
	return running
}

func (m member) runtimeSocket() string {
	pid, _ := m.pid()
	return fmt.Sprintf("/proc/%d/root%s", pid, node.RuntimeSocket)
}

// pathFile has a machine's PATH.
func (m member) pathFile() string { return filepath.Join(m.dir, "path") }

func (m member) stop(ctx context.Context) error { return node.Stop(ctx, m.dir) }

func (m member) remove(ctx context.Context) error {
	if err := m.stop(ctx); err != nil {
		return err
	}
	return os.RemoveAll(m.dir)
}

func (m member) writeSettings(options Options, found tools) (err error) {
	for _, folder := range []string{"lib", "log", "cni", "kubelet.d"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(m.dir, folder), 0o755))
	}
	values := map[string]string{"CNI_DIR": found.cniDir, "POD_RANGE": m.PodRange, "NAMESERVER": node.DNSIP, "PAUSE_IMAGE": pauseImage}
	if m.IsMachine() {
		values["NAMESERVER"] = node.OutsideIP // Nothing answers there, so it knows only the names in its /etc/hosts.
	} else if options.NodeLocalDNS {
		values["NAMESERVER"] = node.LocalDNSIP
	}
	for name, target := range map[string]string{
		"containerd.toml": "containerd.toml", "resolv.conf": "resolv.conf", "Corefile": "Corefile", "cni.json": "cni/pods.conflist",
		"kubelet-host.yaml": "kubelet.yaml", "kubelet.yaml": "kubelet.d/sandbox.conf",
	} {
		content, expandErr := expand(name, values)
		err = errors.Join(err, expandErr, os.WriteFile(filepath.Join(m.dir, target), content, 0o644))
	}
	return err
}

// await returns once the member takes images and, unless it is a machine, has registered with the host.
func (m member) await(ctx context.Context, host client.Client, ended <-chan struct{}) error {
	logs := filepath.Join(m.dir, "log")
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, bootTimeout, true, func(ctx context.Context) (bool, error) {
		select {
		case <-ended:
			log, _ := os.ReadFile(filepath.Join(logs, "init.log"))
			log = bytes.TrimSpace(log)
			return false, errors.New(strings.TrimPrefix(string(log[bytes.LastIndexByte(log, '\n')+1:]), "error: "))
		default:
			_, noRuntime := os.Stat(m.runtimeSocket())
			return noRuntime == nil && (m.IsMachine() || host.Get(ctx, client.ObjectKey{Name: m.Name}, &corev1.Node{}) == nil), nil
		}
	})
	if err != nil {
		return fmt.Errorf("the node %s did not start (its logs are in %s): %w", m.Name, logs, err)
	}
	return nil
}
