package workload

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

const (
	// A run that is shorter than this may be one of a crash loop.
	shortRun = 2 * time.Minute
	// A restarted controller manager waits 20 seconds for its Lease, and only then starts what may crash it again.
	provingTime = 45 * time.Second
)

// RunsSteadily returns nil if one of these pods is ready, has the component, and has not just restarted after a crash. It is for a
// component that reports ready before it has begun its work.
func RunsSteadily(ctx context.Context, host *owned.Host, pods []corev1.Pod, component tenant.Component) error {
	ready := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !IsReady(&pod) || !StatusOf(&pod, component).Ready })
	if len(ready) > 0 {
		return runsSteadily(ready, host.Clock.Now())
	}
	if problem := FirstProblem(ctx, host, pods); problem != nil {
		return problem
	}
	return report.Waiting("Starting", "waiting for the %s to be ready", component)
}

func runsSteadily(ready []corev1.Pod, now time.Time) (problem error) {
	for _, pod := range ready {
		exit := recentCrash(&pod, now)
		if exit == nil {
			return nil
		}
		problem = report.Waiting(crashingReason, "pod %s %s", pod.Name, describeExit(exit))
	}
	return problem
}

func recentCrash(pod *corev1.Pod, now time.Time) *corev1.ContainerStateTerminated {
	for _, container := range pod.Status.ContainerStatuses {
		running, exit := container.State.Running, container.LastTerminationState.Terminated
		if running == nil || exit == nil {
			continue
		}
		if exit.FinishedAt.Sub(exit.StartedAt.Time) < shortRun && now.Sub(running.StartedAt.Time) < provingTime {
			return exit
		}
	}
	return nil
}
