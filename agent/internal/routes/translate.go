package routes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// gatewayOf returns the Gateway that a route in this namespace names. Its name is empty for a parent of another kind.
func gatewayOf(namespace string, parent gatewayv1.ParentReference) types.NamespacedName {
	if ptr.Deref(parent.Group, gatewayv1.GroupName) != gatewayv1.GroupName || ptr.Deref(parent.Kind, "Gateway") != "Gateway" {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: cmp.Or(string(ptr.Deref(parent.Namespace, "")), namespace), Name: string(parent.Name)}
}

// parentOnHost returns a route's parent as the host knows it, and whether that is an offered Gateway.
func parentOnHost(offered tenant.Allowed, namespace string, parent gatewayv1.ParentReference) (gatewayv1.ParentReference, bool) {
	gateway := gatewayOf(namespace, parent)
	parent.Group, parent.Kind = new(gatewayv1.Group(gatewayv1.GroupName)), new(gatewayv1.Kind("Gateway"))
	parent.Namespace = new(gatewayv1.Namespace(gateway.Namespace))
	return parent, offered.Has(gateway.String())
}

// toHost changes a copy of a tenant's route into the host's. It reports whether the route has a parent there at all.
func toHost(settings translate.Tenant, copied runtime.Object) (isForHost bool, err error) {
	route := tenant.RouteOf(copied)
	err = droppedFromRoute(route)
	namespace, asked := route.Namespace, route.ParentRefs
	*route.ObjectMeta, *route.Status, route.ParentRefs = settings.Meta(route, route.Name), gatewayv1.RouteStatus{}, nil
	for _, parent := range asked {
		if parent, isOffered := parentOnHost(settings.Limits.Gateways, namespace, parent); isOffered {
			route.ParentRefs = append(route.ParentRefs, parent)
		}
	}
	if len(route.ParentRefs) == 0 {
		return false, nil
	}
	if len(route.Hostnames) == 0 {
		return true, translate.Refuse("spec.hostnames", "without a name it would take every other tenant's traffic; set one")
	}
	if err != nil {
		return true, err
	}
	for i, name := range route.Hostnames {
		if err := settings.RequireHostname(fmt.Sprintf("spec.hostnames[%d]", i), string(name)); err != nil {
			return true, err
		}
	}
	return true, backendsToHost(settings, namespace, route.Backends)
}

func backendsToHost(settings translate.Tenant, namespace string, byField map[string]*gatewayv1.BackendObjectReference) error {
	for _, field := range slices.Sorted(maps.Keys(byField)) {
		backend := byField[field]
		switch other := cmp.Or(string(ptr.Deref(backend.Namespace, "")), namespace); {
		case ptr.Deref(backend.Group, "") != "" || ptr.Deref(backend.Kind, "Service") != "Service":
			return translate.Refuse(field+".kind", "only a Service can be a backend")
		case other == namespace:
			backend.Namespace = nil
		case settings.Limits.HasGrants():
			backend.Namespace = new(gatewayv1.Namespace(settings.ID.HostNamespace(other)))
		default:
			return translate.Refuse(field+".namespace", "the host has no ReferenceGrants; remove it")
		}
	}
	return nil
}

// droppedFromRoute refuses what the host does not get, and may restrict who is served.
func droppedFromRoute(route tenant.Route) error {
	if err := translate.DroppedFromRoute(route.Annotations); err != nil {
		return err
	}
	return translate.ScreenSpec(route.Spec)
}

// keepsServing reports whether the host may go on with the last copy of a route that is refused. It may not if the copy would lack
// a restriction, or has a Gateway that is no longer offered.
func keepsServing(offered tenant.Allowed, source, host runtime.Object) bool {
	isWithdrawn := func(parent gatewayv1.ParentReference) bool {
		return !offered.Has(gatewayOf("", parent).String())
	}
	isComplete := droppedFromRoute(tenant.RouteOf(source.DeepCopyObject())) == nil
	return isComplete && !slices.ContainsFunc(tenant.RouteOf(host).ParentRefs, isWithdrawn)
}

// backendsOf names the Services that a tenant's route leads to, each once.
func backendsOf(source runtime.Object) (names []types.NamespacedName) {
	route := tenant.RouteOf(source)
	for _, field := range slices.Sorted(maps.Keys(route.Backends)) {
		backend := route.Backends[field]
		namespace := cmp.Or(string(ptr.Deref(backend.Namespace, "")), route.Namespace)
		name := types.NamespacedName{Namespace: namespace, Name: string(backend.Name)}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// droppedFromBackends refuses a route one of whose Services asks the controller for a restriction that would not reach the host.
func droppedFromBackends(settings translate.Tenant, source runtime.Object, service func(namespace, name string) *corev1.Service) error {
	for _, name := range backendsOf(source) {
		if err := settings.DroppedFromBackend(service(name.Namespace, name.Name)); err != nil {
			return err
		}
	}
	return nil
}
