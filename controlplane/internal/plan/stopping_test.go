package plan

import (
	"errors"
	"testing"
	"time"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
)

// stopping returns a tenant whose idle time is over, and whose pods have not stopped yet.
func stopping(t *testing.T) *idleWorld {
	w := newIdleWorld(t, infrav1.Lifecycle{SleepAfterIdleSeconds: 60})
	w.hasAgent, w.told.HasPods = true, true
	w.expect(70*time.Second, asleep, "after its idle time")
	w.expectStage(controlplanev1.StoppingPods, 1)
	return w
}

func (w *idleWorld) expectStage(stage controlplanev1.StopStage, replicas int32) {
	w.t.Helper()
	if w.last.State.Stop.Stage != stage || w.last.Replicas != replicas {
		w.t.Fatalf("it has %d replicas, want %d in the stage %q: %s", w.last.Replicas, replicas, stage, w.saved)
	}
}

func TestPodsStopBeforeTheControlPlaneAndTheAgentLast(t *testing.T) {
	w := stopping(t)
	w.told.HasPods = false
	w.pass(time.Second)
	w.expectStage(controlplanev1.StoppingControlPlane, 0)
	w.pass(time.Second)
	w.expectStage("", 0)
	w.expect(time.Hour, asleep, "afterwards")
}

func TestARequestInTheLastMomentEndsTheSleep(t *testing.T) {
	for _, hasPods := range []bool{true, false} {
		w := stopping(t)
		w.told.HasPods = hasPods
		w.pass(time.Second)
		w.told.UsedAt = w.seen.Now
		w.expect(time.Second, running, "after the request")
		w.expectStage("", 1)
	}
}

func TestNeitherAPodNorASilentAgentKeepsATenantUpForLong(t *testing.T) {
	w := stopping(t)
	w.deaf = errors.New("no answer")
	w.pass(longestStage)
	w.expectStage(controlplanev1.StoppingControlPlane, 0)
	w.pass(longestStage)
	w.expectStage("", 0)
}

func TestNoRequestEndsASleepThatTheSpecAsksFor(t *testing.T) {
	w := newIdleWorld(t, infrav1.Lifecycle{SleepAfterIdleSeconds: 3600})
	w.hasAgent, w.told.HasPods = true, true
	w.pass(time.Second)
	*w.seen.Plane.Spec.Replicas = 0
	w.pass(5 * time.Second)
	w.told.UsedAt = w.seen.Now
	w.expect(5*time.Second, asleep, "after a request")
	w.expectStage(controlplanev1.StoppingPods, 1)
}

func TestAnAgentOfAnEarlierReleaseStopsAtOnce(t *testing.T) {
	w := newIdleWorld(t, infrav1.Lifecycle{SleepAfterIdleSeconds: 60})
	w.hasAgent, w.seen.HasOldAgent, w.told.HasPods = true, true, true
	w.expect(70*time.Second, asleep, "after its idle time")
	w.expectStage("", 0)
}

func TestWhatASleepWouldDestroyKeepsATenantAwake(t *testing.T) {
	w := newIdleWorld(t, infrav1.Lifecycle{SleepAfterIdleSeconds: 60})
	w.told.AtStake = "some files"
	w.expect(time.Hour, running, "while it has them")
	if got := w.last.Idle.NoSleep; got == nil || got.Error() != "a sleep would end some files" {
		t.Errorf("CanSleep says %v", got)
	}
	w.told = tenant.Activity{WatchedSince: w.told.WatchedSince}
	w.expect(time.Minute, asleep, "without them")
}
