package sandbox

import (
	"context"
	"path/filepath"
	"strings"

	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/sandbox/programs"
)

// tools are the folders and programs that a sandbox runs, as the machine sees them.
type tools struct {
	kubernetes, runtime, iptables, ipset string
	built                                map[programs.Built]string
}

func (s *Sandbox) fetchTools(ctx context.Context) (found tools, err error) {
	if found.kubernetes, err = s.store.Kubernetes(ctx, version.Kubernetes); err != nil {
		return tools{}, err
	}
	if found.runtime, err = s.store.Runtime(ctx); err != nil {
		return tools{}, err
	}
	if found.iptables, err = s.store.IPTables(ctx); err != nil {
		return tools{}, err
	}
	if found.ipset, err = s.store.IPSet(ctx); err != nil {
		return tools{}, err
	}
	found.built = map[programs.Built]string{}
	for _, program := range []programs.Built{
		programs.Pause, programs.Etcd, programs.Containerd, programs.ContainerdShim, programs.Ctr, programs.CoreDNS, programs.ClusterAPI,
		programs.KubeRouter, programs.Etcdutl,
	} {
		if found.built[program], err = s.store.Build(ctx, program); err != nil {
			return tools{}, err
		}
	}
	return found, nil
}

// Kubectl returns the path of the sandbox's own kubectl.
func (s *Sandbox) Kubectl(ctx context.Context) (string, error) {
	dir, err := s.store.Kubernetes(ctx, version.Kubernetes)
	return filepath.Join(dir, "bin", "kubectl"), err
}

// inside returns a path under the programs' folder as the node sees it.
func (s *Sandbox) inside(path string) string {
	return node.ProgramsPath + strings.TrimPrefix(path, s.store.Dir)
}

func (s *Sandbox) nodePath(found tools) string {
	var dirs []string
	for _, dir := range []string{found.kubernetes, found.runtime, found.iptables, found.ipset} {
		dirs = append(dirs, s.inside(filepath.Join(dir, "bin")))
	}
	for _, program := range found.built {
		dirs = append(dirs, s.inside(filepath.Dir(program)))
	}
	return strings.Join(append(dirs, "/usr/sbin:/usr/bin:/sbin:/bin"), ":")
}
