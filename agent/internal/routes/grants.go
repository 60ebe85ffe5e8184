package routes

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	gatewayv1beta1 "sigs.k8s.io/gateway-api/apis/v1beta1"
	grantinformers "sigs.k8s.io/gateway-api/pkg/client/informers/externalversions/apis/v1beta1"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/crds"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// A ReferenceGrant has the version v1 only since Gateway API 1.5.
type grant = *gatewayv1beta1.ReferenceGrant

// startGrants copies the ReferenceGrants, by which the host's controller decides on a backend in another namespace.
func (c Controller) startGrants(shared *kinds.Shared) func(context.Context) {
	kind := schema.GroupVersion(gatewayv1beta1.GroupVersion).WithKind("ReferenceGrant")
	informer := crds.Inform(grantinformers.NewReferenceGrantInformer, c.Tenant, kind)
	copier.Start(shared, copier.Rules[grant]{
		Queue: tenant.ReferenceGrants,
		Kind: kinds.New(shared, c.Tenant.GatewayV1beta1().ReferenceGrants, c.Host.GatewayV1beta1().ReferenceGrants, kinds.Options[grant]{
			Name: kind.Kind, Informer: informer, Usage: translate.CustomUsage[grant], Optional: true,
		}),
		Translate: func(pair copier.Pair[grant]) (grant, error) { return hostGrant(pair.Settings, pair.Source), nil },
		Same:      func(wanted, host grant) bool { return equality.Semantic.DeepEqual(wanted.Spec, host.Spec) },
	})
	return c.offer(shared, tenant.ReferenceGrants, informer)
}

// hostGrant returns the part of a tenant's ReferenceGrant that lets its routes use its Services, as the host is to have it, or nil.
func hostGrant(settings translate.Tenant, source grant) grant {
	wanted := &gatewayv1beta1.ReferenceGrant{ObjectMeta: settings.Meta(source, source.Name)}
	for _, from := range source.Spec.From {
		if from.Group == gatewayv1.GroupName && slices.Contains([]gatewayv1.Kind{"HTTPRoute", "GRPCRoute", "TLSRoute"}, from.Kind) {
			from.Namespace = gatewayv1.Namespace(settings.ID.HostNamespace(string(from.Namespace)))
			wanted.Spec.From = append(wanted.Spec.From, from)
		}
	}
	for _, to := range source.Spec.To {
		if to.Group == "" && to.Kind == "Service" {
			wanted.Spec.To = append(wanted.Spec.To, to)
		}
	}
	if len(wanted.Spec.From) == 0 || len(wanted.Spec.To) == 0 {
		return nil
	}
	return wanted
}
