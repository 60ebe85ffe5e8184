package controlplane

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/report"
)

const (
	recheckSpace = time.Minute
	recheckFull  = 10 * time.Second
)

const quotaAlarm, nearlyFull = "QuotaAlarm", "NearlyFull"

// spaceReport is the last look at one etcd's size.
type spaceReport struct {
	due     time.Time
	problem error
}

// tendEtcd keeps etcd small, and says when it is full or nearly so.
func (a *actor) tendEtcd(ctx context.Context) error {
	if !a.next.Etcd.Ready {
		return cmp.Or(a.next.Stopped, plan.ErrNoEtcd)
	}
	cached, _ := a.spaceReports.Get(a.plane.UID)
	last, known := cached.(spaceReport)
	reason := conditions.GetReason(a.plane, controlplanev1.EtcdSpaceAvailableCondition)
	if !known && reason != quotaAlarm && reason != nearlyFull {
		last.due = time.Now().Add(wait.Jitter(recheckSpace/2, 1)) // A new manager does not call on every tenant at once.
	}
	if !time.Now().Before(last.due) {
		last = a.measureEtcd(ctx)
	}
	a.spaceReports.Add(a.plane.UID, last)
	a.pass.RequeueAt(last.due)
	return last.problem
}

func (a *actor) measureEtcd(ctx context.Context) spaceReport {
	quota := a.next.Size.Quota
	limit := resource.NewQuantity(quota, resource.BinarySI)
	connection, err := a.dialMembers(ctx, a.seen)
	var space etcd.Space
	if err == nil {
		defer connection.Close()
		space, err = connection.Maintain(ctx, quota)
	}
	soon, later := time.Now().Add(recheckFull), time.Now().Add(recheckSpace)
	switch {
	case err != nil:
		return spaceReport{soon, report.Waiting("Unknown", "etcd does not say how full it is: %v", err)}
	case space.Full:
		return spaceReport{soon, report.Waiting(quotaAlarm,
			"etcd has filled its quota of %s and takes only deletions; delete objects in the tenant, or raise spec.etcd.quota", limit)}
	case space.InUse > quota/10*8:
		return spaceReport{soon, report.Waiting(nearlyFull,
			"etcd uses over 80%% of its quota of %s; delete objects in the tenant, or raise spec.etcd.quota", limit)}
	case space.Size > quota/2:
		return spaceReport{soon, nil}
	}
	return spaceReport{later, nil}
}
