package stats

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/plugin/pkg/authenticator/token/webhook"
	"k8s.io/client-go/kubernetes"
	metricsv1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"nestling.example/nestling/tenant"
)

const (
	timeout         = 30 * time.Second
	maxRequestBytes = 1 << 20
	// reviewTTL is how long the host's answers about a caller are kept.
	reviewTTL = time.Minute
	// reportTTL is how long a kubelet's answer is kept, so that its load does not grow with the number of tenants.
	reportTTL = 5 * time.Second
)

type handler struct {
	host       kubernetes.Interface
	tokens     authenticator.Request
	authorizer authorizer.Authorizer
	reports    *cache.Expiring
	fetching   singleflight.Group
}

func newHandler(host kubernetes.Interface) (http.Handler, error) {
	tokens, _, tokensErr := authenticatorfactory.DelegatingAuthenticatorConfig{
		TokenAccessReviewClient: host.AuthenticationV1(), TokenAccessReviewTimeout: timeout,
		WebhookRetryBackoff: webhook.DefaultRetryBackoff(), CacheTTL: reviewTTL,
	}.New()
	delegated, err := authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: host.AuthorizationV1(), WebhookRetryBackoff: webhook.DefaultRetryBackoff(),
		AllowCacheTTL: reviewTTL, DenyCacheTTL: time.Second,
	}.New()
	h, mux := &handler{host: host, tokens: tokens, authorizer: delegated, reports: cache.NewExpiring()}, http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	for path, parse := range parsers {
		mux.Handle("POST /nodes/{node}"+path, h.serve(path, parse))
	}
	return http.MaxBytesHandler(mux, maxRequestBytes), errors.Join(tokensErr, err)
}

func (h *handler) serve(path string, parse parser) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		caller, known, _ := h.tokens.AuthenticateRequest(r)
		if !known {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		var asked []tenant.StatsPod
		if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		wanted := pods{}
		for _, pod := range asked {
			if !h.mayRead(r.Context(), caller.User, pod.HostNamespace) {
				http.Error(w, fmt.Sprintf("Forbidden: no right to the metrics of pods in %q", pod.HostNamespace), http.StatusForbidden)
				return
			}
			wanted[types.NamespacedName{Namespace: pod.HostNamespace, Name: pod.Name}] = pod
		}
		// The API server would take a scheme and a port with the name.
		node := r.PathValue("node")
		if len(validation.IsDNS1123Subdomain(node)) > 0 {
			http.NotFound(w, r)
			return
		}
		// A caller that names no pod has shown no right, so no kubelet is asked.
		if len(wanted) == 0 {
			emptyReport(path, node).write(w, nil)
			return
		}
		whole, err := h.report(context.WithoutCancel(r.Context()), node, path, parse)
		if err != nil {
			http.Error(w, "the node's kubelet does not answer: "+err.Error(), http.StatusBadGateway)
			return
		}
		whole.write(w, wanted)
	}
}

// mayRead requires the same right as the host's metrics API.
func (h *handler) mayRead(ctx context.Context, caller user.Info, namespace string) bool {
	decision, _, _ := h.authorizer.Authorize(ctx, authorizer.AttributesRecord{
		User: caller, Verb: "list", APIGroup: metricsv1.GroupName, Resource: "pods", Namespace: namespace, ResourceRequest: true,
	})
	return decision == authorizer.DecisionAllow
}

// report asks through the host's API server, since few hosts give their kubelets a certificate that a pod could verify.
func (h *handler) report(ctx context.Context, node, path string, parse parser) (report, error) {
	if kept, found := h.reports.Get(node + path); found {
		return kept.(report), nil
	}
	fetched, err, _ := h.fetching.Do(node+path, func() (any, error) {
		body, err := h.host.CoreV1().RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").Suffix(path).
			SetHeader("Accept", "*/*").Timeout(timeout).DoRaw(ctx)
		if err != nil {
			return nil, err
		}
		parsed, err := parse(body)
		if err == nil {
			h.reports.Set(node+path, parsed, reportTTL)
		}
		return parsed, err
	})
	if err != nil {
		return nil, err
	}
	return fetched.(report), nil
}
