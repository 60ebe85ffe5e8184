package plan

import (
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
)

// idleWorld also plays an agent, which starts anew with each wake.
type idleWorld struct {
	*world
	told tenant.Activity
	deaf error
}

// newIdleWorld starts at 01:47 UTC.
func newIdleWorld(t *testing.T, lifecycle infrav1.Lifecycle) *idleWorld {
	w := &idleWorld{world: newWorld(t)}
	w.seen.Lifecycle, w.told.WatchedSince = lifecycle, w.seen.Now
	return w
}

func (w *idleWorld) pass(duration time.Duration) {
	for end := w.seen.Now.Add(duration); w.seen.Now.Before(end); w.reconcile(false) {
		next := w.seen
		next.Now = next.Now.Add(time.Second)
		if w.last.State.Asleep && !w.last.State.Stop.IsUnderWay() {
			w.told = tenant.Activity{WatchedSince: next.Now}
		} else if NeedsActivity(w.last.State, next) {
			w.seen.Activity = Activity{w.told, next.Now, w.deaf}
		}
	}
}

func (w *idleWorld) expect(after time.Duration, mode controlplanev1.Mode, when string) {
	w.t.Helper()
	w.pass(after)
	if w.last.Mode != mode {
		w.t.Fatalf("%s it is %s: %s", when, w.last.Mode, w.saved)
	}
}

const running, asleep = controlplanev1.ModeRunning, controlplanev1.ModeAsleep

func TestOnlyAKnownIdlenessPutsATenantToSleep(t *testing.T) {
	w := newIdleWorld(t, infrav1.Lifecycle{SleepAfterIdleSeconds: 600})
	w.expect(599*time.Second, running, "just before its time")
	w.told.UsedAt = w.seen.Now
	w.expect(599*time.Second, running, "after a use in the last second")
	w.expect(2*time.Second, asleep, "at its time")
	w.seen.Plane.Annotations[controlplanev1.WakeAnnotation] = "now"
	w.expect(time.Second, running, "after a request")
	w.deaf = errors.New("no answer")
	w.expect(time.Hour, running, "while the agent does not answer")
	w.deaf, w.seen.NoWaking = nil, errors.New("no activator")
	w.expect(time.Hour, running, "while nothing could wake it")
	w.seen.NoWaking = nil
	w.expect(time.Minute, asleep, "once something can")
	w.seen.Lifecycle = infrav1.Lifecycle{}
	w.expect(time.Second, running, "without the setting")
}

func TestAScheduleWakesATenantButIsNoUseOfIt(t *testing.T) {
	w := newIdleWorld(t, infrav1.Lifecycle{SleepSchedule: &infrav1.SleepSchedule{SleepAt: "0 2 * * *", WakeAt: "0 3 * * *"}})
	w.expect(12*time.Minute, running, "before the off hours")
	w.expect(2*time.Minute, asleep, "at their beginning")
	w.seen.Plane.Annotations[controlplanev1.WakeAnnotation] = "now"
	w.expect(4*time.Minute, running, "after a request in them")
	w.expect(2*time.Minute, asleep, "five minutes after it")
	used := w.last.State.Idle.LastUse
	w.expect(52*time.Minute, asleep, "before their end")
	w.expect(time.Minute, running, "at their end")
	w.expect(time.Hour, running, "in working hours")
	if got := w.last.State.Idle.LastUse; !got.Time.Equal(&used.Time) {
		t.Errorf("the last use is %v, want %v", got, used)
	}
}

func TestNoGapMakesATenantLookIdle(t *testing.T) {
	for name, gap := range map[string]func(*idleWorld){
		"a restore":            func(w *idleWorld) { w.seen.Plane.Annotations[controlplanev1.RestoreAnnotation] = someBackup },
		"a backup of the host": func(w *idleWorld) { w.seen.Plane.CreationTimestamp = metav1.NewTime(w.seen.Now) },
		"an agent's outage":    func(w *idleWorld) { w.told.WatchedSince = w.seen.Now },
		"a manager's outage":   func(w *idleWorld) { w.told.UsedAt = w.seen.Now },
	} {
		w := newIdleWorld(t, infrav1.Lifecycle{DeleteAfterIdleSeconds: 3600})
		w.pass(time.Minute)
		w.seen.Now = w.seen.Now.Add(24 * time.Hour)
		ended := w.seen.Now
		gap(w)
		w.pass(time.Minute)
		if w.last.State.Idle.LastUse.Time.Time.Before(ended) {
			t.Errorf("after %s, the last use is %v", name, w.last.State.Idle.LastUse)
		}
	}
}
