// Package agent is the vn-agent, a tenant's kubelet. It serves the kubelet API and runs the tenant's
// pods on the host. It imports none of the manager's packages.
package agent

import (
	"context"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/activity"
	"nestling.example/nestling/agent/internal/extension"
	"nestling.example/nestling/agent/internal/syncer"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/agent/internal/visitors"
	"nestling.example/nestling/internal/serve"
	"nestling.example/nestling/tenant"
)

// One tenant may make only so many requests a second to the host.
const hostRate, hostBurst = 500, 2000

// Options name the agent's files, and its place on the host.
type Options struct {
	ConfigFile, CertFile, KeyFile, CAFile, FrontProxyCAFile string
	Host                                                    *rest.Config
	// PodIP is the agent's own address, and BindIP the one on which it listens, if not on all.
	PodIP, BindIP string
}

// Run serves the tenant that the certificate names, until the context ends or the agent loses its Lease.
func Run(ctx context.Context, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	a, err := newAgent(options, stop)
	if err != nil {
		return err
	}
	api, err := a.apiServer(options.FrontProxyCAFile)
	if err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Starting", "tenant", a.identity.tenant(), "prefix", a.identity.tenant().Prefix())
	defer a.election.release(ctx)
	return serve.All(ctx,
		serve.HTTP(options.BindIP, tenant.AgentPort, api),
		serve.HTTP(options.BindIP, tenant.AgentProbePort, &http.Server{Handler: probes(&a.ready), IdleTimeout: idleTimeout}),
		serve.TCP(options.BindIP, tenant.AgentOpenPort, hangUp),
		serve.TCP(options.BindIP, tenant.AgentFencedPort, hangUp),
		serve.Loop(a.identity.keepCurrent),
		serve.Loop(a.sync),
	)
}

// hangUp serves the two ports by which a new pod checks its network. It needs to know only whether it can connect.
func hangUp(context.Context, net.Conn) {}

type agent struct {
	identity *identity
	// config is as it was at the start. The syncer has the limits that hold now.
	config   tenant.Config
	host     *rest.Config
	clients  syncer.Clients
	election *election
	syncer   *syncer.Syncer
	activity *activity.Tracker
	visitors *visitors.Watcher
	ready    atomic.Bool
}

func newAgent(options Options, lostLease func()) (*agent, error) {
	identity, err := loadIdentity(options.CertFile, options.KeyFile, options.CAFile)
	if err != nil {
		return nil, err
	}
	config, err := readConfig(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	// The syncer's rate limit must not hold up a renewal of the Lease.
	election, err := newElection(options.Host, config, options.PodIP, lostLease)
	if err != nil {
		return nil, err
	}
	host := rest.CopyConfig(options.Host)
	host.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(hostRate, hostBurst)
	clients, err := newClients(host, &rest.Config{Host: config.APIServerURL, Transport: identity, QPS: -1})
	if err != nil {
		return nil, err
	}
	nameservers, err := tenant.HostNameservers()
	if err != nil {
		return nil, err
	}
	a := &agent{identity: identity, config: config, host: host, clients: clients, election: election}
	served := translate.Tenant{ID: identity.tenant(), Config: config, HostNameservers: nameservers, PodIP: options.PodIP}
	a.syncer = syncer.New(served, clients)
	// Until the agent is ready, its settings are from a file that may be a minute old.
	identity.isAsleep = func() bool { return a.ready.Load() && a.syncer.Settings().Asleep }
	watched := ptr.Deref(config.Activity, tenant.ActivitySettings{})
	a.visitors = &visitors.Watcher{
		ID: identity.tenant(), Clock: clock.RealClock{}, Copies: a.syncer.Copies, Summary: a.stats().Summary, Exports: watched.Exports,
	}
	a.activity = &activity.Tracker{
		ID: identity.tenant(), IgnoredUsers: watched.IgnoredUsers, Clock: clock.RealClock{},
		Pods:      func() []*corev1.Pod { return a.syncer.Pods.PodsIn(metav1.NamespaceAll) },
		AnyOnHost: a.syncer.Pods.AnyOnHost, LastVisit: a.visitors.LastVisit,
	}
	return a, nil
}

func readConfig(name string) (tenant.Config, error) {
	content, err := os.ReadFile(name)
	if err != nil {
		return tenant.Config{}, err
	}
	return tenant.ParseConfig(content)
}

// sync fills the caches, registers admission, becomes ready, waits for the Lease, and then syncs until the context ends.
func (a *agent) sync(ctx context.Context) {
	var background sync.WaitGroup
	defer background.Wait()
	tenantAPI := a.clients.Tenant.Kubernetes.Discovery().RESTClient()
	awaitAPI(ctx, tenantAPI)
	if a.config.Activity != nil {
		background.Go(func() { a.activity.Run(ctx, tenantAPI) })
		background.Go(func() { a.visitors.Run(ctx) })
	}
	registrar := extension.Registrar{
		Tenant: a.clients.Tenant.Kubernetes, Host: a.clients.Host.Kubernetes,
		Config: a.config, Trust: a.identity.trust, Clock: clock.RealClock{},
	}
	a.syncer.Run(ctx, func() {
		registering, registered := context.WithCancel(ctx)
		defer registered()
		background.Go(func() { registrar.Run(ctx, registered) })
		<-registering.Done()
		a.ready.Store(true)
		background.Go(func() { a.election.elector.Run(ctx) })
		select {
		case <-a.election.won:
		case <-ctx.Done():
		}
	})
}

// awaitAPI keeps the informers from backing off for half a minute while the API server starts.
func awaitAPI(ctx context.Context, api rest.Interface) {
	_ = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		return api.Get().RequestURI(tenant.ServingPath).Timeout(time.Second).MaxRetries(0).Do(ctx).Error() == nil, nil
	})
}
