package addons

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
)

const maxStateMessage = 1000

// summarize returns the clusters' states, and the first problem of the kind that matters most: a stopped rollout, then a failure,
// then a wait for a turn.
func summarize(targets []*target) (states []addonsv1.ClusterState, _ error) {
	var stopped, failed, queued []error
	for _, t := range targets {
		state := withOutcome(t.state, t.problem)
		// It is reported as a wait, so that one cluster's failure does not put the whole addon into backoff.
		problem := report.Waiting(state.State, "cluster %s: %s", state.Name, state.Message)
		switch {
		case t.problem == nil || state.State == controlplanev1.AsleepReason && t.isWanted():
		case state.State == stoppedReason:
			stopped = append(stopped, problem)
		case state.State == turnReason:
			queued = append(queued, problem)
		default:
			failed = append(failed, problem)
		}
		if t.isWanted() || t.problem != nil {
			states = append(states, state)
		}
	}
	if problems := slices.Concat(stopped, failed, queued); len(problems) > 0 {
		return states, problems[0]
	}
	return states, nil
}

func withOutcome(state addonsv1.ClusterState, problem error) addonsv1.ClusterState {
	if problem == nil {
		state.State, state.Message, state.StartTime = addonsv1.ReadyState, "", metav1.Time{}
		return state
	}
	state.State, state.Message = report.Explain(problem)
	state.Message = fmt.Sprintf("%.*s", maxStateMessage, state.Message)
	return state
}

// whyNoCluster returns nil for an addon with a selector, which need not match any.
func whyNoCluster(addon *addonsv1.NestedAddon) error {
	switch {
	case addon.Spec.ClusterRef != nil:
		return clusters.Missing(addon.Spec.ClusterRef.Name)
	case addon.Spec.Baseline != nil:
		return report.Stalled("NoCluster", "no cluster has a NestedPolicy that names it in spec.enforce.addons")
	}
	return nil
}
