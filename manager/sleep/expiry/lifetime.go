package expiry

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
)

const longestNotice = time.Hour

// Lifetime is a time after which something is deleted. Without Seconds there is none.
type Lifetime struct {
	Start   time.Time
	Seconds int32
	// IsIdleness is set if a use restarts it.
	IsIdleness bool
}

// End returns when it is over, or zero if it never is.
func (l Lifetime) End() time.Time {
	if l.Seconds == 0 {
		return time.Time{}
	}
	return l.Start.Add(time.Duration(l.Seconds) * time.Second)
}

// IsOver reports whether its end has come.
func (l Lifetime) IsOver(now time.Time) bool { return l.Seconds != 0 && !now.Before(l.End()) }

// EndsBefore reports whether both lifetimes end, and this one first.
func (l Lifetime) EndsBefore(other Lifetime) bool {
	return l.Seconds != 0 && other.Seconds != 0 && l.End().Before(other.End())
}

// Earlier returns the lifetime that ends first, and the first of the two in a tie.
func Earlier(a, b Lifetime) Lifetime {
	if a.Seconds == 0 && b.Seconds != 0 || b.EndsBefore(a) {
		return b
	}
	return a
}

// Announce keeps an object's condition Expiring, and asks for a pass when that must change. It returns the end, which is zero
// without a lifetime.
func Announce(ctx context.Context, host *owned.Host, pass *report.Pass, object report.Object, l Lifetime) (_ metav1.Time, isDue bool) {
	if l.Seconds == 0 {
		conditions.Delete(object, infrav1.ExpiringCondition)
		return metav1.Time{}, false
	}
	now, given := host.Clock.Now(), conditions.Get(object, infrav1.ExpiringCondition)
	end, warning := l.warn(given, now)
	if warning == nil {
		conditions.Delete(object, infrav1.ExpiringCondition)
		pass.RequeueAt(end.Add(-l.notice()))
		return metav1.NewTime(end), false
	}
	if warning != given {
		host.Reporter.Record(ctx, object, warningEvent(warning))
		conditions.Delete(object, infrav1.ExpiringCondition) // Or it would keep the time of the last warning.
		conditions.Set(object, *warning)
	}
	if now.Before(end) {
		pass.RequeueAt(end)
	}
	return metav1.NewTime(end), !now.Before(end)
}

func warningEvent(warning *metav1.Condition) report.Event {
	return report.Event{Reason: infrav1.ExpiringCondition, Message: warning.Message, IsWarning: true}
}

// notice is how long before the end the warning comes.
func (l Lifetime) notice() time.Duration {
	return min(time.Duration(l.Seconds/4)*time.Second, longestNotice)
}

// warn returns the end, and the warning that is due: none, the given one, or a new one. If the warning comes late, as
// after an edit or while no manager ran, the end is put off.
func (l Lifetime) warn(given *metav1.Condition, now time.Time) (end time.Time, warning *metav1.Condition) {
	now = now.Truncate(time.Second) // A condition's time is no more precise.
	if now.Add(l.notice()).Before(l.End()) {
		return l.End(), nil
	}
	if given != nil {
		if end, message := l.warnedAt(given.LastTransitionTime.Time); message == given.Message {
			return end, given
		}
	}
	end, message := l.warnedAt(now)
	return end, &metav1.Condition{
		Type: infrav1.ExpiringCondition, Status: metav1.ConditionTrue, Reason: infrav1.ExpiringCondition, Message: message,
		LastTransitionTime: metav1.NewTime(now),
	}
}

func (l Lifetime) warnedAt(when time.Time) (end time.Time, message string) {
	unless := "its lifetime is raised"
	if l.IsIdleness {
		unless = "it is used"
	}
	end = slices.MaxFunc([]time.Time{when.Add(l.notice()), l.End()}, time.Time.Compare)
	return end, "It will be deleted at " + end.UTC().Format(time.RFC3339) + ", unless " + unless
}
