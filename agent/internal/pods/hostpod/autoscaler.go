package hostpod

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/tenant"
)

const (
	safeToEvictAnnotation  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	localVolumesAnnotation = safeToEvictAnnotation + "-local-volumes"
)

// replacingKinds are the owners whose pods Cluster Autoscaler expects to come back.
var replacingKinds = []string{"DaemonSet", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"}

// safeToEvict is what Cluster Autoscaler would make of the tenant's pod. It must be told, because it does
// not know the host pod's owner. The tenant's requests end with the drain limit.
func safeToEvict(limits tenant.Limits, source *corev1.Pod, around Surroundings) string {
	switch request := source.Annotations[safeToEvictAnnotation]; {
	case around.DrainOverdue:
		return "true"
	case request == "true", request == "false" && limits.DrainBlockSeconds > 0:
		return request
	}
	owner, mayGo := metav1.GetControllerOf(source), strings.Split(source.Annotations[localVolumesAnnotation], ",")
	hasLocalData := slices.ContainsFunc(source.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.EmptyDir != nil && volume.EmptyDir.Medium != corev1.StorageMediumMemory && !slices.Contains(mayGo, volume.Name)
	})
	if owner != nil && slices.Contains(replacingKinds, owner.Kind) && (!hasLocalData || owner.Kind == "DaemonSet") {
		return "true"
	}
	// The unknown owner keeps the node. A "false" would do more: GKE Autopilot takes it for a paid request.
	return ""
}
