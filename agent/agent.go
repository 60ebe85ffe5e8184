// Package agent is the vn-agent, a tenant's kubelet. It serves the kubelet API and runs the tenant's
// pods on the host. It imports none of the manager's packages.
package agent

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/activity"
	"nestling.example/nestling/agent/internal/extension"
	"nestling.example/nestling/agent/internal/kubelet"
	"nestling.example/nestling/agent/internal/netcheck"
	"nestling.example/nestling/agent/internal/syncer"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// What one tenant may ask of the host and of its agent.
const (
	hostRate, hostBurst = 500, 2000
	maxRequestBytes     = 4 << 20
	maxHeaderBytes      = 256 << 10
)

// Options name the agent's files, and its place on the host.
type Options struct {
	ConfigFile, CertFile, KeyFile, CAFile, FrontProxyCAFile string
	Host                                                    *rest.Config
	// PodIP is the agent's own address, and BindIP the one on which it listens, if not on all.
	PodIP, BindIP string
}

// Run serves the tenant that the certificate names, until the context ends.
func Run(ctx context.Context, options Options) error {
	identity, err := loadIdentity(options.CertFile, options.KeyFile, options.CAFile)
	if err != nil {
		return err
	}
	config, err := readConfig(options.ConfigFile)
	if err != nil {
		return err
	}
	hostConfig := rest.CopyConfig(options.Host)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	vote, err := newElection(hostConfig, config, options.PodIP, stop)
	if err != nil {
		return err
	}
	hostConfig.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(hostRate, hostBurst)
	clients, err := newClients(hostConfig, &rest.Config{Host: config.APIServerURL, Transport: identity, QPS: -1})
	if err != nil {
		return err
	}
	host, tenantClient := clients.Host.Kubernetes, clients.Tenant.Kubernetes
	nameservers, err := tenant.HostNameservers()
	if err != nil {
		return err
	}
	served := translate.Tenant{ID: identity.tenant(), Config: config, HostNameservers: nameservers, PodIP: options.PodIP}
	live := syncer.New(served, clients)
	onLeader := func(next http.Handler) http.Handler { return vote.onLeader(identity, config.AgentHost, next) }
	use := &activity.Tracker{
		ID: served.ID, ActivitySettings: ptr.Deref(config.Activity, tenant.ActivitySettings{}),
		Pods: func() []*corev1.Pod { return live.Pods.PodsIn(metav1.NamespaceAll) },
	}
	routes, err := guardedRoutes(identity, live, onLeader, use, clients, hostConfig)
	if err != nil {
		return err
	}
	frontProxyCA, err := cert.NewPool(options.FrontProxyCAFile)
	if err != nil {
		return err
	}
	relayed := kubelet.OnlyRelayed(func() (x509.VerifyOptions, bool) { return clientsOf(frontProxyCA), true },
		extension.Metrics{ID: served.ID, Host: host, Pods: live.Pods.PodsIn}.Handler())
	for _, path := range []string{"/apis", "/apis/", "/openapi/"} {
		routes.Handle(path, relayed)
	}

	klog.FromContext(ctx).Info("Starting", "tenant", identity.tenant(), "prefix", identity.tenant().Prefix())
	var ready atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return serve(ctx, options.BindIP, tenant.AgentPort, &http.Server{
			Handler:        http.MaxBytesHandler(use.CountStreams(routes), maxRequestBytes),
			MaxHeaderBytes: maxHeaderBytes, TLSConfig: identity.serverTLS(),
		})
	})
	group.Go(func() error {
		return serve(ctx, options.BindIP, tenant.AgentProbePort, &http.Server{Handler: probes(&ready)})
	})
	for _, port := range []int{tenant.AgentOpenPort, tenant.AgentFencedPort} {
		group.Go(func() error { return netcheck.Serve(ctx, options.BindIP, port) })
	}
	go identity.keepCurrent(ctx)
	awaitAPI(ctx, tenantClient)
	if config.Activity != nil {
		go use.Run(ctx, tenantClient.Discovery().RESTClient())
	}
	registered, done := context.WithCancel(ctx)
	defer done()
	live.Run(ctx, func() {
		go extension.Registrar{Tenant: tenantClient, Host: host, Config: config, Trust: identity.trust}.Run(ctx, done)
		<-registered.Done()
		ready.Store(true)
		group.Go(func() error { vote.elector.Run(ctx); return nil })
		select {
		case <-vote.won:
		case <-ctx.Done():
		}
	})
	defer vote.release(ctx)
	return group.Wait()
}

