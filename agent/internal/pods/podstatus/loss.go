package podstatus

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// The kubelet gives this code to a container whose end it did not see.
const unknownExitCode = 137

// loss is why a pod has no host pod any more.
type loss struct{ reason, message string }

var (
	removed  = loss{"RemovedFromHost", "The pod was removed from the host."}
	slept    = loss{SleptReason, "The pod was stopped when the cluster went to sleep."}
	restored = loss{"ClusterRestored", "The cluster was restored or moved, and the pod is not on this host."}
)

// lossOf returns the likeliest cause for a pod's missing host pod.
func lossOf(config tenant.Config, source *corev1.Pod) loss {
	switch {
	case SleptThrough(config, source):
		return slept
	case source.CreationTimestamp.Time.Before(config.Restored):
		return restored
	}
	return removed
}

// IsLostToRestore reports whether a restore or a move is the likeliest cause for a pod's missing host pod.
func IsLostToRestore(config tenant.Config, source *corev1.Pod) bool {
	return lossOf(config, source) == restored
}

// Final returns the status of a pod whose host pod has gone before it had ended. One that the tenant has deleted
// was not disrupted.
func Final(config tenant.Config, source *corev1.Pod, last corev1.PodStatus, now metav1.Time) corev1.PodStatus {
	if why := lossOf(config, source); why != removed || source.DeletionTimestamp == nil {
		return lost(last, why, now)
	}
	if last.StartTime == nil {
		last.Phase = corev1.PodFailed
		return Without(last, translate.SyncedCondition)
	}
	return failed(last, "ContainerStatusUnknown", "PodFailed", now)
}

// Removed returns the last status of a pod that the host has stopped and deleted.
func Removed(last corev1.PodStatus, now metav1.Time) corev1.PodStatus {
	return lost(last, removed, now)
}

func lost(last corev1.PodStatus, why loss, now metav1.Time) corev1.PodStatus {
	status := failed(last, why.reason, why.reason, now)
	status.Reason, status.Message = why.reason, why.message
	return disrupted(status, why, now)
}

// Evicted returns the status of a pod that the host is taking away.
func Evicted(status corev1.PodStatus, now metav1.Time) corev1.PodStatus {
	return disrupted(status, removed, now)
}

func failed(last corev1.PodStatus, containerReason, podReason string, now metav1.Time) corev1.PodStatus {
	status := *last.DeepCopy()
	status.Phase = corev1.PodFailed
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range statuses {
			container := &statuses[i]
			container.Ready, container.Started = false, new(false)
			if container.State.Terminated == nil {
				container.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
					ExitCode: unknownExitCode, Reason: containerReason, FinishedAt: now,
				}}
			}
		}
	}
	for _, conditionType := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		status = With(status, corev1.PodCondition{
			Type: conditionType, Status: corev1.ConditionFalse, Reason: podReason, LastTransitionTime: now,
		})
	}
	if sandbox := Find(status.Conditions, corev1.PodReadyToStartContainers); sandbox != nil {
		status = With(status, corev1.PodCondition{Type: sandbox.Type, Status: corev1.ConditionFalse, LastTransitionTime: now})
	}
	return status
}

func disrupted(status corev1.PodStatus, why loss, now metav1.Time) corev1.PodStatus {
	if known := Find(status.Conditions, corev1.DisruptionTarget); known != nil &&
		known.Reason == corev1.PodReasonPreemptionByScheduler {
		return status
	}
	// This tells a Job's pod failure policy that the pod was not at fault.
	return With(status, corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: why.reason, LastTransitionTime: now,
	})
}

// BlocksReplacement reports whether a lost pod only keeps its controller from making a new one. A Job counts its pods itself.
func BlocksReplacement(source *corev1.Pod) bool {
	controller := metav1.GetControllerOf(source)
	isLost := slices.Contains([]string{removed.reason, slept.reason, restored.reason}, source.Status.Reason)
	return isLost && controller != nil && controller.Kind != "Job" && source.DeletionTimestamp == nil
}
