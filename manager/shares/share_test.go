package shares

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	gatewayv1beta1 "sigs.k8s.io/gateway-api/apis/v1beta1"
	"sigs.k8s.io/yaml"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
)

func parse[T any](t *testing.T, format string, args ...any) *T {
	t.Helper()
	var parsed T
	if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", "")), &parsed); err != nil {
		t.Fatal(err)
	}
	return &parsed
}

func TestAPausedTenantLosesOnlyWhatIsWithdrawnAndGainsNothing(t *testing.T) {
	const a, b = "a: {open: true}", "b: {open: true}"
	kind := func(version, fields string) []tenant.Resource {
		return []tenant.Resource{*parse[tenant.Resource](t, "{plural: stores, version: %s, spec: {children: {%s}}}", version, fields)}
	}
	for name, c := range map[string]struct{ was, now, want string }{
		"a further field":      {a, a + ", " + b, a},
		"a withdrawn one":      {a + ", " + b, b, b},
		"all are other ones":   {a, b, ""},
		"a part is withdrawn":  {a, "a: {children: {" + b + "}}", "a: {children: {" + b + "}}"},
		"a part becomes whole": {"a: {children: {" + b + "}}", a, "a: {children: {" + b + "}}"},
		"a new fixed value":    {"", "b: {children: {c: {fixed: 2}, " + b + "}}", "b: {children: {c: {fixed: 2}}}"},
		"now fixed":            {a, "a: {fixed: 1}", "a: {fixed: 1}"},
		"no longer fixed":      {"a: {fixed: 1}", a, "a: {fixed: 1}"},
		"now a host name":      {a, "a: {holds: Hostname}", "a: {holds: Hostname}"},
		"no longer one":        {"a: {holds: Hostname}", a, "a: {holds: Hostname}"},
		"nothing of a list":    {"l: {children: {'[]': {children: {" + a + "}}}}", "l: {children: {'[]': {children: {" + b + "}}}}", ""},
	} {
		narrowed := Narrow(kind("v1", c.was), kind("v1", c.now))
		want, _ := json.Marshal(kind("v1", c.want))
		for _, result := range [][]tenant.Resource{narrowed, Narrow(narrowed, kind("v1", c.now))} {
			if got, _ := json.Marshal(result); string(got) != string(want) {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
	if got := len(Narrow(nil, kind("v1", a))) + len(Narrow(kind("v1", a), nil)) + len(Narrow(kind("v1", a), kind("v2", a))); got > 0 {
		t.Errorf("%d of a new kind, a withdrawn one and another version are there", got)
	}
}

func TestATenantStaysOnItsVersionWhileTheHostServesIt(t *testing.T) {
	const version = "{name: %s, served: %t, storage: %t, " +
		"schema: {openAPIV3Schema: {properties: {spec: {properties: {%s: {type: string}}}}}}}"
	crd := parse[apiextensionsv1.CustomResourceDefinition](t, `{status: {conditions: [{type: Established, status: 'True'}]},
		spec: {group: a.test, scope: Namespaced, versions: [%s, %s, %s]}}`, fmt.Sprintf(version, "v0", false, false, "old"),
		fmt.Sprintf(version, "v1", true, false, "old"), fmt.Sprintf(version, "v2", true, true, "new"))
	for _, c := range []struct {
		has, share string
		stays      bool
	}{
		{"v1", "fields: [spec.old]", true},
		{"v1", "fields: [spec.old, spec.new]", true},
		{"v1", "version: v1", true},
		{"v1", "version: v2", false},
		{"v1", "fixedSpec: {new: small}", false},
		{"v0", "fields: [spec.old]", false},
		{"", "fields: [spec.new]", false},
	} {
		published, stays := publishAs(c.has, *parse[infrav1.SharedResource](t, "%s", c.share), crd)
		if stays != c.stays || stays && (published.Version != c.has || published.Spec.Child("new") != nil) {
			t.Errorf("%+v: got %v with %+v", c, stays, published.Resource)
		}
	}
}

func TestASecretIsNotSharedByAnEmptySelector(t *testing.T) {
	for spec, want := range map[string]bool{
		"namespaceSelector: {}, secrets: [{name: a}]":                                               true,
		"namespaceSelector: {matchLabels: {}}, secrets: [{name: a, usage: ImagePull}]":              true,
		"namespaceSelector: {}, configMaps: [{name: a}]":                                            false,
		"namespaceSelector: {matchLabels: {a: b}}, secrets: [{name: a}]":                            false,
		"namespaceSelector: {matchExpressions: [{key: a, operator: Exists}]}, secrets: [{name: a}]": false,
	} {
		if got := sharesSecretsWithAll(*parse[infrav1.NestedShareSpec](t, "{%s}", spec)); got != want {
			t.Errorf("%s: got %v", spec, got)
		}
	}
}

func TestABackendInAnotherNamespaceIsOpenedOnlyWithAGrant(t *testing.T) {
	const fromShop, toAll = "kind: HTTPRoute, namespace: shop", "kind: Service"
	for name, c := range map[string]struct {
		routeIn, backend, from, to string
		want                       bool
	}{
		"in its own namespace":      {"api", "", "", "", true},
		"that one's goes elsewhere": {"api", "namespace: other", fromShop, toAll, false},
		"another's own Service":     {"shop", "", fromShop, toAll, false},
		"no grant":                  {"shop", "namespace: api", "", "", false},
		"a grant for all":           {"shop", "namespace: api", fromShop, toAll, true},
		"a grant for this one":      {"shop", "namespace: api", fromShop, toAll + ", name: web", true},
		"a grant for another":       {"shop", "namespace: api", fromShop, toAll + ", name: db", false},
		"to another namespace":      {"blog", "namespace: api", fromShop, toAll, false},
		"to another kind of route":  {"shop", "namespace: api", "kind: TLSRoute, namespace: shop", toAll, false},
		"a grant for Secrets":       {"shop", "namespace: api", fromShop, "kind: Secret", false},
	} {
		route := parse[gatewayv1.HTTPRoute](t, "metadata: {namespace: %s}", c.routeIn)
		backend := parse[gatewayv1.BackendObjectReference](t, "{name: web, %s}", c.backend)
		grant := parse[gatewayv1beta1.ReferenceGrant](t, "spec: {from: [{group: %s, %s}], to: [{%s}]}", gatewayv1.GroupName, c.from, c.to)
		if got := leadsTo("api", tenant.RouteOf(route), backend, []gatewayv1beta1.ReferenceGrant{*grant}); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
