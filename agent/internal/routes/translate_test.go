package routes

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	gatewayv1beta1 "sigs.k8s.io/gateway-api/apis/v1beta1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func TestARouteStaysWithinItsNamesAndItsNamespace(t *testing.T) {
	routed := fixture.Tenant()
	routed.Limits.Gateways, routed.Limits.Hostnames = tenant.Allowed{"edge/web"}, tenant.Allowed{"*.dev.test"}
	onHost := func(spec string) (*gatewayv1.HTTPRoute, bool, error) {
		route := fixture.Parse[gatewayv1.HTTPRoute](t, "{metadata: {namespace: shop, name: web}, spec: {"+spec+"}}")
		isForHost, err := toHost(routed, route)
		return route, isForHost, err
	}
	const named = "hostnames: [a.dev.test], "
	const mirror = "filters: [{type: RequestMirror, requestMirror: {backendRef: {name: a, namespace: other}}}]"
	for spec, field := range map[string]string{
		"":                                   "spec.hostnames",
		"hostnames: [a.dev.test, bank.test]": "spec.hostnames[1]",
		"hostnames: ['*.test']":              "spec.hostnames[0]",

		named + "rules: [{backendRefs: [{name: a, namespace: other}]}]":                     "spec.rules[0].backendRefs[0].namespace",
		named + "rules: [{backendRefs: [{name: a, group: a.test, kind: Backend}]}]":         "spec.rules[0].backendRefs[0].kind",
		named + "rules: [{" + mirror + "}]":                                                 "requestMirror.backendRef.namespace",
		named + "rules: [{backendRefs: [{name: a, " + mirror + "}]}]":                       "requestMirror.backendRef.namespace",
		named + "rules: [{filters: [{extensionRef: {group: a.test, kind: Lua, name: x}}]}]": "extensionRef",
	} {
		if _, _, err := onHost("parentRefs: [{namespace: edge, name: web}], " + spec); !strings.Contains(fmt.Sprint(err), field) {
			t.Errorf("%s: got %v, want a refusal of %s", spec, err, field)
		}
	}

	routed.Limits.Routes, routed.Limits.Grants = []string{tenant.HTTPRoutes}, true
	route, _, err := onHost(named + "parentRefs: [{namespace: edge, name: web}], rules: [{" + mirror + "}]")
	fixture.Same(t, "a backend on a host with grants",
		[]any{err, string(*route.Spec.Rules[0].Filters[0].RequestMirror.BackendRef.Namespace)},
		[]any{nil, "dev-aaaaaaaaaaaa--other"})

	route, isForHost, err := onHost(named +
		"parentRefs: [{name: own}, {namespace: edge, name: web}], rules: [{backendRefs: [{name: a, namespace: shop}]}]")
	want := fixture.Parse[gatewayv1.HTTPRouteSpec](t, "{"+named+
		"parentRefs: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: edge, name: web}], rules: [{backendRefs: [{name: a}]}]}")
	fixture.Same(t, "a route with two parents", []any{isForHost, err, &route.Spec}, []any{true, nil, want})
	_, isForHost, err = onHost("parentRefs: [{name: web}, {kind: Service, namespace: edge, name: web}], hostnames: [bank.test]")
	fixture.Same(t, "a route of the tenant's own controller", []any{isForHost, err}, []any{false, nil})
}

func TestARefusedRouteIsServedOnlyIfItsCopyLacksNoRestriction(t *testing.T) {
	routed := fixture.Tenant()
	routed.Limits.Gateways = tenant.Allowed{"edge/web"}
	const login = "{type: ExternalAuth, externalAuth: {backendRef: {name: login}}}"
	for _, c := range []struct {
		source, gateway string
		want            bool
	}{
		{"spec: {hostnames: [typo.test]}", "web", true},
		{"metadata: {annotations: {team.test/author: anna}}", "web", true},
		{"spec: {hostnames: [typo.test]}", "withdrawn", false},
		{"metadata: {annotations: {konghq.com/plugins: login}}", "web", false},
		{"spec: {hostnames: [typo.test], rules: [{filters: [" + login + "]}]}", "web", false},
		{"spec: {rules: [{filters: [{extensionRef: {group: traefik.io, kind: Middleware, name: login}}]}]}", "web", false},
	} {
		host := fixture.Parse[gatewayv1.HTTPRoute](t, "spec: {parentRefs: [{namespace: edge, name: "+c.gateway+"}]}")
		got := keepsServing(routed.Limits.Gateways, fixture.Parse[gatewayv1.HTTPRoute](t, c.source), host)
		fixture.Same(t, c.source+" on "+c.gateway, got, c.want)
	}
}

func TestAGrantReachesTheHostOnlyForTheTenantsRoutesAndServices(t *testing.T) {
	const (
		route           = "{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: %s}"
		gateway         = "{group: gateway.networking.k8s.io, kind: Gateway}"
		service, secret = "{group: '', kind: Service, name: api}", "{group: '', kind: Secret}"
	)
	grant := func(from, to string) *gatewayv1beta1.ReferenceGrant {
		return fixture.Parse[gatewayv1beta1.ReferenceGrant](t, "spec: {from: ["+from+"], to: ["+to+"]}")
	}
	shop := fmt.Sprintf(route, "shop")
	fixture.Same(t, "a grant for several kinds", hostGrant(fixture.Tenant(), grant(gateway+", "+shop, secret+", "+service)).Spec,
		grant(fmt.Sprintf(route, "dev-aaaaaaaaaaaa--shop"), service).Spec)
	fixture.Same(t, "one for Secrets", hostGrant(fixture.Tenant(), grant(shop, secret)), nil)
	fixture.Same(t, "one for Gateways", hostGrant(fixture.Tenant(), grant(gateway, service)), nil)
}

func TestARoutesStatusHasTheHostsAnswerBesideTheTenantsOwn(t *testing.T) {
	routed := fixture.Tenant()
	routed.Limits.Gateways = tenant.Allowed{"edge/web"}
	const offered = "{namespace: edge, name: web}"
	source := tenant.RouteOf(fixture.Parse[gatewayv1.HTTPRoute](t, `{metadata: {generation: 3},
		spec: {parentRefs: [{name: own}, `+offered+`]},
		status: {parents: [{controllerName: `+tenant.HostController+`, conditions: [{reason: Old}]}, {conditions: [{reason: Own}]}]}}`))
	hostAt := func(generation string) *tenant.Route {
		return new(tenant.RouteOf(fixture.Parse[gatewayv1.HTTPRoute](t, "{metadata: {generation: "+generation+"}, "+
			"status: {parents: [{parentRef: "+offered+", conditions: [{reason: Accepted, observedGeneration: 7}]}]}}")))
	}
	for name, c := range map[string]struct {
		host    *tenant.Route
		refusal error
		want    string
	}{
		"no copy":                  {nil, nil, "Own/0"},
		"a refusal":                {nil, errors.New("why"), "Own/0 Refused/3"},
		"an answer":                {hostAt("7"), nil, "Own/0 Accepted/3"},
		"an answer to an old spec": {hostAt("8"), nil, "Own/0 Accepted/2"},
	} {
		var got []string
		for _, entry := range tenantParents(routed, source, c.host, c.refusal, metav1.Time{}) {
			got = append(got, fmt.Sprint(entry.Conditions[0].Reason, "/", entry.Conditions[0].ObservedGeneration))
		}
		fixture.Same(t, name, strings.Join(got, " "), c.want)
	}
}
