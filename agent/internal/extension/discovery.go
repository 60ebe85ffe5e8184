package extension

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	admissionapply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"nestling.example/nestling/tenant"
)

// DiscoveryPath is where the tenant's API server asks before it marks an APIService as available.
const DiscoveryPath = "/admit/discovery"

const (
	awaitingDiscovery = "AwaitingDiscovery"
	// The API server gives a fetch five seconds, and an earlier one may still be under way.
	discoveryTimeoutSeconds = 10
	discoveryInterval       = 100 * time.Millisecond
)

// availability has the fields of an APIService that say whether its group version is served.
type availability struct {
	Spec struct {
		Group   string `json:"group"`
		Version string `json:"version"`
	} `json:"spec"`
	Status struct {
		Conditions []apiCondition `json:"conditions"`
	} `json:"status"`
}

type apiCondition struct {
	Type    string                 `json:"type"`
	Status  metav1.ConditionStatus `json:"status"`
	Reason  string                 `json:"reason,omitempty"`
	Message string                 `json:"message,omitempty"`
}

// available returns the condition for changing in place, or an empty one.
func (a availability) available() *apiCondition {
	if i := slices.IndexFunc(a.Status.Conditions, func(c apiCondition) bool { return c.Type == "Available" }); i >= 0 {
		return &a.Status.Conditions[i]
	}
	return &apiCondition{}
}

// AwaitDiscovery lets an APIService become available only once discovery has its resources. Left alone, the API server
// serves it, then downloads its OpenAPI document, and only then fetches its resources, so clients meanwhile fail with
// "stale GroupVersion discovery". Any change of the APIService starts that fetch. So the first write that would make it
// available stores the reason for the wait instead, and the API server's next one waits for the fetch.
func AwaitDiscovery(api kubernetes.Interface) http.Handler {
	lister := discovery.NewDiscoveryClient(api.Discovery().RESTClient())
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		var asked, old availability
		if err := errors.Join(json.Unmarshal(request.Object.Raw, &asked), json.Unmarshal(request.OldObject.Raw, &old)); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		if old.available().Reason == awaitingDiscovery {
			served := schema.GroupVersion{Group: asked.Spec.Group, Version: asked.Spec.Version}
			// An API whose discovery is broken still becomes available, as in a plain cluster.
			_ = wait.PollUntilContextTimeout(ctx, discoveryInterval, discoveryTimeoutSeconds*time.Second, true,
				func(ctx context.Context) (bool, error) {
					_, fresh, _, err := lister.GroupsAndMaybeResourcesWithContext(ctx)
					return err == nil && fresh[served] != nil, nil
				})
			return admission.Allowed("")
		}
		before, beforeErr := json.Marshal(asked)
		held := asked.available()
		held.Status, held.Reason, held.Message = metav1.ConditionFalse, awaitingDiscovery, "it answers, and its resources are being fetched"
		after, afterErr := json.Marshal(asked)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return admission.PatchResponseFromRaw(before, after)
	})}
}

// discoveryWebhook leaves out the API server's own groups, and the agent's, which serves no OpenAPI document.
func discoveryWebhook(agent *admissionapply.WebhookClientConfigApplyConfiguration) *admissionapply.MutatingWebhookApplyConfiguration {
	rule := admissionapply.RuleWithOperations().WithAPIGroups("apiregistration.k8s.io").WithAPIVersions("v1").
		WithResources("apiservices/status").WithOperations(admissionv1.Update)
	becomesAvailable := admissionapply.MatchCondition().WithName("becomes-available").WithExpression(fmt.Sprintf(
		"!(object.spec.?service.?name.orValue('') in ['', %q]) && [oldObject, object].map(o, "+
			"o.?status.?conditions.orValue([]).exists(c, c.type == 'Available' && c.status == 'True')) == [false, true]",
		tenant.MetricsService))
	return admissionapply.MutatingWebhook().WithName("discovery." + tenant.Domain).WithClientConfig(agent).WithRules(rule).
		WithMatchConditions(becomesAvailable).
		WithAdmissionReviewVersions("v1").WithSideEffects(admissionv1.SideEffectClassNone).WithFailurePolicy(admissionv1.Ignore).
		WithTimeoutSeconds(discoveryTimeoutSeconds + 2)
}
