package extension

import (
	"bytes"
	"context"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"nestling.example/nestling/tenant"
)

// HandOverMetrics lets a provider's APIService be applied over the agent's as if there had been none. It takes out the
// agent's CA and port, which a merge would keep.
func HandOverMetrics() http.Handler {
	return handleUpdate(func(_ context.Context, r review[apiService]) admission.Response {
		return patched(*r.object, handedOver(*r.object, *r.old))
	})
}

// handedOver changes only what the agent has set, and only when the APIService stops being the agent's.
func handedOver(applied, old apiService) apiService {
	if !old.leadsToAgent() || applied.leadsToAgent() {
		return applied
	}
	if bytes.Equal(applied.Spec.CABundle, old.Spec.CABundle) {
		applied.Spec.CABundle = nil
	}
	if applied.Spec.Service.Port == tenant.AgentPort {
		applied.Spec.Service.Port = 443
	}
	return applied
}
