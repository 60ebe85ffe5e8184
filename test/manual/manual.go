// Package manual lets tests run the examples in the docs.
package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

var codeBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// Examples returns the code blocks of one language in a page.
func Examples(t testing.TB, page, language string) (blocks []string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(docsDir(t), page))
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

// docsDir is above the test's own folder, in which it runs.
func docsDir(t testing.TB) string {
	t.Helper()
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(filepath.Dir(string(module)), "docs")
}
