package output

import (
	"strings"
	"testing"
)

func TestATableHasNoEmptyCellAndNoControlCharacter(t *testing.T) {
	var out strings.Builder
	if err := Table(&out, [][]string{{"NAME", "MESSAGE", "AGE"}, {"dev", "", "5m"}, {"prod", "\x1b[2J", "1d"}}); err != nil {
		t.Fatal(err)
	}
	if want := "NAME   MESSAGE   AGE\ndev    <none>    5m\nprod   ^[[2J     1d\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestAShellWordIsQuotedUnlessItIsPlain(t *testing.T) {
	for text, want := range map[string]string{
		"/tmp/a-b/kubeconfig": "/tmp/a-b/kubeconfig", "": "''", "a b": "'a b'", "$HOME": "'$HOME'", "it's": `'it'\''s'`,
	} {
		if got := ShellWord(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
