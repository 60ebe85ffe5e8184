package published

import "testing"

func TestATenantLeavesItsVersionOnlyOnceTheManagerKnowsOfIt(t *testing.T) {
	for name, c := range map[string]struct {
		has, known, offered string
		want                bool
	}{
		"as offered":                       {"v1", "v1", "v1", false},
		"restored, and offered the latest": {"v1", "v2", "v2", true},
		"offered its own again":            {"v1", "v2", "v1", false},
		"moved on purpose":                 {"v1", "v1", "v2", false},
		"the manager has kept no versions": {"v1", "", "v2", true},
	} {
		if got := awaitsManager(c.has, c.known, c.offered); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
