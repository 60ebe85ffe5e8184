package hostpod

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// allowedAnnotations are the only annotations of a tenant's pod that reach the host as they are.
var allowedAnnotations = []string{
	"kubectl.kubernetes.io/default-container", "kubectl.kubernetes.io/default-logs-container",
	"kubernetes.io/ingress-bandwidth", "kubernetes.io/egress-bandwidth",
}

// ownRecords are the annotations of a host pod that do not come from its source.
var ownRecords = []string{RefreshAnnotation, placementAnnotation, runsAnnotation}

func podMeta(settings translate.Tenant, source *corev1.Pod) metav1.ObjectMeta {
	meta := settings.Meta(source, source.Name)
	maps.Copy(meta.Labels, translate.HostLabels(source.Labels))
	maps.Copy(meta.Annotations, downwardValues(source))
	for key, value := range source.Annotations {
		if slices.Contains(allowedAnnotations, key) {
			meta.Annotations[key] = value
		}
	}
	meta.Annotations[specAnnotation] = hashOfMutableFields(source)
	return meta
}

// WithMetadata returns a host pod with its source's present labels and annotations. It shares the rest with the original.
func WithMetadata(settings translate.Tenant, source, current *corev1.Pod) *corev1.Pod {
	pod, wanted := *current, podMeta(settings, source)
	wanted.Annotations[specAnnotation] = current.Annotations[specAnnotation]
	pod.Labels, pod.Annotations = replaceOurs(current.Labels, wanted.Labels), replaceOurs(current.Annotations, wanted.Annotations)
	return &pod
}

// replaceOurs makes Nestling's keys in a map the wanted ones, and keeps the host's.
func replaceOurs(current, wanted map[string]string) map[string]string {
	merged := make(map[string]string, len(wanted))
	for key, value := range current {
		if !translate.IsOurs(key) || slices.Contains(ownRecords, key) || followsOthers(key) {
			merged[key] = value
		}
	}
	maps.Copy(merged, wanted)
	return merged
}

// followsOthers reports whether a label of a host pod follows the tenant's other objects, and not its source.
func followsOthers(key string) bool {
	return slices.Contains(controlLabels, key) || tenant.IsEndpointLabel(key)
}
