package addons

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
)

const (
	turnReason    = "WaitingForTurn"
	stoppedReason = "RolloutStopped"
)

// rollout gives clusters their turns at a baseline's content. It counts failures and turns by namespace, so that one team
// cannot hold up a change for the others, however many clusters it has.
type rollout struct {
	revision    string
	maxFailures int
	deadline    time.Duration
	// failed has the clusters in which the change has failed, by namespace.
	failed map[string][]string
	// waiting are the namespaces with a cluster that has not had its turn.
	waiting sets.Set[string]
	// isProven is set once the content has been ready in a cluster.
	isProven bool

	mutex sync.Mutex
	free  int32
	busy  sets.Set[string]
}

func newRollout(settings addonsv1.Baseline, revision string, states []addonsv1.ClusterState, now time.Time) *rollout {
	r := &rollout{
		revision: revision, maxFailures: int(ptr.Deref(settings.MaxFailures, 1)), free: cmp.Or(settings.MaxConcurrent, 3),
		deadline: time.Duration(cmp.Or(settings.ProgressDeadlineSeconds, 600)) * time.Second,
		failed:   map[string][]string{}, waiting: sets.New[string](), busy: sets.New[string](),
	}
	for _, state := range states {
		isTransient := slices.Contains([]string{addonsv1.ProgressingState, remote.UnreachableReason, remote.ConnectingReason}, state.State)
		switch namespace, _, _ := strings.Cut(state.Name, "/"); {
		case state.State == controlplanev1.AsleepReason || state.State == clusterv1.PausedReason:
		case state.Revision != revision:
			if state.State == addonsv1.ReadyState || state.State == turnReason {
				r.waiting.Insert(namespace)
			}
		case state.StartTime.IsZero():
			r.isProven = r.isProven || state.State == addonsv1.ReadyState
		case isTransient && r.isInTime(state, now):
			r.free--
			r.busy.Insert(namespace)
		default:
			r.failed[namespace] = append(r.failed[namespace], state.Name)
		}
	}
	return r
}

func (r *rollout) isInTime(state addonsv1.ClusterState, now time.Time) bool {
	return now.Sub(state.StartTime.Time) < r.deadline
}

// admit returns nil if a cluster of this namespace may begin.
func (r *rollout) admit(namespace string) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	failed := r.failed[namespace]
	if len(r.failed) > r.maxFailures {
		failed = slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(r.failed))...)))
	}
	switch {
	case len(failed) > r.maxFailures:
		return report.Waiting(stoppedReason, "the change has failed in %s; mend it, or raise spec.baseline.maxFailures",
			strings.Join(failed, ", "))
	case r.free <= 0 || r.busy.Has(namespace) && !r.busy.IsSuperset(r.waiting):
		return report.Waiting(turnReason, "it gets the change once the clusters before it have it")
	}
	r.free--
	r.busy.Insert(namespace)
	return nil
}

// takeTurn is for a cluster that lacks the content. One that has had its turn keeps it. Without a rollout, no cluster waits.
func (r *rollout) takeTurn(state *addonsv1.ClusterState, namespace string, now time.Time) error {
	if r == nil || state.Revision == r.revision {
		return nil
	}
	// A new cluster is no part of a change. It does not wait for one, and its failure stops none.
	if r.isProven && state.Revision == "" && state.State != turnReason && state.State != stoppedReason {
		state.Revision = r.revision
		return nil
	}
	err := r.admit(namespace)
	if err == nil {
		state.Revision, state.StartTime = r.revision, metav1.NewTime(now).Rfc3339Copy()
	}
	return err
}

// skipTurn is for a cluster that has the content already.
func (r *rollout) skipTurn(state *addonsv1.ClusterState) {
	if r != nil && state.Revision != r.revision {
		state.Revision, state.StartTime = r.revision, metav1.Time{}
	}
}
