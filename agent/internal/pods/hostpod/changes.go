package hostpod

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// Each change to a running pod needs a write of its own. Each exported function returns the host pod with one of them applied.

// Updated returns a host pod with the images and the deadline that its source has changed since it was made.
func Updated(source, current *corev1.Pod) *corev1.Pod {
	wanted := hashOfMutableFields(source)
	if current.Annotations[specAnnotation] == wanted {
		return current
	}
	pod := current.DeepCopy()
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, specAnnotation, wanted)
	pod.Spec.ActiveDeadlineSeconds = source.Spec.ActiveDeadlineSeconds
	for _, original := range containers(&source.Spec) {
		if container := containerNamed(&pod.Spec, original.Name); container != nil && !isDebugger(&pod.Spec, container) {
			container.Image = original.Image
		}
	}
	return pod
}

func hashOfMutableFields(source *corev1.Pod) string {
	mutable := fmt.Sprint(ptr.Deref(source.Spec.ActiveDeadlineSeconds, 0))
	for _, container := range containers(&source.Spec) {
		if !isDebugger(&source.Spec, container) {
			mutable += " " + container.Image
		}
	}
	return tenant.Hash(mutable)
}

// WithTolerations adds those that the tenant has given a pod since it was made, and follows their times.
func WithTolerations(limits tenant.Limits, source, host *corev1.Pod) *corev1.Pod {
	if source.Generation == 1 {
		return host // Any difference is from the host's admission.
	}
	changed := *host
	changed.Spec.Tolerations = slices.Clone(host.Spec.Tolerations)
	for _, wanted := range allowedTolerations(limits, source.Spec.Tolerations) {
		has := changed.Spec.Tolerations
		if slices.ContainsFunc(has, func(known corev1.Toleration) bool { return equality.Semantic.DeepEqual(known, wanted) }) {
			continue
		}
		if i := slices.IndexFunc(has, func(known corev1.Toleration) bool { return known.MatchToleration(&wanted) }); i >= 0 {
			has[i] = wanted
		} else {
			changed.Spec.Tolerations = append(changed.Spec.Tolerations, wanted)
		}
	}
	return &changed
}

// isBehind reports whether a host pod has yet to get a change of its source's spec.
func isBehind(limits tenant.Limits, source, host *corev1.Pod) bool {
	if source.Generation <= 1 || translate.Ended(host) || host.DeletionTimestamp != nil {
		return false
	}
	wanted := WithTolerations(limits, source, Resized(source, host))
	return source.DeletionTimestamp != nil || host.Annotations[specAnnotation] != hashOfMutableFields(source) ||
		len(NewDebuggers(source, host)) > 0 || !equality.Semantic.DeepEqual(wanted.Spec, host.Spec)
}

var resizable = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// Resized applies the tenant's requests and limits, and keeps those that the host's defaults have added.
func Resized(source, host *corev1.Pod) *corev1.Pod {
	changed := host.DeepCopy()
	for _, original := range containers(&source.Spec) {
		if container := containerNamed(&changed.Spec, original.Name); container != nil {
			container.Resources.Requests = overlaid(container.Resources.Requests, quotav1.Mask(original.Resources.Requests, resizable))
			container.Resources.Limits = overlaid(container.Resources.Limits, quotav1.Mask(original.Resources.Limits, resizable))
			// A default limit must not stand in a request's way.
			for _, name := range resizable {
				if limit, isLimited := container.Resources.Limits[name]; isLimited {
					container.Resources.Limits[name] = larger(limit, container.Resources.Requests[name])
				}
			}
		}
	}
	if asked, whole := source.Spec.Resources, changed.Spec.Resources; asked != nil && whole != nil {
		whole.Requests, whole.Limits = overlaid(whole.Requests, asked.Requests), overlaid(whole.Limits, asked.Limits)
	}
	return changed
}

func overlaid(base, top corev1.ResourceList) corev1.ResourceList {
	if base == nil {
		return top
	}
	maps.Copy(base, top)
	return base
}

// WithGates passes down the conditions that the tenant's controllers set for the pod's readiness gates.
// It shares the rest with the original.
func WithGates(source, host *corev1.Pod) *corev1.Pod {
	changed := *host
	for _, gate := range source.Spec.ReadinessGates {
		condition := podstatus.Find(source.Status.Conditions, gate.ConditionType)
		switch {
		case slices.Contains(hostConditions, gate.ConditionType):
		case condition == nil:
			changed.Status = podstatus.Without(changed.Status, gate.ConditionType)
		default:
			changed.Status = podstatus.With(changed.Status, corev1.PodCondition{
				Type: condition.Type, Status: condition.Status, LastTransitionTime: condition.LastTransitionTime,
			})
		}
	}
	return &changed
}
