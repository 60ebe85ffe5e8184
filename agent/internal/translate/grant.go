package translate

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	gatewayv1beta1 "sigs.k8s.io/gateway-api/apis/v1beta1"
)

// Grant returns the part of a tenant's ReferenceGrant that lets its routes use its Services, as the host is to have it, or nil.
func (t Tenant) Grant(source *gatewayv1beta1.ReferenceGrant) *gatewayv1beta1.ReferenceGrant {
	grant := &gatewayv1beta1.ReferenceGrant{ObjectMeta: t.Meta(source, source.Name)}
	for _, from := range source.Spec.From {
		if from.Group == gatewayv1.GroupName && slices.Contains([]gatewayv1.Kind{"HTTPRoute", "GRPCRoute", "TLSRoute"}, from.Kind) {
			from.Namespace = gatewayv1.Namespace(t.ID.HostNamespace(string(from.Namespace)))
			grant.Spec.From = append(grant.Spec.From, from)
		}
	}
	for _, to := range source.Spec.To {
		if to.Group == "" && to.Kind == "Service" {
			grant.Spec.To = append(grant.Spec.To, to)
		}
	}
	if len(grant.Spec.From) == 0 || len(grant.Spec.To) == 0 {
		return nil
	}
	return grant
}
