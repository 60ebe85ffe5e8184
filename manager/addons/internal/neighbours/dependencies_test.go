package neighbours

import (
	"strings"
	"testing"
)

func TestOnlyTheAddonsInACycleAreToldOfIt(t *testing.T) {
	needs := map[string][]string{
		"a": {"leaf", "b"}, "b": {"c"}, "c": {"leaf", "a"}, "outside": {"a"}, "self": {"self"}, "diamond": {"leaf", "outside"},
	}
	for start, want := range map[string]string{
		"a": "a b c a", "c": "c a b c", "self": "self self", "outside": "", "diamond": "", "leaf": "",
	} {
		if got := strings.Join(cycleThrough(start, needs), " "); got != want {
			t.Errorf("%s: got %q, want %q", start, got, want)
		}
	}
}
