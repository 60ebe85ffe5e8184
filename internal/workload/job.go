package workload

import (
	"cmp"
	"context"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/owned"
)

// RunOnce returns a Job that makes one attempt. Its controller decides on another.
func RunOnce(template corev1.PodTemplateSpec, deadline time.Duration) batchv1.JobSpec {
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return batchv1.JobSpec{BackoffLimit: new(int32(0)), ActiveDeadlineSeconds: new(int64(deadline.Seconds())), Template: template}
}

// Outcome is how far a Job has come.
type Outcome struct {
	// Ended is zero while it runs.
	Ended time.Time
	// Problem is why it has failed, or why it cannot start.
	Problem string
	// Pod and Message are those of a Job that has succeeded: the pod's name, and its termination message.
	Pod, Message string
}

// OutcomeOf looks at a Job and its pod.
func OutcomeOf(ctx context.Context, host *owned.Host, job *batchv1.Job) (outcome Outcome) {
	var pods corev1.PodList
	_ = host.List(ctx, &pods, client.InNamespace(job.Namespace), client.MatchingLabels{batchv1.ControllerUidLabel: string(job.UID)})
	for _, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && condition.Type == batchv1.JobFailed {
			outcome.Ended, outcome.Problem = condition.LastTransitionTime.Time, condition.Message
		}
	}
	for _, pod := range pods.Items {
		_, stuck := PodProblem(&pod)
		outcome.Problem = cmp.Or(stuck, outcome.Problem)
		for _, container := range statusesOf(&pod) {
			switch exit := container.State.Terminated; {
			case exit == nil:
			case pod.Status.Phase == corev1.PodSucceeded:
				outcome = Outcome{Ended: exit.FinishedAt.Time, Pod: pod.Name, Message: exit.Message}
			case exit.ExitCode != 0 && !outcome.Ended.IsZero():
				outcome.Problem = cmp.Or(strings.TrimPrefix(strings.TrimSpace(exit.Message), "error: "), exit.Reason)
			}
		}
	}
	switch {
	case len(pods.Items) > 0 || outcome.Problem != "":
	case job.Status.CompletionTime != nil:
		outcome.Ended = job.Status.CompletionTime.Time
	default:
		outcome.Problem = LastWarning(ctx, host.Live, job)
	}
	return outcome
}
