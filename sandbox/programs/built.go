package programs

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"nestling.example/nestling/tenant"
)

// Each folder of _src is a Go module. Its files are module.mod and module.sum, because a folder with a
// go.mod could not be embedded.
//
//go:embed all:_src
var sources embed.FS

// Built is a program that the store builds from a pinned Go module.
type Built struct {
	Name, module, path string
}

// The programs that are built from source.
var (
	Etcd           = Built{"etcd", "etcd", "."}
	Etcdutl        = Built{"etcdutl", "etcd", "go.etcd.io/etcd/etcdutl/v3"}
	KubeRouter     = Built{"kube-router", "router", "."}
	Pause          = Built{"pause", "kube", "./pause"}
	CoreDNS        = Built{"coredns", "kube", "./coredns"}
	Containerd     = Built{"containerd", "kube", "github.com/containerd/containerd/v2/cmd/containerd"}
	ContainerdShim = Built{"containerd-shim-runc-v2", "kube", "github.com/containerd/containerd/v2/cmd/containerd-shim-runc-v2"}
	Ctr            = Built{"ctr", "kube", "github.com/containerd/containerd/v2/cmd/ctr"}
	CertManager    = Built{"cert-manager", "kube", "./cert-manager"}
	MetricsServer  = Built{"metrics-server", "metrics", "sigs.k8s.io/metrics-server/cmd/metrics-server"}
	Clusterctl     = Built{"clusterctl", "kube", "sigs.k8s.io/cluster-api/cmd/clusterctl"}
	ClusterAPI     = Built{"cluster-api", "kube", "sigs.k8s.io/cluster-api/core"}
)

// The same settings as in the Makefile let these builds share Go's cache with Nestling's own.
var goEnv = []string{"CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-trimpath -buildvcs=false", "GOOS=", "GOARCH="}

// Build returns the path of a program.
func (s Store) Build(ctx context.Context, program Built) (string, error) {
	dir, err := s.fromModule(ctx, program.module, program.Name, "Building "+program.Name, func(module, dir string) error {
		_, err := run(ctx, module, goEnv, "go", "build", "-modfile=module.mod", "-ldflags=-s -w", "-tags=no_btrfs,no_devmapper,no_zfs",
			"-o", filepath.Join(dir, "bin", program.Name), program.path)
		return err
	})
	return filepath.Join(dir, "bin", program.Name), err
}

// fromModule makes a package from a copy of an embedded module, and again whenever that module changes.
func (s Store) fromModule(ctx context.Context, module, name, activity string, fill func(module, dir string) error) (string, error) {
	files, err := fs.Sub(sources, "_src/"+module)
	if err != nil {
		return "", err
	}
	version, err := fingerprint(files)
	if err != nil {
		return "", err
	}
	return s.once(ctx, name+"-"+version, activity, func(dir string) error {
		if !onPath("go") {
			return errors.New("the sandbox builds it with Go, which is not on PATH; install Go 1.26 or later from https://go.dev/dl (under sudo, pass your PATH on: sudo env PATH=\"$PATH\" …)")
		}
		source := filepath.Join(dir, "src")
		if err := os.CopyFS(source, files); err != nil {
			return err
		}
		// Go finds a module's root by this name, even when another file stands in for it.
		if err := os.WriteFile(filepath.Join(source, "go.mod"), nil, 0o644); err != nil {
			return err
		}
		return fill(source, dir)
	})
}

func fingerprint(files fs.FS) (string, error) {
	var all []byte
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		all = append(all, content...)
		return err
	})
	return tenant.Hash(string(all)), err
}
