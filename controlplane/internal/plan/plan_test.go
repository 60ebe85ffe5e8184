package plan

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/internal/version"
)

var operations = map[string]func(*controlplanev1.NestedControlPlane){
	"sleep":   func(p *controlplanev1.NestedControlPlane) { *p.Spec.Replicas = 0 },
	"upgrade": func(p *controlplanev1.NestedControlPlane) { p.Spec.Version = newVersion },
	"scale":   func(p *controlplanev1.NestedControlPlane) { p.Spec.Etcd.Replicas = 3 },
	"back up": func(p *controlplanev1.NestedControlPlane) { p.Annotations[controlplanev1.BackupAnnotation] = "now" },
	"restore": func(p *controlplanev1.NestedControlPlane) {
		p.Annotations[controlplanev1.RestoreAnnotation] = someBackup
	},
	"move": func(p *controlplanev1.NestedControlPlane) {
		p.Annotations[controlplanev1.PrepareMoveAnnotation] = "now"
	},
	"rotate": func(p *controlplanev1.NestedControlPlane) { p.Annotations[controlplanev1.RotateCAAnnotation] = "now" },
	// GitOps deletes the NestedControlPlane and puts it back. Once the Cluster is deleted, no plan is made at all.
	"delete": func(p *controlplanev1.NestedControlPlane) {
		p.UID += "-again"
		delete(p.Annotations, BlockMoveAnnotation)
	},
}

// The second operation begins at each step of the first, and the manager crashes at random.
func TestEveryPairOfOperationsEndsAsAskedAndLosesNothing(t *testing.T) {
	for first := range operations {
		for second := range operations {
			t.Run(first+" and "+second, func(t *testing.T) {
				for steps := range 12 {
					w, random := newWorld(t), rand.New(rand.NewPCG(uint64(steps), 0))
					operations[first](w.seen.Plane)
					for step := range 30 {
						if step == steps {
							operations[second](w.seen.Plane)
						}
						w.reconcile(random.IntN(4) == 0)
					}
					w.settle()
					w.expectDone(first, second)
				}
			})
		}
	}
}

func (w *world) expectDone(asked ...string) {
	has, plane, wantMode := func(name string) bool { return slices.Contains(asked, name) }, w.seen.Plane, controlplanev1.ModeRunning
	// A NestedControlPlane that is put back takes itself for the move's target. It ends the move, from the backup if there is one.
	mayHaveArrived := has("move") && has("delete")
	moving := plane.Annotations[controlplanev1.PrepareMoveAnnotation] != ""
	w.require(moving == has("move") || mayHaveArrived, "a move stays asked for")
	if moving {
		wantMode = controlplanev1.ModeReadyToMove
	} else if has("sleep") {
		wantMode = controlplanev1.ModeAsleep
	}
	w.require(w.last.Mode == wantMode, fmt.Sprintf("the mode is %s, not %s", wantMode, w.last.Mode))
	w.require((w.last.Move.Problem == nil) == moving, "it is movable if that was asked for")
	for _, annotation := range []string{controlplanev1.BackupAnnotation, controlplanev1.RestoreAnnotation} {
		w.require(w.last.State.answerTo(annotation).Value == plane.Annotations[annotation], "each request is answered")
	}
	restored := w.last.State.answerTo(controlplanev1.RestoreAnnotation).Backup != ""
	w.require(restored == has("restore") || has("move"), "only a move refuses a restore")
	w.require((w.restores == 1 == restored || mayHaveArrived) && w.restores <= 1, "a restore runs once")

	*plane.Spec.Replicas = 1
	delete(plane.Annotations, controlplanev1.PrepareMoveAnnotation)
	w.settle()
	state := w.last.State
	w.require(errors.Join(w.last.Stopped, w.last.Members.Problem, w.last.Version.Problem) == nil, "it runs again")
	hasVersion := state.Versions.Complete == plane.Spec.Version && state.Etcd.Version == version.Nearest(plane.Spec.Version).Etcd
	w.require(hasVersion, "it has its version")
	w.require(w.rotated == rotationSteps == has("rotate"), "a rotation has ended")
	w.require(len(w.members) == int(max(plane.Spec.Etcd.Replicas, 1)), "it has its members")
	w.require(len(Changes(state, Decide(state, w.seen).State)) == 0 && !NeedsQuorum(state, w.seen), "it is at rest")
}

func TestAMovedClusterIsRestoredOnceAndIsNeverReadyToMoveOnItsTarget(t *testing.T) {
	w := newWorld(t)
	operations["move"](w.seen.Plane)
	w.settle()
	w.seen.Plane.UID, w.seen.Jobs, w.seen.Members, w.seen.NotStopped = "target", nil, [etcd.MaxMembers]Member{}, nil
	for w.restores == 0 && w.uids < 200 {
		w.reconcile(false)
		w.require(w.last.Mode == controlplanev1.ModeRestoring && w.last.Restore.Problem != nil, "nothing runs before the restore")
	}
	w.settle()
	w.require(w.restores == 1 && w.last.Mode == controlplanev1.ModeRunning, "it runs on its target")
}

func TestEtcdShrinksAndLeavesNoVolume(t *testing.T) {
	w := newWorld(t)
	operations["scale"](w.seen.Plane)
	w.settle()
	w.seen.Plane.Spec.Etcd.Replicas = 1
	for step := range 20 {
		w.reconcile(step%2 == 1)
	}
	w.settle()
	w.require(len(w.members) == 1 && w.last.Etcd.Pods == 1 && w.seen.Members[1].Claim+w.seen.Members[2].Claim == "", "one member is left")
}

func TestEachOperationLeavesATrail(t *testing.T) {
	for name, want := range map[string][]string{
		"sleep":   {"Sleeping"},
		"back up": {"BackedUp"},
		"restore": {"RestoreStarted", "BackupVerified", "Restored"},
		"move":    {"MoveStarted", "BackedUp"},
		"upgrade": {"Upgraded"},
	} {
		w := newWorld(t)
		operations[name](w.seen.Plane)
		var got []string
		for range 20 {
			before := w.last.State
			w.reconcile(false)
			for _, change := range Changes(before, w.last.State) {
				got = append(got, change.Reason)
			}
		}
		got = slices.DeleteFunc(got, func(reason string) bool { return reason == "UpgradingEtcd" })
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestARestoreThatALaterOneReplacesIsAnsweredAndNeverRuns(t *testing.T) {
	w := newWorld(t)
	for _, request := range []string{someBackup, someBackup + "#2"} {
		w.seen.Plane.Annotations[controlplanev1.RestoreAnnotation] = request
		w.reconcile(false)
	}
	given := w.last.State.answerTo(controlplanev1.RestoreAnnotation)
	w.require(given.Value == someBackup && given.FailureMessage != "", "the first is answered")
	w.settle()
	operations["restore"](w.seen.Plane)
	w.settle()
	w.require(w.restores == 1, "only the second runs, although Git brings the first back")
}

func TestNoBackupJobCanPruneWhatARestoreHasVerified(t *testing.T) {
	for _, purpose := range []Purpose{Scheduled, OnDemand} {
		for passesBefore := range 2 {
			w := newWorld(t)
			operations["restore"](w.seen.Plane)
			for range passesBefore {
				w.reconcile(false)
			}
			w.seen.Jobs = append(w.seen.Jobs, Job{Name: "running", Purpose: purpose})
			w.reconcile(false)
			w.require(w.last.Stopped == nil && len(w.seen.Jobs) == 0, "the Job is stopped first, and the backup is verified after that")
			w.settle()
			w.require(w.restores == 1, "the restore goes on")
		}
	}
}
