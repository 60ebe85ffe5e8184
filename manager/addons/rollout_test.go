package addons

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/report"
)

func TestOneTeamCannotHoldUpARollout(t *testing.T) {
	now := time.Now()
	started := func(name, state string, ago time.Duration) addonsv1.ClusterState {
		return addonsv1.ClusterState{Name: name, State: state, Revision: "new", StartTime: metav1.NewTime(now.Add(-ago))}
	}
	failed := func(name string) addonsv1.ClusterState { return started(name, "Unhealthy", 0) }
	behind := addonsv1.ClusterState{Name: "b/1", State: addonsv1.ReadyState, Revision: "old"}
	type states = []addonsv1.ClusterState
	for name, c := range map[string]struct {
		states      states
		asks, gives string
	}{
		"three at a time":            {nil, "a b c d", "go go go WaitingForTurn"},
		"a team alone has all turns": {nil, "a a a a", "go go go WaitingForTurn"},
		"and one while others wait":  {states{behind}, "a a b", "go WaitingForTurn go"},
		"a turn lasts":               {states{started("a/1", addonsv1.ProgressingState, time.Minute)}, "b c d", "go go WaitingForTurn"},
		"until the deadline":         {states{started("a/1", addonsv1.ProgressingState, time.Hour)}, "b c d", "go go go"},
		"one team stops only itself": {states{failed("a/1"), failed("a/2")}, "a b", "RolloutStopped go"},
		"two teams stop all":         {states{failed("a/1"), failed("b/1")}, "c", "RolloutStopped"},
		"sleep is no failure":        {states{failed("a/1"), started("b/1", "Asleep", time.Hour)}, "c", "go"},
	} {
		r := newRollout(addonsv1.Baseline{}, "new", c.states, now)
		var answers []string
		for namespace := range strings.FieldsSeq(c.asks) {
			answer := "go"
			if err := r.admit(namespace); err != nil {
				answer, _ = report.Explain(err)
			}
			answers = append(answers, answer)
		}
		if got := strings.Join(answers, " "); got != c.gives {
			t.Errorf("%s: got %q, want %q", name, got, c.gives)
		}
	}
}
