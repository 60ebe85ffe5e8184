package programs

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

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
	// version, if set, replaces the one at which the module pins each of the sources.
	version, sources string
	// quick is for a program that does little, and that has a version of Kubernetes' packages to itself.
	// Those are then compiled without optimisation.
	quick bool
}

// The programs that are built from source.
var (
	KubeRouter     = Built{Name: "kube-router", module: "router", path: "."}
	Pause          = Built{Name: "pause", module: "kube", path: "./pause"}
	GoRunner       = Built{Name: "go-runner", module: "kube", path: "k8s.io/component-base/logs/kube-log-runner"}
	Containerd     = Built{Name: "containerd", module: "kube", path: "github.com/containerd/containerd/v2/cmd/containerd"}
	ContainerdShim = Built{
		Name: "containerd-shim-runc-v2", module: "kube", path: "github.com/containerd/containerd/v2/cmd/containerd-shim-runc-v2",
	}
	Ctr             = Built{Name: "ctr", module: "kube", path: "github.com/containerd/containerd/v2/cmd/ctr"}
	CertManager     = Built{Name: "cert-manager", module: "kube", path: "./cert-manager"}
	MetricsServer   = Built{Name: "metrics-server", module: "metrics", path: "sigs.k8s.io/metrics-server/cmd/metrics-server", quick: true}
	Clusterctl      = Built{Name: "clusterctl", module: "kube", path: "sigs.k8s.io/cluster-api/cmd/clusterctl"}
	ClusterAPI      = Built{Name: "cluster-api", module: "kube", path: "sigs.k8s.io/cluster-api/core"}
	KubeadmProvider = Built{Name: "kubeadm-provider", module: "nodes", path: "sigs.k8s.io/cluster-api/bootstrap/kubeadm"}
	ProxyServer     = Built{Name: "proxy-server", module: "nodes", path: "sigs.k8s.io/apiserver-network-proxy/cmd/server"}
	ProxyAgent      = Built{Name: "proxy-agent", module: "nodes", path: "sigs.k8s.io/apiserver-network-proxy/cmd/agent"}
)

// CoreDNS is the one in the official image with this tag.
func CoreDNS(tag string) Built {
	return Built{Name: "coredns", module: "coredns", path: ".", version: tag, sources: "github.com/coredns/coredns"}
}

// Etcd is etcd, etcdctl or etcdutl, as in the official image with this tag.
func Etcd(name, tag string) Built {
	number, _, _ := strings.Cut(tag, "-")
	program := Built{
		Name: name, module: "etcd", path: "go.etcd.io/etcd/" + name + "/v3", version: "v" + number,
		sources: "go.etcd.io/etcd/server/v3 go.etcd.io/etcd/etcdctl/v3 go.etcd.io/etcd/etcdutl/v3",
	}
	if name == "etcd" {
		program.path = "."
	}
	return program
}

// Build returns the path of a program.
func (s Store) Build(ctx context.Context, program Built) (string, error) {
	title := strings.TrimSpace(program.Name + " " + program.version)
	dir, err := s.fromModule(ctx, program.module, strings.ReplaceAll(title, " ", "-"), "Building "+title, func(module, dir string) error {
		for source := range strings.FieldsSeq(program.sources) {
			if _, err := runGo(ctx, module, "mod", "edit", "-require="+source+"@"+program.version, "module.mod"); err != nil {
				return err
			}
		}
		mode := "-mod=readonly"
		if program.version != "" {
			mode = "-mod=mod"
		}
		flags := []string{"-modfile=module.mod", mode, "-ldflags=-s -w", "-tags=no_btrfs,no_devmapper,no_zfs"}
		if program.quick {
			flags = append(flags, "-gcflags=k8s.io/...=-N -l -dwarf=false")
		}
		return compile(ctx, module, append(flags, "-o", filepath.Join(dir, "bin", program.Name), program.path)...)
	})
	return filepath.Join(dir, "bin", program.Name), err
}

func compile(ctx context.Context, module string, args ...string) error {
	_, err := runGo(ctx, module, append([]string{"build"}, args...)...)
	return err
}

// runGo has the Makefile's settings and the caller's compiler flags, which let these builds share Go's cache with Nestling's own.
func runGo(ctx context.Context, dir string, args ...string) (string, error) {
	if !onPath("go") {
		return "", errors.New("the sandbox builds it with Go, which is not on PATH; " +
			"install Go 1.26 or later from https://go.dev/dl (under sudo, pass your PATH on: sudo env PATH=\"$PATH\" …)")
	}
	flags := "GOFLAGS=-trimpath -buildvcs=false"
	for flag := range strings.FieldsSeq(os.Getenv("GOFLAGS")) {
		if strings.HasPrefix(flag, "-gcflags=") {
			flags += " " + flag
		}
	}
	return run(ctx, dir, []string{"CGO_ENABLED=0", "GOWORK=off", flags, "GOOS=", "GOARCH="}, "go", args...)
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
