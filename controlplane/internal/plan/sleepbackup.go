package plan

import (
	"slices"
	"time"

	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/internal/report"
)

// Each attempt takes a snapshot of etcd, and a bucket that has failed is seldom repaired at once.
const retryBackupBeforeSleep = 10 * time.Minute

// backUpBeforeSleep saves the last use of a tenant that is about to fall asleep, since its schedule is suspended while it sleeps.
// The step's problem is why the tenant must stay awake for that. It changes no state.
func (d *decision) backUpBeforeSleep() Step {
	if !d.isDueToSleep() || !d.lacksBackupOfLastUse() {
		return Step{}
	}
	// The Job is named after the use, so that its success counts even if its node's clock is behind.
	job, step := d.seen.runJob(BeforeSleep, d.Idle.LastUse.Time.UTC().Format(time.RFC3339))
	switch {
	case job.Name != "" && job.Ended.IsZero():
		return step
	case job.Name != "" && job.Problem == "": // It has succeeded, even if its pod has been removed since.
		return Step{}
	case d.whyAwake() != nil: // It would not sleep anyway, or another Job may be making the backup.
		return Step{}
	case d.seen.NoBackupStore != nil:
		return waitFor(notBackedUp(d.seen.NoBackupStore.Error()))
	}
	// A Job for an earlier use counts too, or each use would bring a new attempt.
	i := slices.IndexFunc(d.seen.Jobs, func(job Job) bool { return job.Purpose == BeforeSleep && job.Problem != "" })
	if i < 0 {
		return step
	}
	failed := d.seen.Jobs[i]
	retryAt := failed.Ended.Add(retryBackupBeforeSleep)
	if d.seen.Now.Before(retryAt) {
		return waitFor(notBackedUp(failed.Problem + "; the next attempt is at " + retryAt.UTC().Format(time.RFC3339)))
	}
	return waitFor(report.Waiting(string(BeforeSleep), "replacing the failed Job %q", failed.Name), removeJobs(BeforeSleep))
}

func notBackedUp(why string) error {
	return report.Stalled("BackupFailed", "it stays awake until its last use is backed up, and that has failed: %s", why)
}

func (d *decision) isDueToSleep() bool {
	due := d.sleepTime()
	return !d.Asleep && !d.isStoppedForWork() && !due.IsZero() && !due.After(d.seen.Now)
}

// lacksBackupOfLastUse goes by the time of the snapshot and not by the Job's end, since a write during the upload is not in it.
func (d *decision) lacksBackupOfLastUse() bool {
	if d.spec.Backup == nil || d.spec.Backup.Schedule == "" {
		return false
	}
	// A use is saved in whole seconds, so a snapshot from the same second may be the earlier of the two.
	return len(d.Backups) == 0 || !backup.CreationTime(d.Backups[0]).Truncate(time.Second).After(d.Idle.LastUse.Time.Time)
}
