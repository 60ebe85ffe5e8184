package manager

import (
	"encoding/json"
	"net/http"
	"net/http/httputil"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/manager/internal/agents"
	"nestling.example/nestling/tenant"
)

const (
	// agentsPath lists every agent for Prometheus' HTTP discovery, and below it is each one's metrics.
	agentsPath   = "/metrics/agents"
	agentTimeout = 10 * time.Second
)

// agentMetrics relays the agents' metrics. An agent trusts only its own tenant's callers, and the host's
// Prometheus is none of them.
type agentMetrics struct{ host client.Reader }

func (m *agentMetrics) routes() map[string]http.Handler {
	return map[string]http.Handler{agentsPath: http.HandlerFunc(m.list), agentsPath + "/{namespace}/{pod}": http.HandlerFunc(m.relay)}
}

func (m *agentMetrics) list(w http.ResponseWriter, r *http.Request) {
	type group struct {
		Targets []string          `json:"targets"`
		Labels  map[string]string `json:"labels"`
	}
	var pods corev1.PodList
	if err := m.host.List(r.Context(), &pods, client.MatchingLabels{tenant.ComponentLabel: string(tenant.Agent)}); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	groups := []group{}
	for _, pod := range pods.Items {
		groups = append(groups, group{[]string{r.Host}, map[string]string{
			"__metrics_path__": path.Join(agentsPath, pod.Namespace, pod.Name),
			"namespace":        pod.Namespace, "cluster": pod.Labels[clusterv1.ClusterNameLabel], "instance": pod.Name,
		}})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(groups)
}

func (m *agentMetrics) relay(w http.ResponseWriter, r *http.Request) {
	var pod corev1.Pod
	err := m.host.Get(r.Context(), client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")}, &pod)
	if err != nil || pod.Labels[tenant.ComponentLabel] != string(tenant.Agent) || pod.Status.PodIP == "" {
		http.NotFound(w, r)
		return
	}
	cluster := tenant.Cluster{Namespace: pod.Namespace, Name: pod.Labels[clusterv1.ClusterNameLabel]}
	transport, err := agents.NewTransport(r.Context(), m.host, cluster, agentTimeout)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	(&httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(relayed *httputil.ProxyRequest) {
			relayed.Out.URL = agents.URL(&pod, "/metrics")
			relayed.Out.Header.Del("Authorization") // It is the host's token.
		},
	}).ServeHTTP(w, r)
}
