package namespaces

import (
	"maps"
	"slices"
	"testing"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/tenant"
	"nestling.example/nestling/test/admission"
)

func TestTheHostsPoliciesReadTheLimitsThatANamespaceHas(t *testing.T) {
	written := limitAnnotations(effective.Config{})
	delete(written, tenant.LimitAnnotation(shares.ResourcesLimit)) // Only the shares' generated policy reads it.
	admission.Repeats(t, admission.Policies, `variables\.limits\['(.*?)'\]`, slices.Collect(maps.Keys(written))...)
}

func TestEachNamespaceHasAWebhookForItsHostnames(t *testing.T) {
	admission.Repeats(t, admission.Webhooks, `namespaceSelector:map\[matchLabels:map\[(.*?)\]`,
		hostnamesLabel+":"+hostnamesMode(nil), hostnamesLabel+":"+hostnamesMode([]infrav1.HostnamePattern{"*.apps.test"}))
}
