package controlplane

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
)

const (
	recheckSpace = time.Minute
	recheckFull  = 10 * time.Second
)

// spaceReport is the outcome of measuring one etcd.
type spaceReport struct {
	due     time.Time
	problem error
}

// maintainEtcd keeps etcd small, and says when it is full or nearly so.
func (a *actor) maintainEtcd(ctx context.Context) error {
	cached, _ := a.recent.spaceReports.Get(a.plane.UID)
	last, known := cached.(spaceReport)
	if !a.next.Etcd.Ready {
		a.recent.spaceReports.Add(a.plane.UID, last)
		if a.next.Stopped != nil {
			return a.next.Stopped
		}
		return plan.ErrNoEtcd
	}
	// A new manager does not ask every tenant at once, but only those for which the last one has reported a problem.
	hasEarlierProblem := !known && conditions.IsFalse(a.plane, controlplanev1.EtcdSpaceAvailableCondition)
	if last.due.IsZero() && !hasEarlierProblem {
		last.due = a.Host.Clock.Now().Add(wait.Jitter(recheckSpace/2, 1))
	}
	if !a.Host.Clock.Now().Before(last.due) {
		space, err := measureEtcd(ctx, a.Set, a.seen, a.next.Size.Quota)
		last = judgeSpace(space, err, a.next.Size.Quota, a.Host.Clock.Now())
	}
	a.recent.spaceReports.Add(a.plane.UID, last)
	a.pass.RequeueAt(last.due)
	return last.problem
}

func measureEtcd(ctx context.Context, set owned.Set, seen plan.Observed, quota int64) (etcd.Space, error) {
	connection, err := dialMembers(ctx, set, seen)
	if err != nil {
		return etcd.Space{}, err
	}
	defer connection.Close()
	return connection.Maintain(ctx, quota)
}

// judgeSpace says what is wrong with etcd's size, and when to measure it again.
func judgeSpace(space etcd.Space, err error, quota int64, now time.Time) spaceReport {
	limit := resource.NewQuantity(quota, resource.BinarySI)
	soon, later := now.Add(recheckFull), now.Add(recheckSpace)
	switch {
	case err != nil:
		return spaceReport{soon, report.Waiting("Unknown", "etcd does not say how full it is: %v", err)}
	case space.Full:
		return spaceReport{soon, report.Waiting("QuotaAlarm",
			"etcd has filled its quota of %s and takes only deletions; delete objects in the tenant, or raise spec.etcd.quota", limit)}
	case space.InUse > quota/10*8:
		return spaceReport{soon, report.Waiting("NearlyFull",
			"etcd uses over 80%% of its quota of %s; delete objects in the tenant, or raise spec.etcd.quota", limit)}
	case space.Size > quota/2:
		return spaceReport{soon, nil}
	}
	return spaceReport{later, nil}
}
