package e2e

import (
	"testing"

	"nestling.example/nestling/test/harness"
)

// example returns a manifest from the docs, for this tenant and with the given pairs of replacements.
func (n *nested) example(t testing.TB, page string, index int, replacements ...string) string {
	t.Helper()
	return harness.Example(t, page, index, append(replacements, "{name: dev}", "{name: "+n.name+"}")...)
}
