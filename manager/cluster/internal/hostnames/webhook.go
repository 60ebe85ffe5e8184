package hostnames

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// WebhookPath is where the host asks before it stores a copy that has a new name.
const WebhookPath = "/validate-hostnames"

// Webhook refuses an agent's Ingress or route with a name that is taken, so that the host never serves that.
func Webhook(registry *Registry) http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		var object client.Object = &networkingv1.Ingress{}
		if request.Resource.Group != networkingv1.GroupName {
			object, _ = RouteKind(request.Resource.Resource)
		}
		if err := json.Unmarshal(request.Object.Raw, object); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		object.SetNamespace(request.Namespace)
		taken, err := registry.reserve(ctx, object, ptr.Deref(request.DryRun, false))
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		if len(taken) > 0 {
			return admission.Denied(fmt.Sprintf("the host name %q is taken; choose another", taken[0]))
		}
		return admission.Allowed("")
	})}
}
