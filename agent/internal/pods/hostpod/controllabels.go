package hostpod

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// controlLabels are what the host's NetworkPolicies and budgets select on. They follow the tenant's other objects, and not the pod's spec.
var controlLabels = []string{tenant.NarrowIngressLabel, tenant.NarrowEgressLabel, translate.OverdueLabel}

// controlLabelsOf returns the control labels of a tenant's pod.
func controlLabelsOf(source *corev1.Pod, around Surroundings) map[string]string {
	control, own := map[string]string{}, labels.Set(source.Labels)
	for _, policy := range around.Policies {
		if selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector); err == nil && selector.Matches(own) {
			if slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
				control[tenant.NarrowIngressLabel] = "true"
			}
			if slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
				control[tenant.NarrowEgressLabel] = "true"
			}
		}
	}
	if around.DrainOverdue {
		control[translate.OverdueLabel] = "true"
	}
	return control
}

// WithControlLabels returns a host pod with the present control labels and safe-to-evict annotation.
// It shares the rest with the original.
func WithControlLabels(limits tenant.Limits, host, source *corev1.Pod, around Surroundings) *corev1.Pod {
	changed := *host
	changed.Labels, changed.Annotations = maps.Clone(host.Labels), maps.Clone(host.Annotations)
	maps.DeleteFunc(changed.Labels, func(key, _ string) bool { return slices.Contains(controlLabels, key) })
	maps.Copy(changed.Labels, controlLabelsOf(source, around))
	delete(changed.Annotations, safeToEvictAnnotation)
	if verdict := safeToEvict(limits, source, around); verdict != "" {
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, safeToEvictAnnotation, verdict)
	}
	return &changed
}
