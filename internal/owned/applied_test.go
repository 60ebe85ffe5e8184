package owned

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestANewManagerSkipsOnlyWhatIsAsTheLastOneLeftIt(t *testing.T) {
	var last, next Applied
	last.note("a", application{declared: "wanted", resourceVersion: "1", digest: digestOf("a", "wanted", "stored")})
	next.Import(append(last.Export(), "cut"...))
	if again := last.Export(); again != nil {
		t.Errorf("it exports %q although nothing has changed", again)
	}
	for name, c := range map[string]struct {
		uid              types.UID
		declared, stored string
		want             bool
	}{
		"the same":        {"a", "wanted", "stored", true},
		"edited since":    {"a", "wanted", "edited", false},
		"wanted anew":     {"a", "other", "stored", false},
		"made once again": {"b", "wanted", "stored", false},
	} {
		now := application{declared: c.declared, resourceVersion: "2", digest: digestOf(c.uid, c.declared, c.stored)}
		if got := next.isCurrent(c.uid, now); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
