package hostpod

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/translate"
)

// hostConditions are the conditions that flow up. All others belong to the tenant's controllers.
var hostConditions = []corev1.PodConditionType{
	corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.ContainersReady,
	corev1.PodReady, corev1.PodResizePending, corev1.PodResizeInProgress, corev1.DisruptionTarget, corev1.AllContainersRestarting,
}

// Status returns the status of a tenant's pod, given the host pod that runs it.
func Status(settings translate.Tenant, source, host *corev1.Pod) corev1.PodStatus {
	if translate.Ended(source) && source.Status.Phase != host.Status.Phase {
		return source.Status
	}
	from := host.Status.DeepCopy()
	hideSetup(from, source)
	status := corev1.PodStatus{
		Phase: from.Phase, Reason: from.Reason, Message: settings.Message(from.Message),
		HostIP: from.HostIP, HostIPs: from.HostIPs, PodIP: from.PodIP, PodIPs: from.PodIPs, StartTime: from.StartTime,
		InitContainerStatuses:      containerStatuses(settings, from.InitContainerStatuses, source),
		ContainerStatuses:          containerStatuses(settings, from.ContainerStatuses, source),
		EphemeralContainerStatuses: containerStatuses(settings, from.EphemeralContainerStatuses, source),
		// The class may not change, and the host's defaults can give the host pod another.
		QOSClass:           source.Status.QOSClass,
		ObservedGeneration: source.Status.ObservedGeneration,
	}
	if source.Spec.Resources != nil {
		status.Resources, status.AllocatedResources = from.Resources, from.AllocatedResources
	}
	if from.ObservedGeneration > 0 && from.ObservedGeneration == host.Generation && !isBehind(settings.Limits, source, host) {
		status.ObservedGeneration = source.Generation
	}
	for _, condition := range from.Conditions {
		if slices.Contains(hostConditions, condition.Type) {
			condition.Message, condition.ObservedGeneration = settings.Message(condition.Message), status.ObservedGeneration
			// The tenant's own binding has a later time than the host's, which is not worth a write.
			own := podstatus.Find(source.Status.Conditions, condition.Type)
			if condition.Type == corev1.PodScheduled && own != nil && own.Status == condition.Status {
				condition.LastTransitionTime = own.LastTransitionTime
			}
			status.Conditions = append(status.Conditions, condition)
		}
	}
	for _, condition := range source.Status.Conditions {
		// A disruption can start on either side.
		tenants := !slices.Contains(hostConditions, condition.Type) || condition.Type == corev1.DisruptionTarget
		// The mark of a launch stays until the status shows a start.
		stale := condition.Type == translate.SyncedCondition && (!podstatus.IsLaunching(source) || translate.Started(host))
		if tenants && !stale && podstatus.Find(status.Conditions, condition.Type) == nil {
			status.Conditions = append(status.Conditions, condition)
		}
	}
	status = withEarlierRuns(status, source, host)
	if translate.Ended(host) && !translate.Ended(source) && host.DeletionTimestamp != nil && source.DeletionTimestamp == nil {
		return podstatus.Removed(status, *host.DeletionTimestamp) // It did not succeed, whatever it exited with.
	}
	return status
}

// containerStatuses leaves out containers that the host has injected.
func containerStatuses(settings translate.Tenant, statuses []corev1.ContainerStatus, source *corev1.Pod) []corev1.ContainerStatus {
	statuses = slices.DeleteFunc(statuses, func(status corev1.ContainerStatus) bool {
		return containerNamed(&source.Spec, status.Name) == nil
	})
	for i, status := range statuses {
		// kubectl describe crashes on a request that only the status has, such as one of the host's defaults.
		own := containerNamed(&source.Spec, status.Name).Resources
		statuses[i].AllocatedResources = among(status.AllocatedResources, own.Requests)
		if actual := status.Resources; actual != nil {
			actual.Requests, actual.Limits = among(actual.Requests, own.Requests), among(actual.Limits, own.Limits)
		}
		if waiting := status.State.Waiting; waiting != nil {
			waiting.Message = settings.Message(waiting.Message)
		}
	}
	return statuses
}

func among(amounts, named corev1.ResourceList) corev1.ResourceList {
	return quotav1.Mask(amounts, quotav1.ResourceNames(named))
}
