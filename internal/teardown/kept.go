package teardown

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/owned"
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
		if err := set.Live.List(ctx, &found, client.InNamespace(namespace.GetName()), marks); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(found.Items, keepsNamespace); i >= 0 {
			notes = append(notes, client.ObjectKeyFromObject(&found.Items[i]))
		}
	}
	return notes, nil
}

// keepsNamespace reports whether a note is still about an object. One that an orphaning deletion has left is not.
func keepsNamespace(note metav1.PartialObjectMetadata) bool {
	return metav1.GetControllerOfNoCopy(&note) != nil && note.DeletionTimestamp == nil
}
