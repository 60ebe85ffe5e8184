package endpoint

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/cluster/internal/hostnet"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
)

// routedAnnotation on the API's Service says that a TLSRoute may exist. The host need not have that kind,
// so it is looked for only then.
const routedAnnotation = tenant.Domain + "/routed"

// GatewayOf names the Gateway through which a cluster is to be exposed.
func GatewayOf(nested *infrav1.NestedCluster) client.ObjectKey {
	parent := nested.Spec.Expose.ParentRef
	return client.ObjectKey{Namespace: cmp.Or(string(parent.Namespace), nested.Namespace), Name: parent.Name}
}

var errNoGatewayAPI = report.Waiting("NoGatewayAPI",
	"the host lacks TLSRoute in gateway.networking.k8s.io/v1; install Gateway API 1.5 or later")

// ensureRoute returns the port that clients dial, once the Gateway has accepted the route.
func ensureRoute(ctx context.Context, t parts.Tenant, network *hostnet.Watcher) (int32, error) {
	var gateway gatewayv1.Gateway
	expose, key := t.Nested.Spec.Expose, GatewayOf(t.Nested)
	switch err := t.Set.Host.Live.Get(ctx, key, &gateway); {
	case meta.IsNoMatchError(err):
		return 0, errNoGatewayAPI
	case apierrors.IsNotFound(err):
		return 0, report.Waiting("NoGateway", "there is no Gateway %s; check spec.expose.parentRef", key)
	case err != nil:
		return 0, err
	}
	listener, found := chooseListener(gateway.Spec.Listeners, expose.Hostname, string(expose.ParentRef.SectionName))
	if !found {
		return 0, report.Waiting("NoListener", "the Gateway %s has no such listener for %s with tls.mode Passthrough; "+
			"add one, or check spec.expose.hostname and spec.expose.parentRef", key, expose.Hostname)
	}
	route := tlsRoute(t, listener.Name)
	switch err := t.Set.Apply(ctx, route); {
	case meta.IsNoMatchError(err):
		return 0, errNoGatewayAPI
	case err != nil:
		return 0, err
	}
	answer := "it has not answered yet"
	for _, parent := range route.Status.Parents {
		if accepted := meta.FindStatusCondition(parent.Conditions, string(gatewayv1.RouteConditionAccepted)); accepted != nil {
			if accepted.Status == metav1.ConditionTrue {
				return gatewayPort(ctx, t, network, &gateway, listener.Port)
			}
			answer = cmp.Or(accepted.Message, accepted.Reason)
		}
	}
	return 0, report.Waiting("WaitingForGateway", "waiting for the Gateway %s to accept the TLSRoute %q: %s", key, route.Name, answer)
}

func tlsRoute(t parts.Tenant, listener gatewayv1.SectionName) *gatewayv1.TLSRoute {
	expose, gateway, service := t.Nested.Spec.Expose, GatewayOf(t.Nested), t.Meta(tenant.APIServer)
	route := &gatewayv1.TLSRoute{ObjectMeta: service, Spec: gatewayv1.TLSRouteSpec{
		CommonRouteSpec: gatewayv1.CommonRouteSpec{ParentRefs: []gatewayv1.ParentReference{{
			Namespace: new(gatewayv1.Namespace(gateway.Namespace)), Name: gatewayv1.ObjectName(gateway.Name), SectionName: &listener,
		}}},
		Hostnames: []gatewayv1.Hostname{gatewayv1.Hostname(expose.Hostname)},
		Rules: []gatewayv1.TLSRouteRule{{BackendRefs: []gatewayv1.BackendRef{{BackendObjectReference: gatewayv1.BackendObjectReference{
			Name: gatewayv1.ObjectName(service.Name), Port: new(gatewayv1.PortNumber(tenant.APIPort)),
		}}}}},
	}}
	route.Annotations = maps.Clone(expose.Annotations)
	return route
}

// chooseListener follows the Gateway's own order: the exact name, then the longest wildcard, then no name.
func chooseListener(listeners []gatewayv1.Listener, hostname, section string) (chosen gatewayv1.Listener, found bool) {
	best := -1
	for _, listener := range listeners {
		suffix, isWildcard := strings.CutPrefix(string(ptr.Deref(listener.Hostname, "*")), "*")
		matches := suffix == hostname || isWildcard && strings.HasSuffix(hostname, suffix)
		passes := listener.TLS != nil && ptr.Deref(listener.TLS.Mode, "") == gatewayv1.TLSModePassthrough
		if matches && passes && (section == "" || section == string(listener.Name)) && len(suffix) > best {
			chosen, best = listener, len(suffix)
		}
	}
	return chosen, best >= 0
}

// gatewayPort returns the port on which clients reach a Gateway's listener.
func gatewayPort(
	ctx context.Context, t parts.Tenant, network *hostnet.Watcher, gateway *gatewayv1.Gateway, listener int32,
) (_ int32, err error) {
	if port := t.Nested.Spec.Expose.Port; port != 0 {
		return port, nil
	}
	balancers := network.Known().Balancers
	// Dedicated nodes keep the first address for good, and the Gateway may be newer than what is known.
	if len(t.Nested.Status.ExternalEndpoints) == 0 {
		balancers, err = platform.FindBalancers(ctx, t.Set.Host.Live)
		if err != nil {
			return 0, err
		}
	}
	fronts, err := network.Numbered(ctx, slices.DeleteFunc(slices.Clone(balancers), func(balancer platform.Balancer) bool {
		isOwn := func(address gatewayv1.GatewayStatusAddress) bool { return balancer.IsAt(address.Value) }
		return !slices.ContainsFunc(gateway.Status.Addresses, isOwn)
	}))
	return portLeadingTo(listener, fronts), err
}

// portLeadingTo returns the port of a Gateway's load balancers for a listener. Most controllers take a listener's port for the
// load balancer's, but Traefik takes it for its pods' own.
func portLeadingTo(listener int32, fronts []platform.Balancer) int32 {
	var leading []int32
	for _, front := range fronts {
		for _, port := range front.Ports {
			if port.Protocol == corev1.ProtocolTCP && port.TargetPort.IntVal == listener {
				leading = append(leading, port.Port)
			}
		}
	}
	if len(leading) == 0 || slices.Contains(leading, listener) {
		return listener
	}
	return slices.Min(leading)
}

// removeRoute removes the TLSRoute of a cluster that is no longer exposed through a Gateway.
func removeRoute(ctx context.Context, t parts.Tenant) error {
	service := &corev1.Service{ObjectMeta: t.Meta(tenant.APIServer)}
	if _, err := t.Set.Load(ctx, service); err != nil || service.Annotations[routedAnnotation] == "" {
		return err
	}
	if err := t.Set.Uncached().Remove(ctx, &gatewayv1.TLSRoute{ObjectMeta: t.Meta(tenant.APIServer)}); !meta.IsNoMatchError(err) {
		return err
	}
	return nil
}
