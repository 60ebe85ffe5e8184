package policy

import (
	"encoding/json"
	"testing"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
)

func TestAnUpgradeLeavesAClusterUnderItsPolicy(t *testing.T) {
	var (
		older    = madeAt(t, 1, "default", "{limits: {quota: {pods: 5}}}")
		edited   = madeAt(t, 1, "default", "{limits: {quota: {pods: 6}}}")
		team     = madeAt(t, 2, "a-team", "{limits: {quota: {pods: 50}}}")
		emptied  = madeAt(t, 2, "a-team", "{}")
		builtin  = madeAt(t, 2, "builtin", "{priority: 1}")
		higher   = madeAt(t, 3, "higher", "{priority: 2, limits: {quota: {pods: 7}}}")
		enforces = madeAt(t, 3, "enforces", "{priority: 2, enforce: {networkWait: Always}}")
	)
	for name, c := range map[string]struct {
		atUpgrade, later    policies
		had, want, inTheEnd string
	}{
		"a tie":                      {policies{older, team}, policies{edited, team, enforces}, "a-team", "a-team", "a-team"},
		"a tie, then a higher one":   {policies{older, team}, policies{older, team, higher}, "a-team", "a-team", "higher"},
		"a tie, then it is deleted":  {policies{older, team}, policies{older}, "a-team", "a-team", "default"},
		"a tie, then it is emptied":  {policies{older, team}, policies{older, emptied}, "a-team", "a-team", "default"},
		"no limits":                  {policies{older, builtin}, policies{older, builtin, enforces}, "builtin", "builtin", "builtin"},
		"no limits, then an edit":    {policies{older, builtin}, policies{edited, builtin}, "builtin", "builtin", "default"},
		"no limits, then new ones":   {policies{older, builtin}, policies{older, team, builtin}, "builtin", "builtin", "default"},
		"a new cluster":              {policies{older, team}, policies{older, team}, "", "default", "default"},
		"a status that cannot be so": {policies{older, team, higher}, policies{older, team}, "a-team", "higher", "default"},
	} {
		last := markIncumbent(c.atUpgrade, []infrav1.NestedCluster{{Status: infrav1.NestedClusterStatus{PolicyName: c.had}}})
		for pass, want := range []string{c.want, c.want, c.inTheEnd, c.inTheEnd} {
			p := combine([]policies{c.atUpgrade, c.later}[pass/2], last)
			last = nil
			if err := json.Unmarshal([]byte(p.record()), &last); err != nil || p.Name != want {
				t.Errorf("%s, pass %d: got %q and %v, want %q", name, pass, p.Name, err, want)
			}
		}
	}
}
