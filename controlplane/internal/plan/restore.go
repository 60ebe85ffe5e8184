package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// The causes of a restore.
const atCreation, onRequest, onArrival = "Creation", "Request", "Arrival"

// RestoreState is a restore under way. Until the backup is verified nothing is touched; after that it is
// carried through.
type RestoreState struct {
	Cause string `json:"cause"`
	// ID tells this restore's Jobs from those of an earlier one.
	ID string `json:"id,omitempty"`
	// Request is the annotation's value.
	Request string `json:"request,omitempty"`
	Backup  string `json:"backup,omitempty"`
	// Version and Etcd are the backup's Kubernetes and etcd, once it has been verified. That etcd reads the snapshot, and is
	// then upgraded like any other.
	Version string `json:"version,omitempty"`
	Etcd    string `json:"etcd,omitempty"`
	// Committed is set once the tenant must stay stopped until a restore succeeds.
	Committed bool `json:"stops,omitempty"`
	// Bump is what is added to the backup's revision.
	Bump int64 `json:"bump,omitempty"`
	// OtherSigningKey is set if the cluster signs tokens with another key than the backup.
	OtherSigningKey bool `json:"otherKey,omitempty"`
}

// IsAtCreation reports whether a restore is under way that spec.restoreFrom has asked for.
func (r *RestoreState) IsAtCreation() bool { return r != nil && r.Cause == atCreation }

// IsOnArrival reports whether a restore ends a move. Its backup was made after the control plane had stopped, so it undoes nothing.
func (r *RestoreState) IsOnArrival() bool { return r != nil && r.Cause == onArrival }

// IsUnverified reports whether a restore is under way that still waits for its backup to be verified.
func (r *RestoreState) IsUnverified() bool { return r != nil && r.Version == "" }

// AwaitsFirstBackup reports whether the cluster has neither data nor keys yet, because both are to come from a backup.
func (s State) AwaitsFirstBackup() bool { return s.Restore.IsAtCreation() && s.Restore.IsUnverified() }

// restore verifies the backup, waits until the tenant has stopped, and replaces its data.
func (d *decision) restore() Step {
	if d.hasArrived() {
		return waitFor(report.Waiting(string(Verifying), "it has just come from another host"))
	}
	d.takeRestoreRequest()
	restore := d.Restore
	if restore == nil {
		return waitFor(d.lastRefusal())
	}
	if restore.IsAtCreation() {
		if d.spec.RestoreFrom == nil {
			return waitFor(report.Waiting("NoSource", "the cluster was made to be restored; set spec.restoreFrom again, or delete it"))
		}
		if name := string(d.spec.RestoreFrom.Name); name != restore.Backup {
			restore.Backup, restore.Version = name, ""
		}
	}
	if err := d.seen.NoRestoreStore; err != nil {
		return waitFor(d.refuseRestore(err))
	}
	if restore.IsUnverified() {
		if step := d.verifyBackup(); restore.IsUnverified() {
			return step
		}
	}
	if err := d.seen.awaitStopped(tenant.Agent, tenant.APIServer, tenant.Etcd); err != nil {
		return waitFor(err)
	}
	return d.replaceData()
}

var backupNameShape = regexp.MustCompile(`^([-\w][-.\w]*/)*[-\w][-.\w]*\.backup$`)

func (d *decision) takeRestoreRequest() {
	request, current := d.request(d.seen.Plane, controlplanev1.RestoreAnnotation), d.Restore
	if request == "" || current.IsAtCreation() || current != nil && current.Request == request {
		return
	}
	refuse := func(why error) { d.answer(controlplanev1.RestoreAnnotation, request, "", why) }
	switch name, _, _ := strings.Cut(request, "#"); {
	case !backupNameShape.MatchString(name) || len(name) > 256:
		refuse(fmt.Errorf("%q is no backup's name; `nestling backup --list` shows them", name))
	case d.seen.isEphemeral() || d.Move != nil:
		refuse(errors.New("a cluster that is ephemeral or prepared for a move cannot be restored in place"))
	default:
		if current != nil && current.Cause == onRequest {
			d.answer(controlplanev1.RestoreAnnotation, current.Request, "", errors.New("a later request has replaced it"))
		}
		committed := current != nil && current.Committed
		d.Restore = &RestoreState{Cause: onRequest, ID: d.seen.RandomID, Request: request, Backup: name, Committed: committed}
	}
}

func (d *decision) lastRefusal() error {
	given := d.answerTo(controlplanev1.RestoreAnnotation)
	if given.FailureMessage != "" && given.Value == d.seen.Plane.Annotations[given.Annotation] {
		return report.Stalled("Refused", "nothing was touched: %s", given.FailureMessage)
	}
	return nil
}

// refuseRestore drops the request if the tenant still runs, because a retry days later would erase everything written
// since. A stopped tenant keeps retrying.
func (d *decision) refuseRestore(why error) error {
	why = report.Waiting("Refused", "the backup %s cannot be restored: %v", d.Restore.Backup, why)
	if d.Restore.Committed {
		return why
	}
	d.answer(controlplanev1.RestoreAnnotation, d.Restore.Request, "", why)
	d.Restore = nil
	return d.lastRefusal()
}

