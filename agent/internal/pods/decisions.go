package pods

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// These decide when a pod, or a copy for it, is deleted. They are pure.

// ending is how the end of a pod on one side is passed on to the other.
type ending int

const (
	goesOn ending = iota
	// deleteOnHost is for a pod that the tenant has deleted, or has given less time to stop.
	deleteOnHost
	// stopOnHost is for one that has ended in the tenant alone. Its controller may have replaced it already.
	stopOnHost
	// evictInTenant is for one that the host is taking away. Its controller should start a replacement now.
	evictInTenant
)

// endingOf also returns the grace period for the deletion.
func endingOf(source, host *corev1.Pod) (ending, *int64) {
	grace, onHost := source.DeletionGracePeriodSeconds, host.DeletionGracePeriodSeconds
	switch {
	case grace != nil && hostGrace(*grace, host) != nil:
		return deleteOnHost, hostGrace(*grace, host)
	case grace == nil && onHost == nil && translate.Ended(source) && !translate.Ended(host):
		return stopOnHost, nil
	case grace == nil && onHost != nil && metav1.GetControllerOf(source) != nil && !translate.Ended(source):
		return evictInTenant, onHost
	}
	return goesOn, nil
}

// hostGrace returns the grace period with which a host pod is to be deleted, or nil if it has no more than that already.
func hostGrace(asked int64, host *corev1.Pod) *int64 {
	// A grace period of zero would drop the host pod before its containers have stopped.
	grace := min(max(asked, 1), hostpod.MaxGraceSeconds)
	if given := host.DeletionGracePeriodSeconds; given != nil && *given <= grace {
		return nil
	}
	return &grace
}

// mayRemove reports whether a pod that has ended, and has no host pod, is to be deleted without grace. Its finalizers still hold it.
func mayRemove(source *corev1.Pod) bool {
	// Even a deletion without grace takes two writes, and an API server may die between them.
	isHalfDeleted := source.DeletionTimestamp != nil && len(source.Finalizers) == 0
	return ptr.Deref(source.DeletionGracePeriodSeconds, 0) > 0 || isHalfDeleted || !runsOnce(source) && podstatus.BlocksReplacement(source)
}

// mayWithdraw reports whether a host pod can be deleted and sent again.
func mayWithdraw(source, host *corev1.Pod, predatesRestore bool) bool {
	awaitsNode := host.Spec.NodeName == "" && host.DeletionTimestamp == nil && !translate.Started(host)
	isNew, isRestart := !translate.Started(source) && !predatesRestore, !runsOnce(source) && podstatus.IsStopped(source)
	return awaitsNode && source.DeletionTimestamp == nil && (isNew || isRestart)
}

// mayPreempt reports whether deleting another pod is allowed, and could make room.
func mayPreempt(source, other *corev1.Pod, now time.Time) bool {
	return ptr.Deref(source.Spec.PreemptionPolicy, "") != corev1.PreemptNever && priorityOf(other) < priorityOf(source) &&
		!translate.Ended(other) && !stuckAfter(other, now).Before(now)
}

// isAgentsCopy reports whether a host Secret or ConfigMap may go once no pod uses it. The tenant then has all that it held.
func isAgentsCopy(id tenant.ID, host metav1.Object) bool {
	return id.Owns(host) && !tenant.IsOperators(host)
}

// mayRemoveUnserved reports whether a pod whose host namespace is not open is to be deleted without grace. If that namespace is
// only on its way, the pod may still be found there.
func mayRemoveUnserved(source *corev1.Pod, isRefused bool) bool {
	return isRefused && source.DeletionTimestamp != nil && !translate.Started(source)
}
