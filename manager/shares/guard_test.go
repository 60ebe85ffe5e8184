package shares

import (
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
	"nestling.example/nestling/test/admission"
)

func stores(t *testing.T, share string) Resource {
	t.Helper()
	content, err := os.ReadFile("../../test/testdata/stores.yaml")
	if err != nil {
		t.Fatal(err)
	}
	crd := parse[apiextensionsv1.CustomResourceDefinition](t, "%s", content)
	published, problems := Publish(field.NewPath("spec"), *parse[infrav1.SharedResource](t, "{%s}", share), crd)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return published
}

func store(t *testing.T, fields string) *unstructured.Unstructured {
	t.Helper()
	return parse[unstructured.Unstructured](t, "{apiVersion: a.test/v1, kind: Store, %s}", fields)
}

// creation is an agent's request in a namespace that has these offers.
func creation(object *unstructured.Unstructured, offers string) admission.Request {
	limits := map[string]string{
		tenant.LimitAnnotation(ResourcesLimit): offers, tenant.LimitAnnotation("hostnames"): tenant.Allowed{"*.apps.test"}.Regexp(),
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "dev--shop", Annotations: limits}}
	return admission.Request{User: admission.Agent, Namespace: namespace, Object: object}
}

// expectRefusal wants exactly one refusal that starts with this text, or none for an empty text.
func expectRefusal(t *testing.T, what string, policy admission.Policy, request admission.Request, want string) {
	t.Helper()
	got, err := policy.Refusals(request)
	if err != nil || len(got) != min(len(want), 1) || !strings.HasPrefix(strings.Join(got, ""), want) {
		t.Errorf("%s: got %q and %v, want %q", what, got, err, want)
	}
}

func TestTheHostHoldsAnAgentToThePublishedFields(t *testing.T) {
	const secret = tenant.ResourceSecretPrefix + "abc.def"
	type write struct{ old, spec, refusal string }
	for share, writes := range map[string][]write{
		"fields: [spec.size, spec.labels, spec.login.key]": {
			{"", "size: 1, labels: {a: b}, login: {key: a}", ""},
			{"", "host: a", "spec has a field"},
			{"", "login: {name: a}", "spec.login has a field"},
			{"", "tier: small, tuning: {cache: 64}, disk: {class: plain}", ""},
			{"", "tier: large", "spec has a field"},
			{"", "tuning: {cache: 64, trace: true}", "spec has a field"},
			{"host: a, login: {name: a}", "host: a, size: 2, login: {name: a, key: b}", ""},
			{"host: a", "host: b", "spec has a field"},
			{"size: 1", "login: {name: a}", "spec.login has a field"},
		},
		"fields: [spec.disk.size]": {
			{"", "disk: {class: plain}", ""},
			{"", "disk: {class: fast}", "spec.disk has a field"},
			{"", "disk: {class: plain, size: 1}", "spec.disk has a field"},
		},
		"fields: ['spec.users[].name', 'spec.users[].role', 'spec.routes[].host']": {
			{"", "users: [{name: a, role: b}], routes: [{host: a, weight: 10}]", ""},
			{"", "users: [{name: a}, {name: b, admin: true}]", "spec.users[] has a field"},
			{"users: [{name: a, admin: true}]", "users: [{name: b}, {name: a, role: c, admin: true}]", ""},
			{"users: [{name: a, admin: true}]", "users: [{name: b, admin: true}]", "spec.users[] has a field"},
			{"routes: [{host: a, raw: x}]", "routes: [{host: b}, {host: a, raw: x}]", ""},
			{"routes: [{host: a, raw: x}]", "routes: [{host: b, raw: x}]", "spec.routes[] has a field"},
		},
		"fields: [spec.routes], hostnames: [spec.host, 'spec.routes[].host']": {
			{"", "host: web.apps.test, routes: [{host: '*.apps.test', raw: x}, {}]", ""},
			{"", "host: web.other.test", "spec.host must be a name"},
			{"", "host: 'other.test,web.apps.test'", "spec.host must be a name"},
			{"", "routes: [{host: web.apps.test}, {host: other.test}]", "spec.routes[].host must be a name"},
		},
		"secrets: [{field: spec.login.name}, {field: spec.outputName, direction: ToTenant}]": {
			{"", "login: {name: " + secret + ", namespace: dev--shop}, outputName: " + secret, ""},
			{"", "login: {name: registry}", "spec.login.name must name"},
			{"", "outputName: nestling-for-abc", "spec.outputName must name"},
			{"", "outputName: other/" + secret, "spec.outputName must name"},
			{"", "login: {name: " + secret + ", namespace: kube-system}", "spec.login.namespace must be the object's own"},
		},
		`fields: [spec.login], fixedSpec: {login: {key: 'a"\b'}}`: {
			{"", `login: {key: 'a"\b', name: a}`, ""},
			{"", "login: {key: a}", "spec.login.key must have the value"},
			{"", "login: {}", "spec.login.key must have the value"},
			{"", "", "spec.login.key must have the value"},
		},
		"fixedSpec: {size: 3, labels: {a: b}, routes: [{raw: x}]}": {
			{"", "size: 3, labels: {a: b}, routes: [{raw: x, weight: 10}]", ""},
			{"", "size: 3, labels: {a: b, c: d}, routes: [{raw: x, weight: 10}]", "spec.labels must have the value"},
			{"", "size: 3, labels: {a: b}, routes: [{raw: x, weight: 11}]", "spec.routes must have the value"},
		},
	} {
		offered := stores(t, share)
		policy := admission.Compile(t, Guard([]Resource{offered}))
		for _, w := range writes {
			request := creation(store(t, "spec: {"+w.spec+"}"), offered.ID())
			if w.old != "" {
				request.Old = store(t, "spec: {"+w.old+"}")
			}
			expectRefusal(t, share+": from "+w.old+" to "+w.spec, policy, request, w.refusal)
		}
	}
}

func TestAnAgentMayWriteOnlyWhatIsOfferedToItsOwnTenant(t *testing.T) {
	const unknown = "no NestedShare offers"
	narrow, wide := stores(t, "fields: [spec.size]"), stores(t, "fields: [spec.size, spec.host]")
	policy, withHost := admission.Compile(t, Guard([]Resource{narrow, wide})), store(t, "spec: {host: a}")
	otherVersion, otherKind, byAdmin := withHost.DeepCopy(), withHost.DeepCopy(), creation(withHost, "")
	otherVersion.SetAPIVersion("a.test/v2")
	otherKind.SetKind("Vault")
	byAdmin.User = "admin"
	for name, c := range map[string]struct {
		request admission.Request
		refusal string
	}{
		"its own offer":            {creation(withHost, "other "+wide.ID()), ""},
		"another tenant's field":   {creation(withHost, narrow.ID()), "spec has a field"},
		"no offer":                 {creation(withHost, ""), unknown},
		"an offer that is unknown": {creation(withHost, "other"), unknown},
		"another version":          {creation(otherVersion, wide.ID()), unknown},
		"another kind":             {creation(otherKind, wide.ID()), unknown},
		"a field beside the spec":  {creation(store(t, "data: {}"), wide.ID()), "the object has a field"},
		"not an agent":             {byAdmin, ""},
	} {
		expectRefusal(t, name, policy, c.request, c.refusal)
	}
	expectRefusal(t, "no share is left", admission.Compile(t, Guard(nil)), creation(withHost, wide.ID()), unknown)
}
