package extension

import (
	"context"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const (
	// awaitingDiscovery is the mark by which the webhook knows the second write. It has to be a reason: an APIService's status
	// has nothing but conditions, a write of the status keeps no annotation, and another agent may get the second request.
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

func (a availability) awaitingDiscovery() availability {
	a.Status.Conditions = slices.Clone(a.Status.Conditions)
	held := a.available()
	held.Status, held.Reason, held.Message = metav1.ConditionFalse, awaitingDiscovery, "it answers, and its resources are being fetched"
	return a
}

// AwaitDiscovery lets an APIService become available only once discovery has its resources. Left alone, the API server
// serves it, then downloads its OpenAPI document, and only then fetches its resources, so clients meanwhile fail with
// "stale GroupVersion discovery". Any change of the APIService starts that fetch. So the first write that would make it
// available stores the reason for the wait instead, and the API server's next one waits for the fetch.
func AwaitDiscovery(api kubernetes.Interface) http.Handler {
	lister := discovery.NewDiscoveryClient(api.Discovery().RESTClient())
	return handleUpdate(func(ctx context.Context, r review[availability]) admission.Response {
		if r.old.available().Reason != awaitingDiscovery {
			return patched(*r.object, r.object.awaitingDiscovery())
		}
		served := schema.GroupVersion{Group: r.object.Spec.Group, Version: r.object.Spec.Version}
		// An API whose discovery is broken still becomes available, as in a plain cluster.
		_ = wait.PollUntilContextTimeout(ctx, discoveryInterval, discoveryTimeoutSeconds*time.Second, true,
			func(ctx context.Context) (bool, error) {
				_, fresh, _, err := lister.GroupsAndMaybeResourcesWithContext(ctx)
				return err == nil && fresh[served] != nil, nil
			})
		return admission.Allowed("")
	})
}
