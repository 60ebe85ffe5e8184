package sandbox

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/sandbox/programs"
)

// tools say where a node finds its programs.
type tools struct{ path, cniDir string }

func fetchTools(ctx context.Context, store programs.Store, kubernetes string) (tools, error) {
	runtime, runtimeErr := store.Runtime(ctx)
	iptables, iptablesErr := store.IPTables(ctx)
	ipset, ipsetErr := store.IPSet(ctx)
	if err := errors.Join(runtimeErr, iptablesErr, ipsetErr); err != nil {
		return tools{}, err
	}
	var dirs []string
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet"} {
		program, err := store.Kubernetes(ctx, kubernetes, name)
		if err != nil {
			return tools{}, err
		}
		dirs = append(dirs, inside(store, filepath.Dir(program)))
	}
	for _, dir := range []string{runtime, iptables, ipset} {
		dirs = append(dirs, inside(store, filepath.Join(dir, "bin")))
	}
	release := version.Nearest(kubernetes)
	for _, built := range []programs.Built{
		programs.Etcd("etcd", release.Etcd), programs.Containerd, programs.ContainerdShim,
		programs.CoreDNS(release.CoreDNS), programs.KubeRouter,
	} {
		program, err := store.Build(ctx, built)
		if err != nil {
			return tools{}, err
		}
		dirs = append(dirs, inside(store, filepath.Dir(program)))
	}
	dirs = append(dirs, "/usr/sbin:/usr/bin:/sbin:/bin")
	return tools{strings.Join(dirs, ":"), inside(store, filepath.Join(runtime, programs.CNIDir))}, nil
}

// Kubectl returns the path of the sandbox's own kubectl.
func (s *Sandbox) Kubectl(ctx context.Context) (string, error) {
	return s.store.Kubernetes(ctx, storedOptions(s.dir).Kubernetes, "kubectl")
}

// inside returns a path under the programs' folder as a node sees it.
func inside(store programs.Store, path string) string {
	return node.ProgramsPath + strings.TrimPrefix(path, store.Dir)
}
