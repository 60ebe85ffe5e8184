package teardown

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// keptByTenant names the agent's notes of the snapshots and published objects that the tenant has asked to keep. Unlike a volume,
// such an object cannot outlast its namespace.
func keptByTenant(ctx context.Context, set owned.Set, namespaces []client.Object) (notes []client.ObjectKey, _ error) {
	marks := client.MatchingLabels{tenant.Label: string(set.Cluster.ID()), tenant.ReclaimAnnotation: string(keepData)}
	for _, namespace := range namespaces {
		if namespace.GetDeletionTimestamp() != nil || owned.IsRetained(namespace) {
			continue
		}
		var found metav1.PartialObjectMetadataList
		found.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMapList"))
		if err := set.Host.Live.List(ctx, &found, client.InNamespace(namespace.GetName()), marks); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(found.Items, keepsNamespace); i >= 0 {
			notes = append(notes, client.ObjectKeyFromObject(&found.Items[i]))
		}
	}
	return notes, nil
}

// stopAllPods ends an operator's pods too, and lets none start again. A tenant may keep data past its cluster's end, but no workload.
func stopAllPods(ctx context.Context, set owned.Set, namespace string) error {
	var quotas corev1.ResourceQuotaList
	if err := set.Host.Live.List(ctx, &quotas, client.InNamespace(namespace), client.MatchingLabels(set.Labels())); err != nil {
		return err
	}
	for _, quota := range quotas.Items {
		hard := corev1.ResourceList{}
		maps.Copy(hard, quota.Spec.Hard)
		hard[corev1.ResourcePods] = resource.MustParse("0")
		closed := &corev1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: quota.Name}, Spec: corev1.ResourceQuotaSpec{Hard: hard},
		}
		if err := set.Uncached().Apply(ctx, closed); err != nil {
			return err
		}
		// The host's quota admission reads the status, not the spec.
		if enforced, found := closed.Status.Hard[corev1.ResourcePods]; !found || !enforced.IsZero() {
			return report.Waiting("Deleting", "waiting for the host to refuse new pods in the retained namespace %q", namespace)
		}
	}
	return set.Host.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(namespace))
}

// keepsNamespace reports whether a note's object still exists. A deletion with --cascade=orphan leaves the note without an owner.
func keepsNamespace(note metav1.PartialObjectMetadata) bool {
	return metav1.GetControllerOfNoCopy(&note) != nil && note.DeletionTimestamp == nil
}
