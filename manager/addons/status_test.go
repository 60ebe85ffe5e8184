package addons

import (
	"strings"
	"testing"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/report"
)

func TestAnAddonReportsTheProblemThatMattersMost(t *testing.T) {
	for reasons, want := range map[string]string{
		"Ready Ready":                             "",
		"Ready Asleep":                            "",
		"WaitingForTurn Ready":                    "WaitingForTurn",
		"WaitingForTurn Unhealthy ApplyFailed":    "Unhealthy",
		"Unhealthy WaitingForTurn RolloutStopped": "RolloutStopped",
	} {
		var targets []*target
		for reason := range strings.FieldsSeq(reasons) {
			visited := &target{addon: &addonsv1.NestedAddon{}, selected: true}
			if reason != addonsv1.ReadyState {
				visited.problem = report.Waiting(reason, "it waits")
			}
			targets = append(targets, visited)
		}
		var got string
		states, problem := summarize(targets)
		if problem != nil {
			got, _ = report.Explain(problem)
		}
		if got != want || len(states) != len(targets) {
			t.Errorf("%s: got %q and %d states, want %q", reasons, got, len(states), want)
		}
	}
}

func TestAClusterStaysInTheStatusUntilTheAddonHasLeftIt(t *testing.T) {
	left, asleep := &target{addon: &addonsv1.NestedAddon{}}, &target{addon: &addonsv1.NestedAddon{}}
	asleep.state.Name, asleep.problem = "dev", report.Waiting(controlplanev1.AsleepReason, "it sleeps")
	if states, problem := summarize([]*target{left, asleep}); len(states) != 1 || states[0].Name != "dev" || problem == nil {
		t.Errorf("got %v and %v", states, problem)
	}
}
