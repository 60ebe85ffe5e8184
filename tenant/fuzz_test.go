package tenant

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"nestling.example/nestling/test/seeded"
)

func FuzzNames(f *testing.F) {
	seeded.Corpus(f, "dev-k3x6q2mzt7ab default", "a.b--c kube-system", "x "+strings.Repeat("n", 63))
	f.Fuzz(func(t *testing.T, text string) {
		name, namespace, _ := strings.Cut(text, " ")
		if id, err := ParseID(name); err == nil &&
			(strings.Contains(string(id), separator) || len(validation.IsDNS1123Label(string(id))) > 0) {
			t.Errorf("%q passes for an ID", name)
		}
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return
		}
		id := NewID("team", name)
		if _, err := ParseID(string(id)); err != nil {
			t.Error(err)
		}
		for wanted := range (Ledger{Wanted.Key(namespace): "uid"}).All(Wanted) {
			host := id.HostNamespace(wanted)
			if owner, _, _ := strings.Cut(host, separator); owner != string(id) || len(validation.IsDNS1123Label(host)) > 0 {
				t.Errorf("the namespace %q of %s becomes %q", wanted, id, host)
			}
		}
	})
}
