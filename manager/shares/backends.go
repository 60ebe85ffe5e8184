package shares

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	gatewayv1beta1 "sigs.k8s.io/gateway-api/apis/v1beta1"

	"nestling.example/nestling/internal/ondemand"
	"nestling.example/nestling/tenant"
)

// RoutesTo returns a tenant's routes with only those backends that are Services of one host namespace, and that they may use.
// routesIn lists those of a namespace.
func RoutesTo(
	ctx context.Context, cache *ondemand.Cache, limits tenant.Limits, namespace string,
	routesIn func(ctx context.Context, namespace string) ([]tenant.Route, error),
) (routes []tenant.Route, err error) {
	var grants gatewayv1beta1.ReferenceGrantList
	if limits.HasGrants() {
		err = cache.ListMarked(ctx, &gatewayv1beta1.ReferenceGrant{}, &grants, namespace)
	}
	namespaces := sets.New(namespace)
	for _, grant := range grants.Items {
		for _, from := range grant.Spec.From {
			namespaces.Insert(string(from.Namespace))
		}
	}
	for _, from := range sets.List(namespaces) {
		found, listErr := routesIn(ctx, from)
		routes, err = append(routes, found...), errors.Join(err, listErr)
	}
	for _, route := range routes {
		maps.DeleteFunc(route.Backends, func(_ string, backend *gatewayv1.BackendObjectReference) bool {
			return !leadsTo(namespace, route, backend, grants.Items)
		})
	}
	return routes, err
}

// leadsTo reports whether a route's backend is in a namespace that has these grants, and the route may use it.
func leadsTo(namespace string, route tenant.Route, backend *gatewayv1.BackendObjectReference, grants []gatewayv1beta1.ReferenceGrant) bool {
	if string(ptr.Deref(backend.Namespace, gatewayv1.Namespace(route.Namespace))) != namespace {
		return false
	}
	from := gatewayv1.ReferenceGrantFrom{
		Group: gatewayv1.GroupName, Kind: routeKind(route), Namespace: gatewayv1.Namespace(route.Namespace),
	}
	isTarget := func(to gatewayv1.ReferenceGrantTo) bool {
		return to.Group == "" && to.Kind == "Service" && ptr.Deref(to.Name, backend.Name) == backend.Name
	}
	return route.Namespace == namespace || slices.ContainsFunc(grants, func(grant gatewayv1beta1.ReferenceGrant) bool {
		return slices.Contains(grant.Spec.From, from) && slices.ContainsFunc(grant.Spec.To, isTarget)
	})
}

func routeKind(route tenant.Route) gatewayv1.Kind {
	switch route.Spec.(type) {
	case *gatewayv1.GRPCRouteSpec:
		return "GRPCRoute"
	case *gatewayv1.TLSRouteSpec:
		return "TLSRoute"
	}
	return "HTTPRoute"
}
