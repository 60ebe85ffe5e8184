package addons

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/tenant"
)

// propagationAnnotation records a deletion with --cascade=orphan. The garbage collector removes the finalizer that shows one within
// moments, so the admission policy nestling-retained holds that finalizer until the annotation is there.
const propagationAnnotation = tenant.Domain + "/propagation"

// leavesObjects reports whether an addon's objects stay in a cluster that it leaves.
func leavesObjects(addon *addonsv1.NestedAddon) bool {
	return addon.Spec.DeletionPolicy == meta.DeletionPolicyRetain || isOrphaning(addon)
}

func isOrphaning(addon *addonsv1.NestedAddon) bool {
	return addon.DeletionTimestamp != nil && (controllerutil.ContainsFinalizer(addon, metav1.FinalizerOrphanDependents) ||
		addon.Annotations[propagationAnnotation] == string(metav1.DeletePropagationOrphan))
}

// recordOrphaning goes on during a pause, since it changes nothing of a cluster.
func recordOrphaning(ctx context.Context, host client.Client, addon *addonsv1.NestedAddon) error {
	if !isOrphaning(addon) {
		return nil
	}
	return patch.Edit(ctx, host, addon, func() {
		metav1.SetMetaDataAnnotation(&addon.ObjectMeta, propagationAnnotation, string(metav1.DeletePropagationOrphan))
	})
}
