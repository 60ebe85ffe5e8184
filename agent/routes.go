package agent

import (
	"crypto/x509"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/util/cert"

	"nestling.example/nestling/agent/internal/extension"
	"nestling.example/nestling/agent/internal/kubelet"
	"nestling.example/nestling/tenant"
)

const (
	maxRequestBytes = 4 << 20
	maxHeaderBytes  = 256 << 10
	idleTimeout     = 2 * time.Minute
)

// apiServer returns the server for the agent's main port. Each of its routes checks the caller.
func (a *agent) apiServer(frontProxyCAFile string) (*http.Server, error) {
	guard, err := kubelet.NewGuard(a.identity.tenant(), a.identity.verifyOptions, a.clients.Tenant.Kubernetes)
	if err != nil {
		return nil, err
	}
	pods, host := a.syncer.Pods, a.clients.Host.Kubernetes
	routes, err := kubelet.NewHandler(guard, pods, a.host, overdueMetric(pods.LongestOverdue))
	if err != nil {
		return nil, err
	}
	a.stats().AddTo(routes, guard)
	for pattern, handler := range a.forAPIServer() {
		routes.Handle(pattern, guard.OnlyAPIServer(handler))
	}

	frontProxyCA, err := cert.NewPool(frontProxyCAFile)
	if err != nil {
		return nil, err
	}
	metrics := kubelet.OnlyRelayed(func() (x509.VerifyOptions, bool) { return clientsOf(frontProxyCA), true },
		extension.Metrics{ID: a.identity.tenant(), Host: host, Pods: pods.PodsIn}.Handler())
	for _, path := range []string{"/apis", "/apis/", "/openapi/"} {
		routes.Handle(path, metrics)
	}

	// HTTP/2 would cost each log more than a connection of its own does.
	protocols := &http.Protocols{}
	protocols.SetHTTP1(true)
	return &http.Server{
		Handler:   http.MaxBytesHandler(a.activity.CountStreams(routes), maxRequestBytes),
		TLSConfig: a.identity.serverTLS(), Protocols: protocols, MaxHeaderBytes: maxHeaderBytes, IdleTimeout: idleTimeout,
	}, nil
}

func (a *agent) stats() kubelet.Stats {
	return kubelet.Stats{Pods: a.syncer.Pods, Host: a.clients.Host.Kubernetes, Login: a.host, Namespace: a.config.StatsNamespace}
}

// forAPIServer returns the routes that take only the API server's certificate.
func (a *agent) forAPIServer() map[string]http.Handler {
	onLeader := func(next http.Handler) http.Handler { return a.election.onLeader(a.identity, a.config.AgentHost, next) }
	return map[string]http.Handler{
		"POST " + extension.ServicesPath:   onLeader(extension.AdmitServices(a.syncer.Services.Reserve)),
		"POST " + extension.DebuggersPath:  onLeader(extension.AdmitDebuggers(a.syncer.Pods.CheckDebuggers)),
		"POST " + extension.VolumesPath:    onLeader(extension.AdmitRetain(a.syncer.NoteRetain)),
		"POST " + extension.NamespacesPath: extension.AdmitNamespaces(a.syncer.Namespaces.Admit),
		"POST " + extension.PodsPath:       extension.WarnAboutPods(a.syncer.Pods.Check),
		"POST " + extension.IngressesPath:  extension.WarnAboutIngresses(a.syncer.Ingresses.Check),
		"POST " + extension.HandOverPath:   extension.HandOverMetrics(),
		"POST " + extension.DiscoveryPath:  extension.AwaitDiscovery(a.clients.Tenant.Kubernetes),
		"POST " + tenant.AuditPath:         http.HandlerFunc(a.activity.ServeAudit),
		"GET " + tenant.ActivityPath:       http.HandlerFunc(a.activity.ServeActivity),
	}
}

// overdueMetric adds what the queues' own metrics do not show.
func overdueMetric(longest func() time.Duration) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "nestling_agent_token_renewal_overdue_seconds",
		Help: "For how long the most overdue of the running pods' tokens has been due for renewal. It is due at half its life.",
	}, func() float64 { return longest().Seconds() })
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