func guardedRoutes(
	identity *identity, live *syncer.Syncer, onLeader func(http.Handler) http.Handler, use *activity.Tracker,
	clients syncer.Clients, host *rest.Config,
) (*http.ServeMux, error) {
	guard, err := kubelet.NewGuard(identity.tenant(), identity.verifyOptions, clients.Tenant.Kubernetes)
	if err != nil {
		return nil, err
	}
	routes, err := kubelet.NewHandler(guard, live.Pods, host, overdueMetric(live.Pods.LongestOverdue))
	if err != nil {
		return nil, err
	}
	stats := kubelet.Stats{Pods: live.Pods, Host: clients.Host.Kubernetes, Login: host, Namespace: live.Settings().StatsNamespace}
	stats.AddTo(routes, guard)
	routes.Handle("POST "+extension.ServicesPath, guard.OnlyAPIServer(onLeader(extension.AdmitServices(live.Services.Reserve))))
	routes.Handle("POST "+extension.DebuggersPath, guard.OnlyAPIServer(onLeader(extension.AdmitDebuggers(live.Pods.CheckDebuggers))))
	routes.Handle("POST "+extension.VolumesPath, guard.OnlyAPIServer(onLeader(extension.AdmitRetain(live.NoteRetain))))
	routes.Handle("POST "+extension.HandOverPath, guard.OnlyAPIServer(extension.HandOverMetrics()))
	routes.Handle("POST "+extension.DiscoveryPath, guard.OnlyAPIServer(extension.AwaitDiscovery(clients.Tenant.Kubernetes)))
	routes.Handle("POST "+extension.PodsPath, guard.OnlyAPIServer(extension.WarnAboutPods(live.Pods.Check)))
	routes.Handle("POST "+extension.IngressesPath, guard.OnlyAPIServer(extension.WarnAboutIngresses(live.Ingresses.Check)))
	routes.Handle("POST "+extension.NamespacesPath, guard.OnlyAPIServer(extension.AdmitNamespaces(live.Namespaces.Admit)))
	routes.Handle("POST "+tenant.AuditPath, guard.OnlyAPIServer(http.HandlerFunc(use.ServeAudit)))
	routes.Handle("GET "+tenant.ActivityPath, guard.OnlyAPIServer(http.HandlerFunc(use.ServeActivity)))
	return routes, nil
}

// overdueMetric adds what the queues' own metrics do not show.
func overdueMetric(longest func() time.Duration) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "nestling_agent_token_renewal_overdue_seconds",
		Help: "For how long the most overdue of the running pods' tokens has been due for renewal. It is due at half its life.",
	}, func() float64 { return longest().Seconds() })
}

func readConfig(name string) (tenant.Config, error) {
	content, err := os.ReadFile(name)
	if err != nil {
		return tenant.Config{}, err
	}
	return tenant.ParseConfig(content)
}

// awaitAPI keeps the informers from backing off for half a minute while the API server starts.
func awaitAPI(ctx context.Context, tenantClient kubernetes.Interface) {
	_ = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		return tenantClient.Discovery().RESTClient().Get().AbsPath("/readyz").Timeout(time.Second).MaxRetries(0).Do(ctx).Error() == nil, nil
	})
}

func probes(ready *atomic.Bool) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready.Load() {
			http.Error(w, "waiting for the tenant's and the host's API", http.StatusServiceUnavailable)
		}
	})
	return mux
}

func serve(ctx context.Context, ip string, port int, server *http.Server) error {
	server.Addr, server.ReadHeaderTimeout, server.IdleTimeout = net.JoinHostPort(ip, strconv.Itoa(port)), 10*time.Second, 2*time.Minute
	// HTTP/2 would cost each log more than a connection of its own does.
	server.Protocols = &http.Protocols{}
	server.Protocols.SetHTTP1(true)
	server.ErrorLog = klog.NewStandardLogger("INFO")
	context.AfterFunc(ctx, func() { _ = server.Close() })
	var err error
	if server.TLSConfig != nil {
		err = server.ListenAndServeTLS("", "")
	} else {
		err = server.ListenAndServe()
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
