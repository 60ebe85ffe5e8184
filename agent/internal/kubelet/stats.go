package kubelet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	statsv1 "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"nestling.example/nestling/tenant"
)

// One server answers all tenants, so each gets only so much of it.
const statsPerSecond, statsBurst, statsTimeout = 20, 200, time.Minute

const maxErrorBytes = 1 << 10

// The tenant's API server says in X-Forwarded-Uri for which node it calls.
var proxiedNode = regexp.MustCompile(`^/api/v1/nodes/(?:https:)?([^/:]+)(?::\d*)?/proxy/`)

// Stats relays requests for the usage of a node's pods to the part of Nestling that may read it.
type Stats struct {
	Pods Pods
	Host kubernetes.Interface
	// Login is the agent's own on the host, and Namespace is where that part runs.
	Login     *rest.Config
	Namespace string
}

// AddTo adds the kubelet's routes for statistics.
func (s Stats) AddTo(mux *http.ServeMux, guard *Guard) {
	limiter := flowcontrol.NewTokenBucketRateLimiter(statsPerSecond, statsBurst)
	for path, subresource := range map[string]string{
		tenant.SummaryPath: "stats", tenant.ResourceMetricsPath: "metrics", tenant.CadvisorPath: "metrics",
	} {
		handler := guard.require("get", subresource, s.relay(path, limiter))
		mux.Handle("GET "+path, handler)
		mux.Handle("GET /nodes/{node}"+path, handler)
	}
}

func (s Stats) relay(path string, limiter flowcontrol.RateLimiter) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		node := r.PathValue("node")
		if match := proxiedNode.FindStringSubmatch(r.Header.Get("X-Forwarded-Uri")); node == "" && match != nil {
			node = match[1]
		}
		if len(validation.IsDNS1123Subdomain(node)) > 0 {
			http.Error(w, "all nodes have this kubelet, so ask for /nodes/NAME"+path, http.StatusNotFound)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), statsTimeout)
		defer cancel()
		err := limiter.Wait(ctx)
		if err == nil {
			err = s.pass(ctx, w, node, path)
		}
		if err != nil {
			unreachable(w, r, err)
		}
	}
}

func (s Stats) pass(ctx context.Context, w http.ResponseWriter, node, path string) error {
	answer, err := s.ask(ctx, node, path, s.podsOn(ctx, node))
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	w.Header().Set("Content-Type", answer.Header.Get("Content-Type"))
	w.WriteHeader(answer.StatusCode)
	_, _ = io.Copy(w, answer.Body)
	return nil
}

// Summary returns the statistics of some of a node's pods, for the agent's own use.
func (s Stats) Summary(ctx context.Context, node string, pods []tenant.StatsPod) (summary statsv1.Summary, _ error) {
	answer, err := s.ask(ctx, node, tenant.SummaryPath, pods)
	if err != nil {
		return summary, fmt.Errorf("ask for the statistics of the node %s: %w", node, err)
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		why, _ := io.ReadAll(io.LimitReader(answer.Body, maxErrorBytes))
		return summary, fmt.Errorf("ask for the statistics of the node %s: %s: %s", node, answer.Status, bytes.TrimSpace(why))
	}
	if err := json.NewDecoder(answer.Body).Decode(&summary); err != nil {
		return statsv1.Summary{}, fmt.Errorf("read the statistics of the node %s: %w", node, err)
	}
	return summary, nil
}

func (s Stats) ask(ctx context.Context, node, path string, pods []tenant.StatsPod) (*http.Response, error) {
	// The server has new keys after each restart.
	trust, err := s.Host.CoreV1().ConfigMaps(s.Namespace).Get(ctx, tenant.StatsTrust, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	client, clientErr := rest.HTTPClientFor(&rest.Config{
		BearerToken: s.Login.BearerToken, BearerTokenFile: s.Login.BearerTokenFile,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(trust.Data[corev1.ServiceAccountRootCAKey])},
	})
	body, err := json.Marshal(pods)
	if err := errors.Join(clientErr, err); err != nil {
		return nil, err
	}
	server := fmt.Sprintf("%s.%s.svc:%d", tenant.StatsService, s.Namespace, tenant.StatsPort)
	address := url.URL{Scheme: "https", Host: server, Path: "/nodes/" + node + path}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return client.Do(request)
}

func (s Stats) podsOn(ctx context.Context, node string) (asked []tenant.StatsPod) {
	for _, pod := range s.Pods.BoundPods() {
		if pod.Spec.NodeName != node {
			continue
		}
		if hostNamespace, found, _ := s.Pods.Locate(ctx, pod.Namespace, pod.Name); found {
			own := tenant.StatsPod{HostNamespace: hostNamespace, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
			for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
				own.Containers = append(own.Containers, container.Name)
			}
			for _, container := range pod.Spec.EphemeralContainers {
				own.Containers = append(own.Containers, container.Name)
			}
			asked = append(asked, own)
		}
	}
	return asked
}
