package published

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func storeWith(t *testing.T, spec string) object {
	t.Helper()
	return fixture.Parse[unstructured.Unstructured](t,
		"{apiVersion: a.test/v1, kind: Store, metadata: {name: s, uid: one}, spec: {"+spec+"}}")
}

func TestAChangeOfAShareOrOfASourceOverwritesOnlyWhatTheTenantSets(t *testing.T) {
	const (
		size, free = "size: {open: true}, ", "{open: true}"
		keyed      = "l: {keys: [k], children: {'[]': {children: {k: {open: true}, v: {open: true}}}}}"
		part       = "a: {children: {b: {open: true}}}"
		keyless    = "l: {children: {'[]': {children: {k: {open: true}}}}}"
	)
	for name, c := range map[string]struct{ was, first, onHost, now, second, want string }{
		"a withdrawn field":        {"a: " + free, "a: 1", "", size, "a: 1, size: 2", "a: 1, size: 2"},
		"the tenant removes it":    {"a: " + free, "a: 1", "", size, "size: 2", "a: 1, size: 2"},
		"the tenant changes it":    {"a: " + free, "a: 1", "", size, "a: 2", "refused: spec.a"},
		"the host has changed it":  {"a: " + free, "a: 1", "a: 3", size, "a: 1, size: 2", "a: 3, size: 2"},
		"the host has removed it":  {size + "a: " + free, "a: 1", "size: 1", size, "a: 1, size: 2", "size: 2"},
		"it was never written":     {size, "", "a: 1", size, "a: 1", "refused: spec.a"},
		"it is no longer fixed":    {"a: {fixed: 1}", "", "", size, "size: 2", "a: 1, size: 2"},
		"a part of it stays":       {"a: " + free, "a: {b: 1, c: 1}", "", part, "a: {b: 2}", "a: {b: 2, c: 1}"},
		"a published one goes":     {size, "size: 1", "", size, "", ""},
		"the operator's, now free": {size, "size: 1", "size: 1, a: 1", size + "a: " + free, "size: 2", "a: 1, size: 2"},
		"the operator's, inside":   {"a: " + free, "a: {b: 1}", "a: {b: 1, c: 1}", "a: " + free, "a: {d: 1}", "a: {c: 1, d: 1}"},

		"an item with a key":      {"l: " + free, "l: [{k: 1, w: 1}]", "", keyed, "l: [{}, {k: 1, v: 2}]", "l: [{}, {k: 1, v: 2, w: 1}]"},
		"another key":             {"l: " + free, "l: [{k: 1, w: 1}]", "", keyed, "l: [{k: 2, w: 1}]", "refused: spec.l[0].w"},
		"an item without":         {"l: " + free, "l: [{k: 1, w: 1}]", "", keyless, "l: [{k: 2}, {k: 1}]", "l: [{k: 2}, {k: 1, w: 1}]"},
		"two that look the same":  {"l: " + free, "l: [{w: 1}, {w: 2}]", "", keyless, "l: [{}, {}, {k: 1}]", "l: [{w: 1}, {w: 2}, {k: 1}]"},
		"such an item is removed": {"l: " + free, "l: [{k: 1, w: 1}, {k: 2}]", "", keyless, "l: [{k: 2}]", "l: [{k: 2}]"},
		"such an item is changed": {"l: " + free, "l: [{k: 1, w: 1}]", "", keyless, "l: [{k: 2}]", "refused: spec.l[0]"},
	} {
		rules := func(fields string) tenant.Resource {
			return *fixture.Parse[tenant.Resource](t, "spec: {children: {"+fields+"}}")
		}
		host, _, err := hostCopy(fixture.Tenant(), rules(c.was), storeWith(t, c.first), nil)
		if err != nil {
			t.Fatal(name, err)
		}
		if c.onHost != "" {
			host.Object["spec"] = storeWith(t, c.onHost).Object["spec"]
		}
		got, _, err := hostCopy(fixture.Tenant(), rules(c.now), storeWith(t, c.second), host)
		if field, isRefused := strings.CutPrefix(c.want, "refused: "); isRefused || err != nil {
			fixture.Same(t, name, strings.Fields(fmt.Sprint(err))[0], field)
			continue
		}
		fixture.Same(t, name, got.Object["spec"], storeWith(t, c.want).Object["spec"])
		if again, _, _ := hostCopy(fixture.Tenant(), rules(c.now), storeWith(t, c.second), got); again != got {
			t.Errorf("%s: a second pass writes again", name)
		}
	}
}

func TestAWithdrawnFieldGoesOnNamingItsSecret(t *testing.T) {
	was := tenant.Resource{Spec: &tenant.Field{Children: map[string]*tenant.Field{"login": {Holds: tenant.SecretToHost}}}}
	host, secrets, _ := hostCopy(fixture.Tenant(), was, storeWith(t, "login: anna"), nil)
	got, _, err := hostCopy(fixture.Tenant(), tenant.Resource{Spec: &tenant.Field{}}, storeWith(t, "login: anna"), host)
	if err != nil {
		t.Fatal(err)
	}
	spec, _ := json.Marshal(got.Object["spec"])
	fixture.Same(t, "the spec", string(spec), `{"login":"`+secrets[0].hostName+`"}`)
}

func TestWhatProtectsAPublishedObjectIsRefusedAndNotDropped(t *testing.T) {
	for metadata, want := range map[string][2]bool{ // Whether it is refused, and whether its deletion is.
		"annotations: {services.k8s.aws/deletion-policy: retain}":       {true, true},
		"annotations: {cnrm.cloud.google.com/deletion-policy: abandon}": {true, true},
		"labels: {deletion-protection: enabled}":                        {true, true},
		"annotations: {crossplane.io/paused: 'true'}":                   {true, false},
		"annotations: {db.test/allow-list: 10.0.0.0/8}":                 {true, false},
		"annotations: {services.k8s.aws/deletion-policy: delete}":       {},
		"annotations: {crossplane.io/paused: 'false'}":                  {},
		"annotations: {helm.sh/hook-delete-policy: hook-succeeded}":     {},
		"annotations: {kapp.k14s.io/delete-strategy: orphan}":           {},
		"annotations: {team.test/author: anna}":                         {},
		"labels: {backup-retention: short}":                             {},
	} {
		source := fixture.Parse[metav1.ObjectMeta](t, metadata)
		fixture.Same(t, metadata, [2]bool{checkMetadata(source) != nil, checkDeletion(source) != nil}, want)
	}
}
