package report

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// Expiry warns of the end of a lifetime, and returns its time, or zero without one.
func (r *Reporter) Expiry(ctx context.Context, pass *Pass, lifetime Lifetime) (_ metav1.Time, isDue bool) {
	if lifetime.Seconds == 0 {
		conditions.Delete(pass.object, infrav1.ExpiringCondition)
		return metav1.Time{}, false
	}
	now, given := time.Now(), conditions.Get(pass.object, infrav1.ExpiringCondition)
	end, warning := lifetime.Announce(given, now.Truncate(time.Second))
	if warning == nil {
		conditions.Delete(pass.object, infrav1.ExpiringCondition)
		pass.RequeueAt(end.Add(-lifetime.notice()))
		return metav1.NewTime(end), false
	}
	if warning != given {
		r.Record(ctx, pass.object, Event{Reason: infrav1.ExpiringCondition, Message: warning.Message, IsWarning: true})
		conditions.Delete(pass.object, infrav1.ExpiringCondition)
		conditions.Set(pass.object, *warning)
	}
	if now.Before(end) {
		pass.RequeueAt(end)
	}
	return metav1.NewTime(end), !now.Before(end)
}

func (l Lifetime) notice() time.Duration {
	return min(time.Duration(l.Seconds/4)*time.Second, longestNotice)
}

// Announce returns the end, and the warning that is due: none, the given one, or a new one. If the warning comes late, as
// after an edit or while no manager ran, the end is put off.
func (l Lifetime) Announce(given *metav1.Condition, now time.Time) (end time.Time, warning *metav1.Condition) {
	if now.Add(l.notice()).Before(l.End()) {
		return l.End(), nil
	}
	unless := "its lifetime is raised"
	if l.IsIdleness {
		unless = "it is used"
	}
	warnedAt := func(when time.Time) (time.Time, string) {
		end := slices.MaxFunc([]time.Time{when.Add(l.notice()), l.End()}, time.Time.Compare)
		return end, "It will be deleted at " + end.UTC().Format(time.RFC3339) + ", unless " + unless
	}
	if given != nil {
		if end, message := warnedAt(given.LastTransitionTime.Time); message == given.Message {
			return end, given
		}
	}
	end, message := warnedAt(now)
	return end, &metav1.Condition{
		Type: infrav1.ExpiringCondition, Status: metav1.ConditionTrue, Reason: infrav1.ExpiringCondition, Message: message,
		LastTransitionTime: metav1.NewTime(now),
	}
}
