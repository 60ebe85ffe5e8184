package kubelet

import (
	"fmt"
	"net/http"
	"time"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/plugin/pkg/authenticator/token/webhook"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"nestling.example/nestling/tenant"
)

// Answers of the tenant's API server about a caller are kept this long.
const reviewTTL = 10 * time.Second

// Guard lets in the tenant's API server, and those whom that server authenticates and authorises.
type Guard struct {
	tenant               tenant.ID
	certificates, tokens authenticator.Request
	authorizer           authorizer.Authorizer
}

// NewGuard returns a guard that verifies client certificates with what verify returns for each request.
func NewGuard(id tenant.ID, verify x509.VerifyOptionFunc, tenantClient kubernetes.Interface) (*Guard, error) {
	tokens, _, err := authenticatorfactory.DelegatingAuthenticatorConfig{
		TokenAccessReviewClient:  tenantClient.AuthenticationV1(),
		TokenAccessReviewTimeout: 10 * time.Second,
		WebhookRetryBackoff:      webhook.DefaultRetryBackoff(),
		CacheTTL:                 reviewTTL,
	}.New()
	if err != nil {
		return nil, err
	}
	delegated, err := authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: tenantClient.AuthorizationV1(),
		WebhookRetryBackoff:       webhook.DefaultRetryBackoff(),
		AllowCacheTTL:             reviewTTL,
		DenyCacheTTL:              time.Second,
	}.New()
	certificates := group.NewAuthenticatedGroupAdder(x509.NewDynamic(verify, x509.CommonNameUserConversion))
	return &Guard{id, certificates, tokens, delegated}, err
}

// require admits callers who may use this verb on this subresource of every node.
func (g *Guard) require(verb, subresource string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		caller, certified, _ := g.certificates.AuthenticateRequest(r)
		// Only a certificate counts here: the tenant's admin can give a token any user name.
		if certified && caller.User.GetName() == string(g.tenant) {
			next.ServeHTTP(w, r)
			return
		}
		if !certified {
			var known bool
			caller, known, _ = g.tokens.AuthenticateRequest(r)
			if !known {
				http.Error(w, "Unauthorized", http.StatusUnauthorized)
				return
			}
		}
		decision, _, err := g.authorizer.Authorize(r.Context(), authorizer.AttributesRecord{
			User: caller.User, Verb: verb, APIVersion: "v1", Resource: "nodes", Subresource: subresource, ResourceRequest: true,
		})
		switch {
		case decision == authorizer.DecisionAllow:
			next.ServeHTTP(w, r)
		case err != nil:
			klog.FromContext(r.Context()).Error(err, "Cannot authorise a caller", "user", caller.User.GetName())
			http.Error(w, "the tenant's API server did not say whether this is allowed; try again", http.StatusServiceUnavailable)
		default:
			message := fmt.Sprintf("Forbidden: user %q may not %s nodes/%s", caller.User.GetName(), verb, subresource)
			http.Error(w, message, http.StatusForbidden)
		}
	}
}

// OnlyAPIServer admits the tenant's API server, and nobody else.
func (g *Guard) OnlyAPIServer(next http.Handler) http.Handler {
	return only(g.certificates, string(g.tenant), next)
}

// OnlyRelayed admits the requests that the tenant's API server relays, which it has authorised itself.
func OnlyRelayed(verify x509.VerifyOptionFunc, next http.Handler) http.Handler {
	return only(x509.NewDynamic(verify, x509.CommonNameUserConversion), tenant.FrontProxyUser, next)
}

func only(certificates authenticator.Request, name string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if caller, certified, _ := certificates.AuthenticateRequest(r); !certified || caller.User.GetName() != name {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}
