package fit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"nestling.example/nestling/agent/internal/nodes/tenantnode"
)

// ExtendedRequests returns what a pod asks for of any extended resource.
func ExtendedRequests(pod *corev1.Pod) corev1.ResourceList {
	asks := func(container corev1.Container) bool {
		return slices.ContainsFunc(quotav1.ResourceNames(container.Resources.Requests), tenantnode.IsExtended)
	}
	if !slices.ContainsFunc(pod.Spec.Containers, asks) && !slices.ContainsFunc(pod.Spec.InitContainers, asks) {
		return nil
	}
	requests := quotav1.RemoveZeros(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	maps.DeleteFunc(requests, func(name corev1.ResourceName, _ resource.Quantity) bool { return !tenantnode.IsExtended(name) })
	return requests
}

// OwnRequests returns what a pod asks for of the resources that the tenant has given these nodes.
func OwnRequests(pod *corev1.Pod, nodes []*corev1.Node) corev1.ResourceList {
	return quotav1.Mask(ExtendedRequests(pod), tenantnode.OwnResourceNames(nodes))
}
