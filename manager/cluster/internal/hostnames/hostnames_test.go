package hostnames

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
)

func copyBy(id tenant.ID, created int64) metav1.ObjectMeta {
	object := metav1.ObjectMeta{Namespace: id.HostNamespace("default"), CreationTimestamp: metav1.Unix(created, 0)}
	id.Mark(&object, "web", "uid")
	return object
}

func ingress(id tenant.ID, created int64, host string, tls ...string) client.Object {
	return &networkingv1.Ingress{ObjectMeta: copyBy(id, created), Spec: networkingv1.IngressSpec{
		Rules: []networkingv1.IngressRule{{Host: host}}, TLS: []networkingv1.IngressTLS{{Hosts: tls}},
	}}
}

func route(id tenant.ID, created int64, host gatewayv1.Hostname) client.Object {
	return &gatewayv1.HTTPRoute{ObjectMeta: copyBy(id, created), Spec: gatewayv1.HTTPRouteSpec{Hostnames: []gatewayv1.Hostname{host}}}
}

func ofAnOwner(object client.Object) client.Object {
	object.SetNamespace("team")
	return object
}

func TestANameStaysWithTheTenantThatHadItFirst(t *testing.T) {
	type objects = []client.Object
	for name, c := range map[string]struct {
		before  holders
		objects objects
		want    holders
	}{
		"the older object":       {nil, objects{ingress("a", 2, "x"), ingress("b", 1, "x")}, holders{"x": "b"}},
		"a route and an Ingress": {nil, objects{route("a", 1, "x"), ingress("b", 2, "x")}, holders{"x": "a"}},
		"a later route":          {nil, objects{route("a", 3, "x"), ingress("b", 2, "x")}, holders{"x": "b"}},
		"an older one is edited": {holders{"x": "a"}, objects{ingress("a", 2, "x"), ingress("b", 1, "x")}, holders{"x": "a"}},
		"an older API's route":   {nil, objects{ingress("a", 2, "x"), ofAnOwner(route("b", 1, "x"))}, holders{"x": "a"}},
		"an owner's Ingress":     {holders{"x": "b"}, objects{ofAnOwner(ingress("b", 1, "x"))}, holders{}},
		"the holder lets go":     {holders{"x": "a", "y": "a"}, objects{ingress("b", 1, "x")}, holders{"x": "b"}},
		"a certificate's name":   {nil, objects{ingress("a", 1, "x", "y"), ingress("b", 2, "y")}, holders{"x": "a", "y": "a"}},
		"wildcard certificates":  {nil, objects{ingress("a", 1, "x", "*.t"), ingress("b", 2, "y", "*.t")}, holders{"x": "a", "y": "b"}},
	} {
		if got := settle(c.before, c.objects); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestATenantIsRefusedANameUntilItsHolderLetsGo(t *testing.T) {
	held := holders{"asked": "a", "refused": "a", "unasked": "a", "own": "b"}
	objects := []client.Object{ingress("b", 1, "asked"), route("b", 1, "asked"), ingress("b", 1, "own"), ingress("a", 1, "unasked")}
	objects = append(objects, ofAnOwner(route("b", 1, "unasked")))
	if got := held.taken("b", objects, []string{"refused", "freed"}); !slices.Equal(got, []string{"asked", "refused"}) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyATenantsOwnCopyWithARefusedNameIsDeleted(t *testing.T) {
	limits := tenant.Limits{Hostnames: tenant.Allowed{"*.t"}, TakenHostnames: []string{"taken.t"}}
	for name, c := range map[string]struct {
		object client.Object
		want   string
	}{
		"allowed":              {ingress("a", 1, "x.t", "*.t"), ""},
		"withdrawn":            {ingress("a", 1, "x.other"), "no longer allows"},
		"withdrawn, for TLS":   {ingress("a", 1, "x.t", "*.other"), "no longer allows"},
		"withdrawn, of routes": {route("a", 1, "x.other"), "no longer allows"},
		"taken":                {ingress("a", 1, "taken.t"), "another cluster"},
		"another tenant's":     {ingress("b", 1, "x.other"), ""},
		"the API's route":      {ofAnOwner(route("a", 1, "api.other")), ""},
	} {
		if got := whyUnserved("a", limits, c.object); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestANameIsKeptForAnAPIAndForACopyThatIsOnItsWay(t *testing.T) {
	now := time.Unix(100, 0)
	live, ended := reservation{"a", now.Add(time.Second)}, reservation{"a", now}
	for name, c := range map[string]struct {
		copyOf   tenant.ID
		exposed  infrav1.ExposeType
		reserved reservation
		want     tenant.ID
		isNeeded bool
	}{
		"an API on a Gateway":            {exposed: infrav1.ExposeGateway, want: anAPI},
		"an API and a copy":              {exposed: infrav1.ExposeGateway, copyOf: "a", want: anAPI},
		"an API and a reservation":       {exposed: infrav1.ExposeGateway, reserved: live, want: anAPI},
		"an API on a node port":          {exposed: infrav1.ExposeNodePort, copyOf: "a", want: "a"},
		"a copy that is not cached yet":  {reserved: live, want: "a", isNeeded: true},
		"a copy that is cached":          {reserved: live, copyOf: "a", want: "a"},
		"a copy that was never stored":   {reserved: ended},
		"a copy that went past the hook": {reserved: live, copyOf: "b", want: "b"},
	} {
		var nested infrav1.NestedCluster
		nested.Spec.Expose = infrav1.Expose{Type: c.exposed, Hostname: "x"}
		held := holders{"x": c.copyOf}
		needed := held.addReserved([]infrav1.NestedCluster{nested}, map[string]reservation{"x": c.reserved}, now)
		if held["x"] != c.want || (len(needed) > 0) != c.isNeeded {
			t.Errorf("%s: %q holds the name, and %v stays reserved", name, held["x"], needed)
		}
		isRefused := len(held.taken("a", []client.Object{route("a", 1, "x")}, nil)) > 0
		if isRefused != (c.want == anAPI || c.want == "b") {
			t.Errorf("%s: a route is refused: %t", name, isRefused)
		}
	}
}
