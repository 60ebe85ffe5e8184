// Package podstatus has what the agent itself says in the status of a tenant's pod: its launch, what holds it up, and its loss.
// It is pure, and changes none of its arguments.
package podstatus

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/translate"
)

// launchingReason is that of the condition Synced while a pod is on its way to the host. It is the mark of its launch.
const launchingReason = "Launching"

// Launching returns the status of a pod that is about to be sent to the host.
func Launching(status corev1.PodStatus, now metav1.Time) corev1.PodStatus {
	return With(status, corev1.PodCondition{
		Type: translate.SyncedCondition, Status: corev1.ConditionUnknown, Reason: launchingReason, LastTransitionTime: now,
	})
}

// IsLaunching reports whether a pod has that status.
func IsLaunching(source *corev1.Pod) bool { return HasReason(source, launchingReason) }

// Blocked returns a status that says what holds a pod up. One that is waiting for a node is also unschedulable, as in
// a plain cluster. If that is the reason itself, it gets no second condition.
func Blocked(status corev1.PodStatus, source *corev1.Pod, reason, message string, now metav1.Time) corev1.PodStatus {
	if source.Spec.NodeName == "" && !AwaitsOwnScheduler(source) && len(source.Spec.SchedulingGates) == 0 {
		status = withKnownTime(status, source, corev1.PodCondition{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message,
			LastTransitionTime: now,
		})
		if reason == corev1.PodReasonUnschedulable {
			return Without(status, translate.SyncedCondition)
		}
	}
	return withKnownTime(status, source, corev1.PodCondition{
		Type: translate.SyncedCondition, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: now,
	})
}

// AwaitsOwnScheduler reports whether a scheduler in the tenant has yet to bind a pod.
func AwaitsOwnScheduler(source *corev1.Pod) bool {
	return source.Spec.NodeName == "" && source.Spec.SchedulerName != corev1.DefaultSchedulerName
}

// HasReason reports whether a pod's condition Synced has this reason.
func HasReason(source *corev1.Pod, reason string) bool {
	condition := Find(source.Status.Conditions, translate.SyncedCondition)
	return condition != nil && condition.Reason == reason
}

// WasRefused reports whether the agent or the host has refused a pod at the last attempt.
func WasRefused(source *corev1.Pod) bool { return HasReason(source, translate.RefusedReason) }

// ResizePending returns a status that says why a resize has not reached the host, as a kubelet would.
func ResizePending(status corev1.PodStatus, source *corev1.Pod, mayFitLater bool, message string, now metav1.Time) corev1.PodStatus {
	reason := corev1.PodReasonInfeasible
	if mayFitLater {
		reason = corev1.PodReasonDeferred
	}
	return withKnownTime(status, source, corev1.PodCondition{
		Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: reason, Message: message, LastTransitionTime: now,
	})
}

// DebuggerBlocked returns a status that says why an ephemeral container does not start, where kubectl debug looks for that.
func DebuggerBlocked(status corev1.PodStatus, debugger corev1.EphemeralContainer, message string) corev1.PodStatus {
	status.EphemeralContainerStatuses = append(slices.Clone(status.EphemeralContainerStatuses), corev1.ContainerStatus{
		Name: debugger.Name, Image: debugger.Image,
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: message}},
	})
	return status
}

// Preempted returns the status of a pod that is about to be deleted for another's sake.
func Preempted(status corev1.PodStatus, now metav1.Time) corev1.PodStatus {
	return With(status, corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler,
		Message: "A pod of a higher priority needs its room.", LastTransitionTime: now,
	})
}

// withKnownTime is With for a status from the host. If the source has the same condition already, that keeps its time.
func withKnownTime(status corev1.PodStatus, source *corev1.Pod, condition corev1.PodCondition) corev1.PodStatus {
	return With(status, *Find(With(source.Status, condition).Conditions, condition.Type))
}

// With returns a status that has the condition. One that says the same keeps its time.
func With(status corev1.PodStatus, condition corev1.PodCondition) corev1.PodStatus {
	status.Conditions = slices.Clone(status.Conditions)
	switch current := Find(status.Conditions, condition.Type); {
	case current == nil:
		status.Conditions = append(status.Conditions, condition)
	case current.Status != condition.Status || current.Reason != condition.Reason || current.Message != condition.Message:
		*current = condition
	}
	return status
}

// Without returns a status that lacks a condition.
func Without(status corev1.PodStatus, unwanted corev1.PodConditionType) corev1.PodStatus {
	status.Conditions = slices.DeleteFunc(slices.Clone(status.Conditions), func(c corev1.PodCondition) bool { return c.Type == unwanted })
	return status
}

// Find returns nil for a condition that is not there.
func Find(conditions []corev1.PodCondition, conditionType corev1.PodConditionType) *corev1.PodCondition {
	if i := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType }); i >= 0 {
		return &conditions[i]
	}
	return nil
}
