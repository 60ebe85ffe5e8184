package translate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"nestling.example/nestling/tenant"
)

// GatewayOf returns the Gateway that a route in this namespace names. Its name is empty for a parent of another kind.
func GatewayOf(namespace string, parent gatewayv1.ParentReference) types.NamespacedName {
	if ptr.Deref(parent.Group, gatewayv1.GroupName) != gatewayv1.GroupName || ptr.Deref(parent.Kind, "Gateway") != "Gateway" {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: cmp.Or(string(ptr.Deref(parent.Namespace, "")), namespace), Name: string(parent.Name)}
}

// onHost returns a route's parent as the host knows it, if that is an offered Gateway.
func (t Tenant) onHost(namespace string, parent gatewayv1.ParentReference) (_ gatewayv1.ParentReference, isOffered bool) {
	gateway := GatewayOf(namespace, parent)
	parent.Group, parent.Kind = new(gatewayv1.Group(gatewayv1.GroupName)), new(gatewayv1.Kind("Gateway"))
	parent.Namespace = new(gatewayv1.Namespace(gateway.Namespace))
	return parent, t.Limits.Gateways.Has(gateway.String())
}

// Route changes a copy of a tenant's route into the host's. It reports whether the route has a parent there at all.
func (t Tenant) Route(copied runtime.Object) (isForHost bool, err error) {
	route := tenant.RouteOf(copied)
	err = droppedFromRoute(route)
	namespace, asked := route.Namespace, route.ParentRefs
	*route.ObjectMeta, *route.Status, route.ParentRefs = t.Meta(route, route.Name), gatewayv1.RouteStatus{}, nil
	for _, parent := range asked {
		if parent, isOffered := t.onHost(namespace, parent); isOffered {
			route.ParentRefs = append(route.ParentRefs, parent)
		}
	}
	if len(route.ParentRefs) == 0 {
		return false, nil
	}
	if len(route.Hostnames) == 0 {
		return true, &Refusal{"spec.hostnames", "without a name it would take every other tenant's traffic; set one"}
	}
	for i, name := range route.Hostnames {
		err = cmp.Or(err, t.RequireHostname(fmt.Sprintf("spec.hostnames[%d]", i), string(name)))
	}
	for _, field := range slices.Sorted(maps.Keys(route.Backends)) {
		backend := route.Backends[field]
		if ptr.Deref(backend.Group, "") != "" || ptr.Deref(backend.Kind, "Service") != "Service" {
			err = cmp.Or(err, error(&Refusal{field + ".kind", "only a Service can be a backend"}))
		}
		switch other := cmp.Or(string(ptr.Deref(backend.Namespace, "")), namespace); {
		case other == namespace:
			backend.Namespace = nil
		case t.Limits.HasGrants():
			backend.Namespace = new(gatewayv1.Namespace(t.ID.HostNamespace(other)))
		default:
			err = cmp.Or(err, error(&Refusal{field + ".namespace", "the host has no ReferenceGrants; remove it"}))
		}
	}
	return true, err
}

// droppedFromRoute refuses what the host does not get, and may restrict who is served.
func droppedFromRoute(route tenant.Route) error {
	const advice = "it may restrict who is served, and would not reach the host; remove it"
	isNeeded := func(key, value string) bool { return restricts(key, value, ingressControllers.read) }
	if err := refuseFirst(route.Annotations, annotationField, advice, isNeeded); err != nil {
		return err
	}
	return ScreenSpec(route.Spec)
}

// KeepsServing reports whether the host may go on with the last copy of a route that is refused. It may not if the copy would lack
// a restriction, or has a Gateway that is no longer offered.
func (t Tenant) KeepsServing(source, host runtime.Object) bool {
	isWithdrawn := func(parent gatewayv1.ParentReference) bool {
		return !t.Limits.Gateways.Has(GatewayOf("", parent).String())
	}
	isComplete := droppedFromRoute(tenant.RouteOf(source.DeepCopyObject())) == nil
	return isComplete && !slices.ContainsFunc(tenant.RouteOf(host).ParentRefs, isWithdrawn)
}

// RouteBackends names the Services that a tenant's route leads to, each once.
func RouteBackends(source runtime.Object) (names []types.NamespacedName) {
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

// DroppedFromBackends refuses a route one of whose Services asks the controller for a restriction that would not reach the host.
func (t Tenant) DroppedFromBackends(source runtime.Object, service func(namespace, name string) *corev1.Service) error {
	for _, name := range RouteBackends(source) {
		if err := t.droppedFromBackend(service(name.Namespace, name.Name)); err != nil {
			return err
		}
	}
	return nil
}

// RouteParents returns the status of a tenant's route. It has the word of the tenant's own controllers as it is, and for
// each offered Gateway either the refusal or what the host's controller says of the copy.
func (t Tenant) RouteParents(source tenant.Route, host *tenant.Route, refusal error, now metav1.Time) []gatewayv1.RouteParentStatus {
	IsOurs := func(entry gatewayv1.RouteParentStatus) bool { return entry.ControllerName == tenant.HostController }
	parents := slices.DeleteFunc(append([]gatewayv1.RouteParentStatus{}, source.Status.Parents...), IsOurs)
	for _, parent := range source.ParentRefs {
		entry := gatewayv1.RouteParentStatus{ParentRef: parent, ControllerName: tenant.HostController}
		onHost, isOffered := t.onHost(source.Namespace, parent)
		switch {
		case !isOffered:
		case refusal != nil:
			entry.Conditions = refusedParent(source, refusal, now)
		case host != nil:
			entry.Conditions = t.parentConditions(source, *host, onHost)
		}
		if len(entry.Conditions) > 0 {
			parents = append(parents, entry)
		}
	}
	return parents
}

func refusedParent(source tenant.Route, refusal error, now metav1.Time) []metav1.Condition {
	refused := metav1.Condition{
		Type: string(gatewayv1.RouteConditionAccepted), Status: metav1.ConditionFalse, Reason: RefusedReason, Message: refusal.Error(),
		ObservedGeneration: source.Generation, LastTransitionTime: now,
	}
	for _, entry := range source.Status.Parents {
		if said := meta.FindStatusCondition(entry.Conditions, refused.Type); said != nil && said.Reason == RefusedReason {
			refused.LastTransitionTime = said.LastTransitionTime
		}
	}
	return []metav1.Condition{refused}
}

func (t Tenant) parentConditions(source, host tenant.Route, parent gatewayv1.ParentReference) (conditions []metav1.Condition) {
	for _, entry := range host.Status.Parents {
		if named, _ := t.onHost(host.Namespace, entry.ParentRef); equality.Semantic.DeepEqual(named, parent) {
			conditions = slices.Clone(entry.Conditions)
		}
	}
	for i, condition := range conditions {
		conditions[i].Message = t.Message(condition.Message)
		conditions[i].ObservedGeneration = observedGeneration(condition.ObservedGeneration, host.Generation, source.Generation)
	}
	return conditions
}

// observedGeneration returns a source's own only if the host's controller has seen the copy's last.
func observedGeneration(observed, host, source int64) int64 {
	if observed == host {
		return source
	}
	return source - 1
}
