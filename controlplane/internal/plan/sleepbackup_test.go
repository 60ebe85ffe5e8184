package plan

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
)

// newNightlyWorld returns a tenant with a backup schedule, which has just been used and sleeps after two idle minutes.
func newNightlyWorld(t *testing.T) *idleWorld {
	w := newIdleWorld(t, infrav1.Lifecycle{SleepAfterIdleSeconds: 120})
	w.seen.Plane.Spec.Backup.Schedule = "0 3 * * *"
	w.pass(time.Second)
	return w
}

// backupBeforeSleep returns nil if there is no such Job. A test may change the Job's outcome.
func (w *idleWorld) backupBeforeSleep() *Job {
	if i := slices.IndexFunc(w.seen.Jobs, func(job Job) bool { return job.Purpose == BeforeSleep }); i >= 0 {
		return &w.seen.Jobs[i]
	}
	return nil
}

// awaitBackupBeforeSleep returns a Job that has just been started, and whose outcome no plan has seen yet.
func (w *idleWorld) awaitBackupBeforeSleep() *Job {
	w.t.Helper()
	for range time.Hour / time.Second {
		w.expect(time.Second, running, "before its backup")
		if job := w.backupBeforeSleep(); job != nil && job.Ended.Equal(w.seen.Now) {
			return job
		}
	}
	w.t.Fatalf("no backup was started: %s", w.saved)
	return nil
}

func (w *idleWorld) expectAwakeFor(wantedReason, wantedText string) {
	w.t.Helper()
	w.require(w.last.Idle.NoSleep != nil, "it says why it is awake")
	if reason, message := report.Explain(w.last.Idle.NoSleep); reason != wantedReason || !strings.Contains(message, wantedText) {
		w.t.Fatalf("it is awake for %s: %s", reason, message)
	}
}

func backupAt(when time.Time) string {
	return "team/dev/" + when.UTC().Format("20060102T150405.000Z") + "-series.backup"
}

func TestATenantSleepsOnlyOnceItsLastUseIsBackedUp(t *testing.T) {
	w := newNightlyWorld(t)
	w.pass(110 * time.Second)
	w.require(len(w.seen.Jobs) == 0 && w.last.Idle.NoSleep == nil, "nothing is done before it is idle")
	job := w.awaitBackupBeforeSleep()
	job.Outcome = workload.Outcome{Problem: "exceeded quota"}
	w.expect(20*time.Minute, running, "while the Job cannot run")
	w.expectAwakeFor(string(BeforeSleep), "exceeded quota")

	snapshot := backupAt(w.seen.Now)
	job.Outcome = workload.Outcome{}
	w.pass(5 * time.Second)
	w.told.UsedAt = w.seen.Now
	w.pass(5 * time.Second)
	job.Outcome = workload.Outcome{Ended: w.seen.Now, Pod: "pod", Message: snapshot}
	second := backupAt(w.awaitBackupBeforeSleep().Ended) // The first one lacks the use during its upload.
	w.backupBeforeSleep().Message = second
	w.expect(time.Minute, asleep, "after the second backup")
	w.require(slices.Equal(w.last.State.Backups, []string{second}), "the backup is listed")
}

func TestOnlyAUseThatNoScheduledBackupHasDelaysASleep(t *testing.T) {
	backedUpAfter := func(delay time.Duration) func(*idleWorld) {
		return func(w *idleWorld) {
			outcome := workload.Outcome{Ended: w.seen.Now.Add(time.Minute), Pod: "pod", Message: backupAt(w.seen.Now.Add(delay))}
			w.seen.Jobs = []Job{{Name: "nightly", Purpose: Scheduled, Outcome: outcome}}
		}
	}
	for name, test := range map[string]struct {
		change     func(*idleWorld)
		isBackedUp bool
		mode       controlplanev1.Mode
	}{
		"no backup yet":               {func(*idleWorld) {}, true, asleep},
		"a backup before the use":     {backedUpAfter(-time.Second), true, asleep},
		"a backup in the same second": {backedUpAfter(500 * time.Millisecond), true, asleep},
		"a backup after the use":      {backedUpAfter(time.Second), false, asleep},
		"no schedule":                 {func(w *idleWorld) { w.seen.Plane.Spec.Backup.Schedule = "" }, false, asleep},
		"no replicas":                 {func(w *idleWorld) { w.seen.Plane.Spec.Replicas = new(int32(0)) }, false, asleep},
		"no activator":                {func(w *idleWorld) { w.seen.NoWaking = errors.New("no activator") }, false, running},
		"no store": {
			func(w *idleWorld) { w.seen.Plane.Spec.Backup, w.seen.NoBackupStore = nil, ErrNoBackupStore }, false, asleep,
		},
		"no sleep": {
			func(w *idleWorld) { w.seen.Lifecycle = infrav1.Lifecycle{DeleteAfterIdleSeconds: 3600} }, false, running,
		},
	} {
		w := newNightlyWorld(t)
		test.change(w)
		w.expect(4*time.Minute, test.mode, "with "+name)
		if got := w.backupBeforeSleep() != nil; got != test.isBackedUp {
			t.Errorf("with %s, a backup is made: %t", name, got)
		}
	}
}

func TestAFailedBackupKeepsATenantAwakeAndIsRepeatedSlowly(t *testing.T) {
	w := newNightlyWorld(t)
	job := w.awaitBackupBeforeSleep()
	for _, isUsed := range []bool{false, true} {
		failed := w.seen.Now
		job.Outcome = workload.Outcome{Ended: failed, Problem: "the bucket is full"}
		if isUsed {
			w.told.UsedAt = failed
		}
		w.expect(5*time.Minute, running, "after a failure")
		w.expectAwakeFor("BackupFailed", "the bucket is full")
		job = w.awaitBackupBeforeSleep()
		if waited := w.seen.Now.Sub(failed); waited < retryBackupBeforeSleep || waited > retryBackupBeforeSleep+time.Minute {
			t.Errorf("the next attempt came after %v", waited)
		}
	}
	w.expect(time.Minute, asleep, "after a success")
}

func TestABackupOnDemandEndsTheWaitForAnotherAttempt(t *testing.T) {
	w := newNightlyWorld(t)
	job := w.awaitBackupBeforeSleep()
	job.Outcome = workload.Outcome{Ended: w.seen.Now, Problem: "the bucket is full"}
	w.seen.Plane.Annotations[controlplanev1.BackupAnnotation] = "now"
	w.pass(time.Second)
	w.seen.Jobs[len(w.seen.Jobs)-1].Message = backupAt(w.seen.Now)
	w.expect(2*time.Minute, asleep, "after that backup")
}

func TestAnUnusableStoreKeepsATenantWithAScheduleAwake(t *testing.T) {
	w := newNightlyWorld(t)
	w.seen.NoBackupStore = errors.New("the Secret is missing")
	w.expect(time.Hour, running, "without the store")
	w.expectAwakeFor("BackupFailed", "the Secret is missing")
	w.require(len(w.seen.Jobs) == 0, "no Job is started")
	w.seen.NoBackupStore = nil
	job := w.awaitBackupBeforeSleep()
	job.Outcome = workload.Outcome{Ended: job.Ended}
	w.expect(time.Minute, asleep, "after a Job that has succeeded and lost its pod")
}