func (d *decision) verifyBackup() Step {
	restore := d.Restore
	// Such a Job prunes old backups at its end, and could remove the one that has just been verified.
	if i := slices.IndexFunc(d.seen.Jobs, func(job Job) bool { return job.saves() && job.Ended.IsZero() }); i >= 0 {
		running := d.seen.Jobs[i]
		return waitFor(report.Waiting(string(Verifying), "stopping the Job %q", running.Name), removeJobs(running.Purpose, Verifying))
	}
	job, step := d.seen.retryJob(Verifying, restore.ID+restore.Backup)
	if job.hasFailed() {
		step.Problem = d.refuseRestore(step.Problem)
	}
	if job.Pod == "" {
		return step
	}
	found := job.Verified
	switch {
	case found == nil:
		return waitFor(report.Waiting(string(Verifying), "reading what the Job %q has found", job.Name))
	case found.OtherPassphrase:
		return waitFor(found.Unknown, removeJobs(Verifying))
	case found.Unknown != nil:
		return waitFor(found.Unknown)
	}
	contents := found.UpToDate(restore.Backup, d.seen.Cluster)
	if err := d.fits(contents); err != nil {
		return waitFor(d.refuseRestore(err))
	}
	// The keys that the cluster has are kept. They may be newer, and its clients trust them.
	if !found.HasKeys {
		var create CreateKeys
		// A copy gets new keys, so that its credentials do not work for the original.
		if contents.Cluster == d.seen.Cluster {
			create.From = contents.Keys
		}
		return waitFor(report.Waiting(string(Verifying), "giving the cluster its keys"), create)
	}
	if restore.IsAtCreation() {
		d.Issuers = IssuerState{}
		if contents.Cluster == d.seen.Cluster {
			d.Issuers.ID = contents.IssuerID
		}
	}
	d.makeRoomFor(contents.SnapshotBytes)
	d.Revision = nextRevision(d.seen.Now, d.Revision, contents.Revision)
	restore.Bump, restore.OtherSigningKey = d.Revision-contents.Revision, found.OtherSigningKey
	restore.Version, restore.Etcd, restore.Committed = contents.KubernetesVersion, contents.EtcdVersion, true
	return Step{}
}

// revisionGap is more writes than a cluster makes between two restores that follow each other closely.
const revisionGap = 1_000_000_000

// nextRevision returns a revision above any that clients have seen; otherwise their watches would silently miss changes.
// etcd makes fewer than one revision a microsecond, so the clock is a safe bound even if the state was lost.
func nextRevision(now time.Time, lastRestore, backup int64) int64 {
	return max(now.UnixMicro(), lastRestore+revisionGap, backup+revisionGap)
}

func (d *decision) fits(contents backup.Contents) error {
	written := contents.KubernetesVersion
	if _, err := utilversion.ParseSemantic(written); err != nil {
		return err
	}
	if (VersionState{Started: written}).Allows(d.spec.Version) != nil {
		return fmt.Errorf("it is of Kubernetes %s, and spec.version must be that or at most one minor version later", written)
	}
	if contents.HasDedicatedNodes != d.HasDedicatedNodes {
		return errors.New("it is of a cluster with another spec.nodes.type than this one's NestedCluster has")
	}
	if !sets.New(d.seen.EncryptionKeys...).HasAll(contents.EncryptionKeys...) {
		return errors.New("its Secrets are encrypted at rest with a key that spec.apiServer.encryption lacks; " +
			"add it, under the name that it had")
	}
	return nil
}

// replaceData makes the backup the data of a cluster of one member. The others then join it anew.
func (d *decision) replaceData() Step {
	restore, claim := d.Restore, d.seen.Members[0].Claim
	waiting := report.Waiting(string(Restoring), "preparing etcd's volumes")
	if err := d.seen.MembersUnknown; err != nil {
		return waitFor(err)
	}
	if claim == "" {
		return waitFor(waiting, CreateClaim{0})
	}
	if _, step := d.seen.retryJob(Restoring, restore.ID+restore.Backup+string(claim)); step.Problem != nil {
		return step
	}
	if removals := d.etcd().removeClaimsFrom(1); len(removals) > 0 {
		return waitFor(waiting, removals...)
	}
	if restore.Cause == onRequest {
		d.answer(controlplanev1.RestoreAnnotation, restore.Request, restore.Backup, nil)
	}
	d.Etcd = EtcdState{HasServed: true, Version: restore.Etcd, Volumes: map[int]types.UID{0: claim}}
	d.Versions = VersionState{Started: restore.Version, Complete: restore.Version}
	d.Restore, d.RestoredAt = nil, d.seen.now()
	return Step{Actions: []Action{removeJobs(Verifying, Restoring)}}
}
