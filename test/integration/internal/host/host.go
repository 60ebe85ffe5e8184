// Package host runs a Kubernetes host on loopback, without root or containers. Its etcd, API server, controller
// manager and Cluster API are the real programs, and so are each tenant's. The manager, the agents and the backup
// Jobs run in this process. The package plays the scheduler, the kubelet, the provisioner and the network.
package host

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/scheme"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/programs"
)

// Options shape a host.
type Options struct {
	// ManagerApart gives the manager a process of its own, which can be measured and restarted. Faults and Clock then do nothing.
	ManagerApart bool
}

// Host is a running host, with Cluster API and Nestling installed.
type Host struct {
	// Client is the admin's, and reads past any cache.
	client.Client
	Options
	// Faults can fail the manager's writes.
	Faults Faults
	// Outage can cut the manager off.
	Outage Outage
	// Watches are the agents'.
	Watches Watches
	// Plugin is the network's.
	Plugin Plugin
	// Clock is the manager's.
	Clock Clock
	// Kubectl and Kubeconfig are the paths of the program and of the admin's file.
	Kubectl, Kubeconfig string

	dir      string
	store    programs.Store
	programs map[string]string
	config   *rest.Config
	cache    cache.Cache
	network  *network
	bucket   func() (string, error)

	lifetime context.Context
	running  sync.WaitGroup
}

// Run starts a host with its files and logs in dir, calls use, and stops the host. A process can do this once.
func Run(dir string, options Options, use func(*Host)) (err error) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	h := &Host{Options: options, dir: dir, lifetime: ctx}
	h.bucket = sync.OnceValues(h.startBucket)
	if err := h.fetchPrograms(ctx); err != nil {
		return err
	}
	h.network, err = startNetwork(ctx)
	if err != nil {
		return err
	}
	// This process and the programs trade memory for time, but a manager that is measured must keep its default.
	if !options.ManagerApart {
		debug.SetGCPercent(250)
		if err := os.Setenv("GOGC", "250"); err != nil {
			return err
		}
	}
	plane := h.controlPlane()
	h.config, err = plane.Start()
	if err != nil {
		return err
	}
	defer func() {
		stop()
		h.running.Wait()
		err = errors.Join(err, plane.Stop())
	}()
	h.Client, err = client.New(h.config, client.Options{Scheme: scheme.New()})
	if err != nil {
		return err
	}
	if err := errors.Join(h.startControllers(plane), h.startNode(ctx), h.addTraits(ctx)); err != nil {
		return err
	}
	noImages := func(context.Context, string, image.Spec) error { return nil }
	installer := sandbox.Installer{Store: h.store, Host: h, Load: noImages, Nestling: os.DevNull}
	if err := installer.Install(ctx, sandbox.ProviderPart); err != nil {
		return err
	}
	use(h)
	return nil
}

// fetchPrograms comes before the network, which leads nowhere outside.
func (h *Host) fetchPrograms(ctx context.Context) (err error) {
	// Go reads the proxy's variables only once, and must first do so when the network has set them.
	outside := httpproxy.FromEnvironment().ProxyFunc()
	http.DefaultTransport.(*http.Transport).Proxy = func(request *http.Request) (*url.URL, error) { return outside(request.URL) }
	h.store, err = sandbox.Programs(os.Stderr)
	if err != nil {
		return err
	}
	h.programs = map[string]string{}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kubectl"} {
		h.programs[name], err = h.store.Kubernetes(ctx, version.Kubernetes, name)
		if err != nil {
			return err
		}
	}
	h.Kubectl = h.programs["kubectl"]
	tag := version.Nearest(version.Kubernetes).Etcd
	for _, built := range []programs.Built{programs.Etcd("etcd", tag), programs.Etcd("etcdutl", tag), programs.ClusterAPI} {
		h.programs[built.Name], err = h.store.Build(ctx, built)
		if err != nil {
			return err
		}
	}
	_, repositoryErr := h.store.ClusterAPIRepository(ctx)
	weed, err := h.store.SeaweedFS(ctx)
	h.programs["weed"] = filepath.Join(weed, "bin", "weed")
	return errors.Join(repositoryErr, err)
}

func (h *Host) controlPlane() *envtest.Environment {
	server := &envtest.APIServer{Path: h.programs["kube-apiserver"]}
	server.Configure().
		Set("advertise-address", nodeIP).Set("service-cluster-ip-range", "10.96.0.0/16").Set("authorization-mode", "RBAC").
		Set("kubelet-preferred-address-types", "InternalIP").
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").Set("disable-admission-plugins", "TaintNodesByCondition")
	return &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{APIServer: server, Etcd: &envtest.Etcd{Path: h.programs["etcd"]}},
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}
}

// startControllers brings the garbage collector and the quota controller, without which no deletion fault shows.
func (h *Host) startControllers(plane *envtest.Environment) error {
	h.Kubeconfig = filepath.Join(h.dir, "admin.kubeconfig")
	ca := filepath.Join(h.dir, "ca.crt")
	if err := errors.Join(os.WriteFile(h.Kubeconfig, plane.KubeConfig, 0o600), os.WriteFile(ca, h.config.CAData, 0o600)); err != nil {
		return err
	}
	h.daemon("kube-controller-manager", "--kubeconfig="+h.Kubeconfig, "--root-ca-file="+ca,
		"--controllers=*,-nodelifecycle,-attachdetach,-persistentvolume-expander",
		// A quota that it has counted before it knew a new kind refuses that kind until the next count.
		"--resource-quota-sync-period=30s",
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500", "--flex-volume-plugin-dir="+h.dir)
	return nil
}

// daemon runs a program as long as the host.
func (h *Host) daemon(name string, args ...string) {
	h.running.Go(func() {
		log, err := os.Create(filepath.Join(h.dir, name+".log"))
		if err == nil {
			defer log.Close()
			login := []string{"AWS_ACCESS_KEY_ID=" + BucketLogin, "AWS_SECRET_ACCESS_KEY=" + BucketLogin}
			err = h.execute(h.lifetime, log, login, name, args...)
		}
		if h.lifetime.Err() == nil {
			fmt.Fprintf(os.Stderr, "the host's %s has ended: %v\n", name, err)
		}
	})
}
