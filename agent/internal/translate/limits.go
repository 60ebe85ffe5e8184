package translate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/tenant"
)

// passedAnnotation lists the tenant's annotations on a host object, to tell them from the host's.
const passedAnnotation = tenant.Domain + "/passed"

// MaxGraceSeconds keeps a pod that will not stop from holding up a drain, or its cluster's deletion.
const MaxGraceSeconds = 3600

// What a container gets that names no amount of something under quota, as from a LimitRange.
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

// Require refuses a value that the tenant's limits do not allow in a field.
func (t Tenant) Require(field, value string, allowed tenant.Allowed) error {
	if allowed.Has(value) {
		return nil
	}
	return &Refusal{field, fmt.Sprintf("%q is not among what %s allows (%s)", value, t.Limits.Source, allowed)}
}

func (t Tenant) checkImages(spec *corev1.PodSpec) error {
	for _, container := range containers(spec) {
		if err := t.Require(fmt.Sprintf("the image of the container %q", container.Name), container.Image, t.Limits.Images); err != nil {
			return err
		}
	}
	for i, volume := range spec.Volumes {
		if volume.Image != nil {
			if err := t.Require(fmt.Sprintf("spec.volumes[%d].image.reference", i), volume.Image.Reference, t.Limits.Images); err != nil {
				return err
			}
		}
	}
	return nil
}

// impose gives a pod the placement and runtime that the host's admin or the tenant's operator has chosen.
func (t Tenant) impose(spec *corev1.PodSpec) error {
	for key, value := range t.Limits.NodeSelector {
		if own, set := spec.NodeSelector[key]; set && own != value {
			field := fmt.Sprintf("spec.nodeSelector[%s]", key)
			return &Refusal{field, fmt.Sprintf("this cluster's pods run where it is %q; remove it", value)}
		}
	}
	if len(t.Limits.NodeSelector) > 0 {
		spec.NodeSelector = labels.Merge(spec.NodeSelector, t.Limits.NodeSelector)
	}
	spec.Tolerations = append(spec.Tolerations, t.Limits.Tolerations...)
	if grace := spec.TerminationGracePeriodSeconds; grace != nil {
		*grace = min(*grace, MaxGraceSeconds)
	}
	spec.PriorityClassName = tenant.WorkloadPriority
	if class := t.Limits.RuntimeClassName; class != "" {
		spec.RuntimeClassName = &class
	}
	return nil
}

// defaultResources keeps a pod from escaping the quota or the scheduler's count by asking for nothing.
func (t Tenant) defaultResources(spec *corev1.PodSpec) {
	whole := ptr.Deref(spec.Resources, corev1.ResourceRequirements{})
	for _, container := range containers(spec) {
		for name, request := range defaultRequests {
			own := &container.Resources
			_, hasRequest := own.Requests[name]
			_, hasLimit := own.Limits[name]
			_, countsRequests := t.Limits.Quota["requests."+name]
			_, countsLimits := t.Limits.Quota["limits."+name]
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
				own.Limits = overlaid(own.Limits, quota.Mask(quota.Max(defaultLimits, own.Requests), []corev1.ResourceName{name}))
			}
		}
	}
}

// PassAnnotations gives a host object those of its source's annotations that are allowed. One that it has
// already stays under a tightened policy: a load balancer must not turn public for the loss of one.
func PassAnnotations(host *metav1.ObjectMeta, source map[string]string, allowed tenant.Allowed) {
	before := strings.Fields(host.Annotations[passedAnnotation])
	var passed []string
	for key, value := range source {
		if allowed.Has(key) && !IsOurs(key) && key != corev1.LastAppliedConfigAnnotation {
			metav1.SetMetaDataAnnotation(host, key, value)
		} else if !slices.Contains(before, key) {
			continue
		}
		passed = append(passed, key)
	}
	for _, key := range append(before, passedAnnotation) {
		if !slices.Contains(passed, key) {
			delete(host.Annotations, key)
		}
	}
	if slices.Sort(passed); len(passed) > 0 {
		host.Annotations[passedAnnotation] = strings.Join(passed, " ")
	}
}

// Bookkeeping are the annotations that tools leave on whatever they apply.
var Bookkeeping = tenant.Allowed{
	corev1.LastAppliedConfigAnnotation, "meta.helm.sh/*", "helm.sh/*", "argocd.argoproj.io/*", "kustomize.toolkit.fluxcd.io/*",
	"config.kubernetes.io/*", "config.k8s.io/*",
}

// DroppedAnnotations returns the keys that a source has and its copy lacks, but for those that no controller would read.
func DroppedAnnotations(source, host map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(source)), func(key string) bool {
		_, passed := host[key]
		return passed || IsOurs(key) || Bookkeeping.Has(key)
	})
}
