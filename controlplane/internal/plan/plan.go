// Package plan decides what happens next to a control plane. It reads and writes nothing: it is given the saved
// state and what was observed, and returns the state to save and the actions to take once that is saved.
//
// So what must be done before a change of state is an action of one plan, and the change comes in a later plan
// that sees it done. A crash or a failed write between any two steps then loses nothing.
package plan

import (
	"cmp"
	"strings"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// Plan is the outcome of one decision.
type Plan struct {
	State State
	Mode  controlplanev1.Mode
	// Stopped is why the tenant is not to be served. It is nil in the mode Running.
	Stopped error
	// Replicas is how many API servers and controller managers are to run.
	Replicas int32
	// AwaitsEtcd holds back their start. An API server exits when etcd does not answer soon, and would start its life in a crash loop.
	AwaitsEtcd bool
	Size       etcd.Size
	Memory     workload.MemoryBounds
	Etcd       EtcdPlan
	Idle       IdlePlan
	// Each of these is reported in a condition of its own.
	Move, Restore, Members, Version, Backup Step
}

// Step is what one operation does next.
type Step struct {
	// Actions are taken in order, until one fails.
	Actions []Action
	// Problem is what the operation waits for, or nil if it is done.
	Problem error
	// Awaited, if set, is a component whose pods can say more about the problem.
	Awaited tenant.Component
}

func waitFor(problem error, actions ...Action) Step { return Step{Actions: actions, Problem: problem} }

// decision makes a plan. It changes its State, which starts as a copy of the saved one.
type decision struct {
	State
	seen Observed
	spec controlplanev1.NestedControlPlaneSpec
}

func newDecision(state State, seen Observed) *decision {
	return &decision{state.clone(), seen, seen.Plane.Spec}
}

func (d *decision) etcd() etcdDecision { return etcdDecision{&d.Etcd, d.seen} }

// Decide returns the next plan. The operations that can stop the tenant come first, and their mode gates the others.
func Decide(state State, seen Observed) Plan {
	d := newDecision(state, seen)
	d.SeriesID = cmp.Or(d.SeriesID, strings.ToLower(seen.RandomID[:6]))
	if d.Versions.Started == "" {
		d.HasDedicatedNodes = seen.WantsDedicatedNodes
	}
	if d.HasDedicatedNodes {
		d.Abandon = d.Abandon.after(seen.Plane, seen.Now)
	}
	// The first backup may bring the issuer's ID.
	if !d.AwaitsFirstBackup() {
		d.Issuers = d.Issuers.after(seen)
	}

	next := Plan{Idle: d.sleep()}
	next.Move = d.move()
	next.Restore = d.restore()
	next.Mode, next.Stopped = d.mode(next.Restore.Problem)
	if next.Stopped == nil {
		next.Replicas = *d.spec.Replicas
	} else if d.Stop.Stage == controlplanev1.StoppingPods {
		next.Replicas = d.Stop.Replicas
	}
	next.Etcd, next.Members = d.etcd().plan(next.Mode, next.Stopped)
	d.IsServing = next.Replicas > 0 && (d.IsServing || seen.HasReadyAPIServer())
	next.AwaitsEtcd = next.Replicas > 0 && !d.IsServing && !next.Etcd.Ready && !next.Etcd.Starting
	next.Version = d.upgrade(next.Stopped)
	next.Backup = d.backUp(next.Stopped)
	next.Size, next.Memory = d.size(d.spec, seen.MemoryCeiling), MemoryBounds(d.State, seen.Plane, seen.MemoryCeiling)
	next.State = d.State
	return next
}

func (d *decision) mode(restoreProblem error) (controlplanev1.Mode, error) {
	switch {
	case d.hasArrived() || d.Restore != nil && d.Restore.Committed:
		return controlplanev1.ModeRestoring, report.Waiting(controlplanev1.RestoringReason, "it is being restored: %v", restoreProblem)
	case d.IsReadyToMove(d.seen.Plane.UID):
		return controlplanev1.ModeReadyToMove, report.Waiting(controlplanev1.ReadyToMoveReason, "it is backed up for clusterctl move")
	case d.Move != nil:
		return controlplanev1.ModeMoving, report.Waiting(controlplanev1.MovingReason, "it is being backed up for clusterctl move")
	case d.Asleep:
		return controlplanev1.ModeAsleep, d.whyAsleep()
	}
	return controlplanev1.ModeRunning, nil
}
