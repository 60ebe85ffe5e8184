package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var codeBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// Examples returns the code blocks of one language in a page of the docs.
func Examples(t testing.TB, page, language string) (blocks []string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(moduleDir(t), "docs", page))
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range codeBlock.FindAllStringSubmatch(string(content), -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

// Example returns one manifest from a page, with the given pairs of replacements.
func Example(t testing.TB, page string, index int, replacements ...string) string {
	t.Helper()
	return strings.NewReplacer(replacements...).Replace(Examples(t, page, "yaml")[index])
}

// moduleDir looks upwards from the test's own folder, in which it runs.
func moduleDir(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test runs outside the module:", err)
	return ""
}
