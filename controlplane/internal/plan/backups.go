package plan

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/report"
)

// ErrNoBackupStore is the state of a cluster whose spec names no bucket.
var ErrNoBackupStore = report.Stalled(controlplanev1.NoBackupStoreReason, "there is nowhere to keep a backup; set spec.backup")

// backUp answers a request for a backup, makes the one that a sleep waits for, and notes how the last one went.
func (d *decision) backUp(stopped error) Step {
	if step := d.answerBackupRequest(stopped); step.Problem != nil {
		return step
	}
	if err := d.seen.NoBackupStore; err != nil {
		return waitFor(err)
	}
	problem := d.noteBackups(d.seen.Jobs)
	return waitFor(problem, d.backUpBeforeSleep().Actions...)
}

func (d *decision) answerBackupRequest(stopped error) Step {
	request := d.request(d.seen.Plane, controlplanev1.BackupAnnotation)
	switch {
	case request == "":
	case d.seen.NoBackupStore != nil:
		d.answer(controlplanev1.BackupAnnotation, request, "", d.seen.NoBackupStore)
	case stopped != nil:
		d.answer(controlplanev1.BackupAnnotation, request, "", stopped)
	case d.Restore != nil: // Its pruning could take away the backup that is being verified.
	default:
		job, step := d.seen.runJob(OnDemand, request)
		if job.Ended.IsZero() {
			return step
		}
		name, _, _ := strings.Cut(job.Message, "\n")
		d.answer(controlplanev1.BackupAnnotation, request, name, step.Problem)
	}
	return Step{}
}

// noteBackups records what the last Job has found in the store, and returns an error unless the last backup succeeded.
func (s *State) noteBackups(jobs []Job) error {
	var failed Job
	for _, job := range jobs {
		switch {
		case !job.saves():
		case job.Pod != "" && !job.Ended.Before(s.BackedUpAt.Time):
			s.Backups, s.BackedUpAt = strings.Fields(job.Message), metav1.NewTime(job.Ended)
		case job.Problem != "" && job.Ended.After(failed.Ended):
			failed = job
		}
	}
	switch {
	case failed.Ended.After(s.BackedUpAt.Time):
		return report.Stalled(controlplanev1.JobFailedReason, "the last backup failed: %s", failed.Problem)
	case len(s.Backups) == 0:
		return report.Stalled("NoBackupYet", "no backup has been made yet")
	}
	return nil
}
