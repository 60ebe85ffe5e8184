package policy

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"nestling.example/nestling/internal/owned"
)

// pickedInTurn returns a namespace's policy once each set of policies has picked it in turn, and has been recorded.
func pickedInTurn(t *testing.T, last policies, steps ...policies) (p Policy) {
	t.Helper()
	for _, current := range steps {
		p, last = combine(current, last), nil
		if err := json.Unmarshal([]byte(p.record()), &last); err != nil || combine(current, last).record() != p.record() {
			t.Errorf("its own record changes the result %s: %v", p.record(), err)
		}
	}
	return p
}

func TestWhatAPolicyEnforcedOutlastsItUntilANewOnePicksTheNamespace(t *testing.T) {
	var (
		all     = madeAt(t, 1, "all", "{priority: -1, limits: {quota: {pods: 9}}}")
		team    = madeAt(t, 2, "team", "{limits: {quota: {pods: 5}}}")
		safe    = madeAt(t, 3, "safe", "{enforce: {workloads: {runtimeClassName: safe}, addons: [{namespace: a, name: b}]}}")
		emptied = madeAt(t, 3, "safe", "{enforce: {addons: []}}")
		gold    = madeAt(t, 4, "gold", "{limits: {quota: {pods: 7}}, enforce: {workloads: {runtimeClassName: gold}}}")
		fast    = madeAt(t, 5, "fast", "{enforce: {workloads: {runtimeClassName: fast}}}")
		trusted = madeAt(t, 6, "trusted", "{enforce: {networkIsolation: Optional}}")
		hasty   = madeAt(t, 6, "hasty", "{enforce: {networkWait: Never}}")
		strict  = madeAt(t, 6, "strict", "{priority: 1, enforce: {networkIsolation: Required}}")
	)
	const (
		ofSafe, ofGold = `what NestedPolicy "safe" enforced`, `what NestedPolicy "gold" enforced`
		ofStrict       = `what NestedPolicy "strict" enforced`
		limitsOfAll    = `the limits of NestedPolicy "all"`
	)
	for name, c := range map[string]struct {
		steps []policies
		// want has the name, the pods, the runtime class, the number of baselines and the isolation.
		want, keeps string
	}{
		"beside one with limits":      {[]policies{{all, safe}, {all}}, "all 9 safe 1 ", ofSafe},
		"beside one that enforces":    {[]policies{{safe, fast}, {fast}}, "fast 500 safe 1 ", ofSafe},
		"it had the limits too":       {[]policies{{all, gold}, {all}}, "all 9 gold 0 ", ofGold},
		"its limits do not come back": {[]policies{{all, gold}, {all}, {}}, "all 9 gold 0 ", limitsOfAll + " and " + ofGold},
		"it enforced nothing":         {[]policies{{all, team}, {all}}, "all 9  0 ", ""},
		"another goes later":          {[]policies{{all, team, safe}, {all, team}, {all}}, "all 9 safe 1 ", ofSafe},
		"another comes back":          {[]policies{{all, team, safe}, {all}, {all, team}}, "team 5 safe 1 ", ofSafe},
		"it comes back":               {[]policies{{all, safe}, {all}, {all, safe}}, "all 9 safe 1 ", ""},
		"it comes back empty":         {[]policies{{all, safe}, {all}, {all, emptied}}, "all 9  0 ", ""},
		"it is emptied first":         {[]policies{{all, safe}, {all, emptied}, {all}}, "all 9  0 ", ""},
		"a move to another tier":      {[]policies{{all, safe}, {all, gold}}, "gold 7 gold 0 ", ""},
		"a move in two steps":         {[]policies{{all, safe}, {all}, {all, fast}}, "all 9 fast 0 ", ""},
		"to a tier without limits":    {[]policies{{gold}, {fast}}, "gold 7 fast 0 ", `the limits of NestedPolicy "gold"`},
		"isolation was optional":      {[]policies{{all, trusted}, {all}}, "all 9  0 ", ""},
		"pods did not wait":           {[]policies{{all, hasty}, {all}}, "all 9  0 ", ""},
		"isolation was required":      {[]policies{{strict, trusted}, {trusted}}, "trusted 500  0 Required", ofStrict},
	} {
		p := pickedInTurn(t, nil, c.steps...)
		e := p.Enforce
		got := fmt.Sprintf("%s %s %s %d %s", p.Name, p.Quota.Pods(), e.Workloads.RuntimeClassName, len(e.Addons), e.NetworkIsolation)
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		why := p.WhyKept(&owned.Host{}, "team")
		if (why == nil) != (c.keeps == "") || why != nil && !strings.Contains(why.Error(), "keeps "+c.keeps+" until") {
			t.Errorf("%s: got %v, want it to keep %q", name, why, c.keeps)
		}
	}

	incumbent := *gold.DeepCopy()
	incumbent.Annotations = map[string]string{incumbentAnnotation: "true"}
	p := pickedInTurn(t, policies{incumbent, all}, policies{all}, policies{})
	if p.Name != "all" || p.Enforce.Workloads.RuntimeClassName != "gold" {
		t.Errorf("after the incumbent has gone: got %s with %+v", p, p.Enforce)
	}
}
