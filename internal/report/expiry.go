package report

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
)

const longestNotice = time.Hour

// Lifetime is a time after which something is deleted. Without Seconds there is none.
type Lifetime struct {
	Start   time.Time
	Seconds int32
	// IsIdleness is set if a use starts it anew.
	IsIdleness bool
}

// End returns when it is over.
func (l Lifetime) End() time.Time { return l.Start.Add(time.Duration(l.Seconds) * time.Second) }

// Expiry warns of the end of a lifetime, and returns its time, or zero without one. If the warning comes late, as after an
// edit or while no manager ran, the end is put off.
func (r *Reporter) Expiry(ctx context.Context, pass *Pass, lifetime Lifetime) (end metav1.Time, isDue bool) {
	now, unless := time.Now().Truncate(time.Second), "its lifetime is raised"
	if lifetime.IsIdleness {
		unless = "it is used"
	}
	notice := min(time.Duration(lifetime.Seconds/4)*time.Second, longestNotice)
	warning := lifetime.End().Add(-notice)
	if lifetime.Seconds == 0 || now.Before(warning) {
		conditions.Delete(pass.object, infrav1.ExpiringCondition)
		if lifetime.Seconds == 0 {
			return metav1.Time{}, false
		}
		pass.WakeAt(warning)
		return metav1.NewTime(warning.Add(notice)), false
	}
	announce := func(when time.Time) (metav1.Time, string) {
		end := slices.MaxFunc([]time.Time{when, warning}, time.Time.Compare).Add(notice)
		return metav1.NewTime(end), "It will be deleted at " + end.UTC().Format(time.RFC3339) + ", unless " + unless
	}
	given := ptr.Deref(conditions.Get(pass.object, infrav1.ExpiringCondition), metav1.Condition{})
	end, message := announce(given.LastTransitionTime.Time)
	if message != given.Message {
		end, message = announce(now)
		r.Record(ctx, pass.object, Event{Reason: infrav1.ExpiringCondition, Message: message, IsWarning: true})
		conditions.Delete(pass.object, infrav1.ExpiringCondition)
		conditions.Set(pass.object, metav1.Condition{
			Type: infrav1.ExpiringCondition, Status: metav1.ConditionTrue, Reason: infrav1.ExpiringCondition, Message: message,
			LastTransitionTime: metav1.NewTime(now),
		})
	}
	if isDue = !time.Now().Before(end.Time); !isDue {
		pass.WakeAt(end.Time)
	}
	return end, isDue
}
