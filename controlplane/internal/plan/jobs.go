package plan

import (
	"cmp"
	"slices"
	"time"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// Purpose tells the Jobs apart. It is also the reason of the condition that waits for one.
type Purpose string

// The first four save a backup.
const (
	Scheduled   Purpose = "Scheduled"
	OnDemand    Purpose = "BackingUp"
	ForMove     Purpose = "BackingUpForMove"
	BeforeSleep Purpose = "BackingUpBeforeSleep"
	Verifying   Purpose = "Verifying"
	Restoring   Purpose = "Restoring"
)

const retryFailedJob = 30 * time.Second

// runJob returns a step that has no problem once the Job has succeeded. The same purpose and request always
// name the same Job, so a restarted manager finds it again.
func (o Observed) runJob(purpose Purpose, request string) (Job, Step) {
	name := o.Cluster.ObjectName(tenant.Backup) + "-" + tenant.Hash(string(purpose)+request)
	running := report.Waiting(string(purpose), "the Job %q is at work", name)
	i := slices.IndexFunc(o.Jobs, func(job Job) bool { return job.Name == name })
	if i < 0 {
		return Job{}, waitFor(running, StartJob{name, purpose})
	}
	switch job := o.Jobs[i]; {
	case job.Ended.IsZero() && job.Problem != "":
		return job, waitFor(report.Waiting(string(purpose), "the Job %q cannot run: %s", name, job.Problem))
	case job.Ended.IsZero():
		return job, waitFor(running)
	case job.Pod == "":
		return job, waitFor(report.Waiting(controlplanev1.JobFailedReason, "%s", cmp.Or(job.Problem, "the Job's pod is gone")))
	default:
		return job, Step{}
	}
}

// retryJob is runJob for work that must not be given up.
func (o Observed) retryJob(purpose Purpose, request string) (Job, Step) {
	job, step := o.runJob(purpose, request)
	if job.hasFailed() && o.Now.Sub(job.Ended) > retryFailedJob {
		step.Actions = []Action{removeJobs(purpose)}
	}
	return job, step
}

func (j Job) saves() bool {
	return slices.Contains([]Purpose{Scheduled, OnDemand, ForMove, BeforeSleep}, j.Purpose)
}

func (j Job) hasFailed() bool { return !j.Ended.IsZero() && j.Pod == "" }

func (o Observed) hasJob(purpose Purpose) bool {
	return slices.ContainsFunc(o.Jobs, func(job Job) bool { return job.Purpose == purpose })
}

func removeJobs(purposes ...Purpose) Action { return RemoveJobs{purposes} }
