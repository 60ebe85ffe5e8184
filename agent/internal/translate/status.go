package translate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/tenant"
)

// SyncedCondition is on a tenant's pod or Service, and false, while something keeps it off the host.
const SyncedCondition corev1.PodConditionType = tenant.Domain + "/Synced"

// RefusedReason is for what the agent or the host will not have.
const RefusedReason = "Refused"

// Started reports whether a kubelet has ever taken up a pod.
func Started(pod *corev1.Pod) bool {
	return pod.Status.StartTime != nil || pod.Status.Phase != corev1.PodPending
}

// Ended reports whether a pod has run to its end.
func Ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsReady reports whether a pod's status says so.
func IsReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}

// Message rewrites a message of the host so that it has the tenant's names.
func (t Tenant) Message(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, t.ID.Prefix(), ""), copyPrefix, "")
}
