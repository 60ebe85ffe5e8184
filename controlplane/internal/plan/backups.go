package plan

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/report"
)

// ErrNoBackupStore is the state of a cluster whose spec names no bucket.
var ErrNoBackupStore = report.Stalled(controlplanev1.NoBackupStoreReason, "there is nowhere to keep a backup; set spec.backup")

// backUp answers a request for a backup, and notes how the last one went.
func (d *decision) backUp(stopped error) Step {
	if step := d.answerBackupRequest(cmp.Or(d.seen.NoBackupStore, stopped)); step.Problem != nil {
		return step
	}
	if err := d.seen.NoBackupStore; err != nil {
		return waitFor(err)
	}
	return waitFor(d.noteBackups())
}

func (d *decision) answerBackupRequest(blocker error) Step {
	request := d.request(controlplanev1.BackupAnnotation)
	switch {
	case request == "":
	case blocker != nil:
		d.answer(controlplanev1.BackupAnnotation, request, "", blocker)
	case d.Restore != nil: // Its pruning could take away the backup that is being verified.
	default:
		job, step := d.runJob(OnDemand, request)
		if job.Ended.IsZero() {
			return step
		}
		name, _, _ := strings.Cut(job.Message, "\n")
		d.answer(controlplanev1.BackupAnnotation, request, name, step.Problem)
	}
	return Step{}
}

func (d *decision) noteBackups() error {
	var failed Job
	for _, job := range d.seen.Jobs {
		switch {
		case !job.saves():
		case job.Pod != "" && !job.Ended.Before(d.BackedUpAt.Time):
			d.Backups, d.BackedUpAt = strings.Fields(job.Message), metav1.NewTime(job.Ended)
		case job.Problem != "" && job.Ended.After(failed.Ended):
			failed = job
		}
	}
	switch {
	case failed.Ended.After(d.BackedUpAt.Time):
		return report.Stalled(controlplanev1.JobFailedReason, "the last backup failed: %s", failed.Problem)
	case len(d.Backups) == 0:
		return report.Stalled("NoBackupYet", "no backup has been made yet")
	}
	return nil
}
