package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// BlockMoveAnnotation makes clusterctl move wait. It carries no volume, and deletes the source.
const BlockMoveAnnotation = "clusterctl.cluster.x-k8s.io/block-move"

// MoveState is a move under way. It moves with the state. The target's NestedControlPlane has another UID than the Source.
type MoveState struct {
	Source  types.UID `json:"source"`
	Request string    `json:"request"`
	// Store is a hash of the bucket and key. With others, the target could not read the backup.
	Store string `json:"store"`
	// Backup is set once it is made. Nothing has been written since.
	Backup string `json:"backup,omitempty"`
}

var errNotPrepared = report.Stalled(controlplanev1.NotPreparedReason,
	"clusterctl move carries no volume; run `nestling backup --for-move` first")

// IsReadyToMove reports whether the NestedControlPlane with this UID has stopped and backed up its tenant for a move.
func (s State) IsReadyToMove(plane types.UID) bool {
	return s.Move != nil && s.Move.Backup != "" && s.Move.Source == plane
}

func (d *decision) hasArrived() bool {
	return d.Move != nil && d.Move.Backup != "" && d.Move.Source != d.seen.Plane.UID
}

// move blocks clusterctl move until that would lose nothing.
func (d *decision) move() Step {
	request, move := d.seen.Plane.Annotations[controlplanev1.PrepareMoveAnnotation], d.Move
	if move != nil && (move.Source != d.seen.Plane.UID || move.Request != request || move.Store != d.seen.StoreHash) {
		return d.endMove(request)
	}
	step := waitFor(errNotPrepared)
	if request != "" {
		step = d.prepareMove(request)
	}
	if step.Problem == nil {
		return Step{Actions: []Action{AllowMove{}}}
	}
	step.Actions = append([]Action{BlockMove{Why: step.Problem}}, step.Actions...)
	return step
}

// endMove is for a move that was called off, and for one that has arrived. The block is back before anything
// can be written.
func (d *decision) endMove(request string) Step {
	isTarget := d.Move.Source != d.seen.Plane.UID
	step := waitFor(errNotPrepared, BlockMove{Why: errNotPrepared, DropRequest: isTarget}, removeJobs(ForMove))
	if d.seen.Plane.Annotations[BlockMoveAnnotation] == "" || isTarget && request != "" || d.seen.hasJob(ForMove) {
		return step
	}
	switch {
	case d.hasArrived():
		d.Restore = &RestoreState{Cause: onArrival, ID: d.seen.RandomID, Backup: d.Move.Backup, Committed: true}
	case d.Move.Backup != "":
		d.RestoredAt = d.seen.now() // Its host objects are gone, as after a restore elsewhere.
	}
	d.Move = nil
	return step
}

func (d *decision) prepareMove(request string) Step {
	if err := d.whyImmovable(); err != nil {
		return waitFor(err)
	}
	if d.Move == nil {
		d.Move = &MoveState{Source: d.seen.Plane.UID, Request: request, Store: d.seen.StoreHash}
	}
	if err := d.seen.awaitStopped(tenant.Agent, tenant.APIServer); err != nil {
		return waitFor(err)
	}
	if d.Move.Backup == "" {
		// After a sleep or a restore, etcd has to start first.
		if !slices.ContainsFunc(d.etcd().inUse(), func(member Member) bool { return member.Ready }) {
			return waitFor(ErrNoEtcd)
		}
		// Another Job prunes old backups at its end, and could remove the only one from which the target can start.
		isRival := func(job Job) bool { return job.saves() && job.Purpose != ForMove && job.Ended.IsZero() }
		if i := slices.IndexFunc(d.seen.Jobs, isRival); i >= 0 {
			rival := d.seen.Jobs[i]
			return waitFor(report.Waiting(string(ForMove), "stopping the Job %q", rival.Name), removeJobs(rival.Purpose, ForMove))
		}
		job, step := d.seen.retryJob(ForMove, request+d.Move.Store)
		if step.Problem != nil {
			return step
		}
		d.Move.Backup, _, _ = strings.Cut(job.Message, "\n")
	}
	// clusterctl runs no finalizer, so what is outside this namespace must go now.
	return waitFor(d.seen.NotVacated)
}

func (d *decision) whyImmovable() error {
	switch {
	case d.spec.Backup == nil:
		return ErrNoBackupStore
	case d.seen.isEphemeral():
		return report.Waiting(controlplanev1.ImmovableReason, "a cluster with ephemeral storage cannot be restored on the target")
	case d.Restore != nil || d.Versions.Started == "":
		return report.Waiting(controlplanev1.ImmovableReason, "the cluster has not started, or is being restored")
	case d.seen.BoundClaims != nil:
		return d.seen.BoundClaims
	}
	return d.seen.NoBackupStore
}
