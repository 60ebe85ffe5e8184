package published

import (
	"testing"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func TestOnlyAWithdrawnHostNameIsTakenFromAPublishedCopy(t *testing.T) {
	rules := *fixture.Parse[tenant.Resource](t, `{spec: {children: {note: {open: true}, host: {holds: Hostname},
		hosts: {children: {'[]': {holds: Hostname}}}, sites: {children: {'[]': {open: true, children: {host: {holds: Hostname}}}}}}}}`)
	before, after := fixture.Tenant(), fixture.Tenant()
	before.Limits.Hostnames = tenant.Allowed{"*.old", "*.new"}
	after.Limits.Hostnames, after.Limits.TakenHostnames = tenant.Allowed{"*.new"}, []string{"api.new"}
	const unchanged = "unchanged"
	for name, c := range map[string]struct{ first, onHost, second, want string }{
		"a field":                {"host: a.old, note: a.old", "", "host: a.old, note: a.old", "note: a.old"},
		"a list":                 {"hosts: [a.old, b.new]", "", "hosts: [a.old, b.new]", "hosts: [b.new]"},
		"an item's field":        {"sites: [{host: a.old, size: 1}]", "", "sites: [{host: a.old, size: 1}]", "sites: [{size: 1}]"},
		"a taken name":           {"hosts: [api.new, b.new]", "", "hosts: [api.new, b.new]", "hosts: [b.new]"},
		"the source has changed": {"host: a.old, note: a", "", "host: b.old, note: b", "note: a"},
		"the operator's values":  {"host: a.old", "host: a.old, hosts: [its.own], image: x", "host: a.old", "hosts: [its.own], image: x"},
		"a refused new name":     {"host: a.new", "", "host: a.old", unchanged},
	} {
		host, _, err := hostCopy(before, rules, storeWith(t, c.first), nil)
		if err != nil {
			t.Fatal(name, err)
		}
		if c.onHost != "" {
			host.Object["spec"] = storeWith(t, c.onHost).Object["spec"]
		}
		narrowed := withoutWithdrawnNames(after, rules, storeWith(t, c.second), host)
		if narrowed == nil {
			fixture.Same(t, name, unchanged, c.want)
			continue
		}
		fixture.Same(t, name, narrowed.Object["spec"], storeWith(t, c.want).Object["spec"])
		fixture.Same(t, name+", a second time", withoutWithdrawnNames(after, rules, storeWith(t, c.second), narrowed) == nil, true)
		again, _, _ := hostCopy(before, rules, storeWith(t, c.first), narrowed)
		fixture.Same(t, name+", allowed again", again.GetAnnotations()[writtenAnnotation], host.GetAnnotations()[writtenAnnotation])
	}
}
