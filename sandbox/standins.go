package sandbox

import (
	"context"
	"errors"
	"path"
	"path/filepath"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox/programs"
)

// The stand-ins follow the build files of the official images in all that can matter to a pod: names,
// versions, paths, users, entry points, file capabilities, and which programs there are.

const pauseImage = version.OfficialRegistry + "/pause:3.10.1"

func coreDNSImage(tag string) string {
	return version.OfficialRegistry + "/" + version.CoreDNSRepository + ":" + tag
}

// TenantImages describes the stand-ins that a tenant of this version runs, by their references.
func TenantImages(ctx context.Context, store programs.Store, kubernetes string) (map[string]image.Spec, error) {
	images, release := map[string]image.Spec{}, version.Nearest(kubernetes)
	for _, program := range []string{"kube-apiserver", "kube-controller-manager"} {
		spec, err := kubernetesStandIn(ctx, store, kubernetes, program)
		if err != nil {
			return nil, err
		}
		images[version.OfficialRegistry+"/"+program+":"+kubernetes] = spec
	}
	etcd, etcdErr := etcdStandIn(ctx, store, release.Etcd)
	dns, dnsErr := coreDNSStandIn(ctx, store, release.CoreDNS)
	images[version.OfficialRegistry+"/etcd:"+release.Etcd], images[coreDNSImage(release.CoreDNS)] = etcd, dns
	return images, errors.Join(etcdErr, dnsErr)
}

// DedicatedImages describes the further stand-ins that a tenant with dedicated nodes runs on the host.
func DedicatedImages(ctx context.Context, store programs.Store, kubernetes string) (map[string]image.Spec, error) {
	scheduler, schedulerErr := kubernetesStandIn(ctx, store, kubernetes, "kube-scheduler")
	server, serverErr := konnectivityStandIn(ctx, store, programs.ProxyServer)
	return map[string]image.Spec{
		version.OfficialRegistry + "/kube-scheduler:" + kubernetes:                               scheduler,
		version.OfficialRegistry + "/" + version.KonnectivityServer + ":" + version.Konnectivity: server,
	}, errors.Join(schedulerErr, serverErr)
}

// PulledImages describes what a real host would pull for Cluster API and for a tenant of this version.
func PulledImages(ctx context.Context, store programs.Store, kubernetes string) (map[string]image.Spec, error) {
	images, err := TenantImages(ctx, store, kubernetes)
	if err == nil {
		images[programs.ClusterAPIImage], err = clusterAPIStandIn(ctx, store, programs.ClusterAPI)
	}
	return images, err
}

func clusterAPIStandIn(ctx context.Context, store programs.Store, manager programs.Built) (image.Spec, error) {
	program, err := store.Build(ctx, manager)
	spec := image.Distroless("/manager", program)
	spec.User = "65532"
	return spec, err
}

func kubernetesStandIn(ctx context.Context, store programs.Store, kubernetes, name string) (image.Spec, error) {
	runner, runnerErr := store.Build(ctx, programs.GoRunner)
	program, err := store.Kubernetes(ctx, kubernetes, name)
	spec := image.Distroless("/go-runner", runner)
	spec.Files["/usr/local/bin/"+name] = program
	if name == "kube-apiserver" {
		spec.BindsLowPorts = "/usr/local/bin/" + name
	}
	return spec, errors.Join(runnerErr, err)
}

func etcdStandIn(ctx context.Context, store programs.Store, tag string) (spec image.Spec, err error) {
	const server = "/usr/local/bin/etcd"
	spec = image.Distroless(server, "")
	spec.Entrypoint, spec.Cmd, spec.WorkingDir = nil, []string{server}, "/var/lib/etcd/"
	for _, name := range []string{"etcd", "etcdctl", "etcdutl"} {
		spec.Files["/usr/local/bin/"+name], err = store.Build(ctx, programs.Etcd(name, tag))
		if err != nil {
			break
		}
	}
	return spec, err
}

func coreDNSStandIn(ctx context.Context, store programs.Store, tag string) (image.Spec, error) {
	program, err := store.Build(ctx, programs.CoreDNS(tag))
	spec := image.Distroless("/coredns", program)
	spec.User, spec.BindsLowPorts = "nonroot:nonroot", "/coredns"
	return spec, err
}

func pauseStandIn(ctx context.Context, store programs.Store) (image.Spec, error) {
	program, err := store.Build(ctx, programs.Pause)
	spec := image.Program("/pause", program)
	spec.User, spec.NoTmp = "65535:65535", true
	return spec, err
}

func konnectivityStandIn(ctx context.Context, store programs.Store, built programs.Built) (image.Spec, error) {
	program, err := store.Build(ctx, built)
	return image.Distroless("/"+built.Name, program), err
}

// kubeProxyStandIn has iptables too, as Debian builds it.
func kubeProxyStandIn(ctx context.Context, store programs.Store, kubernetes string) (image.Spec, error) {
	spec, specErr := kubernetesStandIn(ctx, store, kubernetes, "kube-proxy")
	dir, err := store.IPTables(ctx)
	extensions, _ := filepath.Glob(filepath.Join(dir, "usr/lib/*/xtables/*.so"))
	if err := errors.Join(specErr, err); err != nil {
		return spec, err
	}
	if len(extensions) == 0 {
		return spec, errors.New("the image of kube-proxy takes its iptables from Debian's package, and so needs apt-get")
	}
	const program, extensionDir = "/usr/sbin/xtables-nft-multi", "/usr/lib/xtables"
	spec.Files[program], spec.LibraryDirs = filepath.Join(dir, program), []string{filepath.Dir(filepath.Dir(extensions[0]))}
	spec.Env, spec.Links = append(spec.Env, "XTABLES_LIBDIR="+extensionDir), map[string]string{}
	spec.PluginDirs = map[string]string{extensionDir: program}
	for _, extension := range extensions {
		spec.Files[path.Join(extensionDir, filepath.Base(extension))] = extension
	}
	for _, name := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"} {
		spec.Links["/usr/sbin/"+name] = program
	}
	return spec, nil
}
