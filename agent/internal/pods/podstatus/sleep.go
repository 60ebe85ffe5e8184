package podstatus

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// SleptReason is that of a container which a sleep has stopped, and of a pod which it has ended.
const SleptReason = "ClusterSlept"

// LongestStart is the age at which a pod that has not started is more likely stuck.
const LongestStart = 10 * time.Minute

// PredatesWake reports whether a pod is older than the end of the tenant's last sleep.
func PredatesWake(config tenant.Config, source *corev1.Pod) bool {
	return config.Asleep || source.CreationTimestamp.Time.Before(config.WokeAt)
}

// SleptThrough reports whether none of a pod's containers has started since the tenant's last sleep, with no restore or move after that.
func SleptThrough(config tenant.Config, source *corev1.Pod) bool {
	wokeLast := config.WokeAt.After(config.Restored)
	return config.Asleep || wokeLast && PredatesWake(config, source) && lastStart(source.Status).Before(config.WokeAt)
}

// IsAtWork is true of a Job's pod, and of any other that is meant to end, while it runs or may well be about to.
func IsAtWork(pod *corev1.Pod, now time.Time) bool {
	runs := func(container corev1.ContainerStatus) bool { return container.State.Running != nil }
	isStarting := now.Sub(pod.CreationTimestamp.Time) < LongestStart || slices.ContainsFunc(pod.Status.InitContainerStatuses, runs)
	return pod.Spec.RestartPolicy != corev1.RestartPolicyAlways && pod.DeletionTimestamp == nil &&
		(pod.Status.Phase == corev1.PodRunning || pod.Status.Phase == corev1.PodPending && isStarting)
}

func lastStart(status corev1.PodStatus) (last time.Time) {
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		for _, state := range []corev1.ContainerState{container.State, container.LastTerminationState} {
			if state.Running != nil && state.Running.StartedAt.After(last) {
				last = state.Running.StartedAt.Time
			}
			if state.Terminated != nil && state.Terminated.StartedAt.After(last) {
				last = state.Terminated.StartedAt.Time
			}
		}
	}
	return last
}

// IsStopped reports whether a pod has the status that Stopped returns.
func IsStopped(source *corev1.Pod) bool {
	return !translate.Ended(source) && slices.ContainsFunc(source.Status.ContainerStatuses, func(container corev1.ContainerStatus) bool {
		return container.State.Waiting != nil && container.State.Waiting.Reason == SleptReason
	})
}

// Stopped returns the status of a pod whose containers start again when the tenant wakes. Its address may be another pod's by now.
func Stopped(last corev1.PodStatus, now metav1.Time) corev1.PodStatus {
	status := *last.DeepCopy()
	status.PodIP, status.PodIPs = "", nil
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range statuses {
			container := &statuses[i]
			if exit := lastExit(*container, now); exit != nil {
				container.LastTerminationState = corev1.ContainerState{Terminated: exit}
			}
			container.Ready, container.Started = false, new(false)
			container.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: SleptReason}}
		}
	}
	// An ephemeral container does not start again.
	for i, debugger := range status.EphemeralContainerStatuses {
		if exit := lastExit(debugger, now); exit != nil {
			status.EphemeralContainerStatuses[i].State = corev1.ContainerState{Terminated: exit}
		}
	}
	for _, conditionType := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		status = With(status, corev1.PodCondition{
			Type: conditionType, Status: corev1.ConditionFalse, Reason: SleptReason, LastTransitionTime: now,
		})
	}
	return status
}

// lastExit returns how a container's present run has ended by now, or nil if it is waiting.
func lastExit(container corev1.ContainerStatus, now metav1.Time) *corev1.ContainerStateTerminated {
	if running := container.State.Running; running != nil {
		return &corev1.ContainerStateTerminated{
			ExitCode: unknownExitCode, Reason: SleptReason, ContainerID: container.ContainerID,
			StartedAt: running.StartedAt, FinishedAt: now,
		}
	}
	return container.State.Terminated
}
