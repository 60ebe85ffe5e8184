package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

var codeBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// examples returns the code blocks of one language in a page of the docs.
func examples(t testing.TB, page, language string) (blocks []string) {
	t.Helper()
	for _, match := range codeBlock.FindAllStringSubmatch(string(must(os.ReadFile("../docs/"+page))(t)), -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

// example returns a manifest from the docs, for this tenant and with the given pairs of replacements.
func (n *nested) example(t testing.TB, page string, index int, replacements ...string) string {
	t.Helper()
	return strings.NewReplacer(append(replacements, "{name: dev}", "{name: "+n.name+"}")...).Replace(examples(t, page, "yaml")[index])
}
