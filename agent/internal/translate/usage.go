package translate

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// copiedBytes counts the size of a tenant's host objects, which would otherwise fill the host's etcd.
const copiedBytes corev1.ResourceName = "bytes of pods, Secrets, ConfigMaps and other copies"

const maxCopiedBytes = 256 << 20

// LeastCopySize is what a smaller object counts for.
const LeastCopySize = 4 << 10

// Count returns a number as an amount for the quota.
func Count(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.BinarySI) }

// Quota returns the totals that the agent holds.
func (t Tenant) Quota() corev1.ResourceList {
	return quota.Add(t.Limits.Quota, corev1.ResourceList{copiedBytes: Count(maxCopiedBytes)})
}

// PodUsage returns what a host pod counts for, as a ResourceQuota would have it, and its size.
func PodUsage(pod *corev1.Pod) corev1.ResourceList {
	usage := CopyUsage(pod)
	if Ended(pod) {
		return usage
	}
	usage[corev1.ResourcePods] = Count(1)
	options := resourcehelper.PodResourcesOptions{UseStatusResources: true}
	for name, amount := range resourcehelper.PodRequests(pod, options) {
		usage["requests."+name] = amount
	}
	for name, amount := range resourcehelper.PodLimits(pod, options) {
		usage["limits."+name] = amount
	}
	return usage
}

// ServiceUsage returns what a host Service counts for.
func ServiceUsage(service *corev1.Service) corev1.ResourceList {
	spec, usage := service.Spec, corev1.ResourceList{}
	if !IsHold(service.Name) {
		usage[corev1.ResourceServices] = Count(1)
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		usage[corev1.ResourceServicesLoadBalancers] = Count(1)
	}
	if HasNodePorts(spec) {
		unallocated := func(port corev1.ServicePort) bool { return port.NodePort == 0 && !AllocatesNodePorts(spec) }
		usage[corev1.ResourceServicesNodePorts] = Count(len(slices.DeleteFunc(slices.Clone(spec.Ports), unallocated)))
	}
	return usage
}

// ClaimUsage returns what a host claim counts for.
func ClaimUsage(claim *corev1.PersistentVolumeClaim) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourcePersistentVolumeClaims: Count(1),
		corev1.ResourceRequestsStorage:        *claim.Spec.Resources.Requests.Storage(),
	}
}

// CustomUsage is CopyUsage for a custom resource.
func CustomUsage[T runtime.Object](object T) corev1.ResourceList {
	content, _ := json.Marshal(object) // It has come from an API server.
	return corev1.ResourceList{copiedBytes: Count(max(len(content), LeastCopySize))}
}

// CopyUsage returns what any other host object counts for.
func CopyUsage[T interface{ Size() int }](object T) corev1.ResourceList {
	return corev1.ResourceList{copiedBytes: Count(max(object.Size(), LeastCopySize))}
}
