package hostpod

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// MaxGraceSeconds keeps a pod that will not stop from holding up a drain, or its cluster's deletion.
const MaxGraceSeconds = 3600

// As from a LimitRange, a container gets these for a resource that the quota limits and that it does not ask for.
var (
	defaultRequests = corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("50m"),
		corev1.ResourceMemory:           resource.MustParse("64Mi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("64Mi"),
	}
	defaultLimits = corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("500m"),
		corev1.ResourceMemory:           resource.MustParse("512Mi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Gi"),
	}
)

// leastRequests are for what no quota counts. With none, the host's scheduler would put any number of pods on a node.
var leastRequests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")}

func checkImages(settings translate.Tenant, spec *corev1.PodSpec) error {
	allowed := settings.Limits.Images
	for _, container := range containers(spec) {
		if err := settings.Require(fmt.Sprintf("the image of the container %q", container.Name), container.Image, allowed); err != nil {
			return err
		}
	}
	for i, volume := range spec.Volumes {
		if volume.Image != nil {
			if err := settings.Require(fmt.Sprintf("spec.volumes[%d].image.reference", i), volume.Image.Reference, allowed); err != nil {
				return err
			}
		}
	}
	return nil
}

// applyLimits gives a pod the placement and runtime that the host's admin or the tenant's operator has chosen.
func applyLimits(limits tenant.Limits, spec *corev1.PodSpec) error {
	for key, value := range limits.NodeSelector {
		if own, set := spec.NodeSelector[key]; set && own != value {
			field := fmt.Sprintf("spec.nodeSelector[%s]", key)
			return translate.Refuse(field, fmt.Sprintf("this cluster's pods run where it is %q; remove it", value))
		}
	}
	if len(limits.NodeSelector) > 0 {
		spec.NodeSelector = labels.Merge(spec.NodeSelector, limits.NodeSelector)
	}
	spec.Tolerations = append(spec.Tolerations, limits.Tolerations...)
	if grace := spec.TerminationGracePeriodSeconds; grace != nil {
		*grace = min(*grace, MaxGraceSeconds)
	}
	spec.PriorityClassName = tenant.WorkloadPriority
	if class := limits.RuntimeClassName; class != "" {
		spec.RuntimeClassName = &class
	}
	return nil
}

// defaultResources keeps a pod from escaping the quota or the scheduler's count by asking for nothing.
func defaultResources(limits tenant.Limits, spec *corev1.PodSpec) {
	whole := ptr.Deref(spec.Resources, corev1.ResourceRequirements{})
	for _, container := range containers(spec) {
		for name, request := range defaultRequests {
			own := &container.Resources
			_, hasRequest := own.Requests[name]
			_, hasLimit := own.Limits[name]
			_, countsRequests := limits.Quota["requests."+name]
			_, countsLimits := limits.Quota["limits."+name]
			_, podHasRequest := whole.Requests[name]
			_, podHasLimit := whole.Limits[name]
			if isDebugger(spec, container) || hasLimit || podHasLimit {
				continue
			}
			least, hasLeast := leastRequests[name]
			switch {
			case hasRequest || podHasRequest && !countsLimits:
			case podHasRequest:
				// Together the containers may not ask for more than the pod, and a limit alone would pass for a request.
				own.Requests = overlaid(own.Requests, corev1.ResourceList{name: resource.Quantity{}})
			case countsRequests || countsLimits:
				own.Requests = overlaid(own.Requests, corev1.ResourceList{name: request})
			case hasLeast && spec.Resources == nil:
				own.Requests = overlaid(own.Requests, corev1.ResourceList{name: least})
			}
			if countsLimits {
				own.Limits = overlaid(own.Limits, quotav1.Mask(quotav1.Max(defaultLimits, own.Requests), []corev1.ResourceName{name}))
			}
		}
	}
}
