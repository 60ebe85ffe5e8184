package pods

import (
	"cmp"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/quota"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// withObstacles returns a status from the host that also says what has not reached the host, and why.
func withObstacles(status corev1.PodStatus, source *corev1.Pod, tokenErr error, failed failedChanges, now metav1.Time) corev1.PodStatus {
	if status.Phase != corev1.PodPending {
		tokenErr = nil
	}
	// Until a pod has started, this condition is the mark of its launch.
	if problem := cmp.Or(asObstacle(tokenErr), asObstacle(failed.other)); problem != nil && translate.Started(&corev1.Pod{Status: status}) {
		status = translate.Hindered(status, source, problem.Reason, problem.Message, now)
	}
	// A pod that has never changed differs from its host pod only by the host's admission.
	if problem := asObstacle(failed.resize); problem != nil && source.Generation != 1 {
		mayFit := problem.Reason == quota.ExceededReason || syncerror.IsHostQuota(problem)
		status = translate.ResizePending(status, source, mayFit, problem.Message, now)
	}
	for _, debugger := range source.Spec.EphemeralContainers {
		if problem := asObstacle(failed.debuggers[debugger.Name]); problem != nil {
			status = translate.DebuggerHindered(status, debugger, problem.Message)
		}
	}
	// A refusal is an answer too.
	if asObstacle(failed.all()) != nil && status.ObservedGeneration > 0 {
		status.ObservedGeneration = source.Generation
	}
	return status
}

func asObstacle(err error) *syncerror.SyncError {
	problem, _ := errors.AsType[*syncerror.SyncError](err)
	return problem
}
