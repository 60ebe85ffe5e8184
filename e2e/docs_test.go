package e2e

import (
	"strings"
	"testing"

	"nestling.example/nestling/test/manual"
)

// example returns a manifest from the docs, for this tenant and with the given pairs of replacements.
func (n *nested) example(t testing.TB, page string, index int, replacements ...string) string {
	t.Helper()
	replacer := strings.NewReplacer(append(replacements, "{name: dev}", "{name: "+n.name+"}")...)
	return replacer.Replace(manual.Examples(t, page, "yaml")[index])
}
