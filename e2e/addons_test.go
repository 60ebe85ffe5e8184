package e2e

import (
	"fmt"
	"testing"
)

// setFile makes a ConfigMap or Secret hold one file. A Secret is shareable.
func (c *cluster) setFile(t testing.TB, kind, name, key, content string) {
	t.Helper()
	data := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
	c.apply(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": %q, `+
		`"metadata": {"name": %q, "labels": {"addons.cluster.x-k8s.io/shareable": "true"}}, %q: {%q: %q}}`,
		kind, name, data, key, inline.Replace(content)))
}

func addon(name, spec string) string {
	return "apiVersion: addons.cluster.x-k8s.io/v1beta1\nkind: NestedAddon\nmetadata: {name: " + name + "}\nspec: {" + spec + "}"
}
