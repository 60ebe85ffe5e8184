package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/tenant"
)

func statusesOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// StatusOf returns the status of a component's container, which is empty if the pod has none.
func StatusOf(pod *corev1.Pod, component tenant.Component) corev1.ContainerStatus {
	for _, container := range statusesOf(pod) {
		if container.Name == string(component) {
			return container
		}
	}
	return corev1.ContainerStatus{}
}

// APIServerIsReady reports whether a pod's API server is ready. The pod itself is not while a controller beside it starts or crashes.
func APIServerIsReady(pod *corev1.Pod) bool {
	// On a lost node all containers stay ready, and only the pod's condition changes.
	isNotReady := func(container corev1.ContainerStatus) bool { return !container.Ready }
	onlyWaitsForControllers := StatusOf(pod, tenant.APIServer).Ready && slices.ContainsFunc(pod.Status.ContainerStatuses, isNotReady)
	return IsReady(pod) || pod.DeletionTimestamp == nil && onlyWaitsForControllers
}

// lasting returns a pod's sidecars and main containers.
func lasting(pod *corev1.PodSpec) (all []*corev1.Container) {
	for i, container := range pod.InitContainers {
		if container.RestartPolicy != nil {
			all = append(all, &pod.InitContainers[i])
		}
	}
	for i := range pod.Containers {
		all = append(all, &pod.Containers[i])
	}
	return all
}
