package clusters

import (
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/api/meta"
)

// Selects reports whether an addon is meant for a cluster. enforced are the baselines that the cluster's policies name.
func Selects(addon *addonsv1.NestedAddon, cluster *clusterv1.Cluster, enforced []meta.NamespacedReference) bool {
	if addon.Spec.Baseline == nil {
		return addon.Namespace == cluster.Namespace && addon.Selects(cluster)
	}
	// An owner cannot get rid of a baseline by editing the Cluster so that it no longer looks nested.
	_, hasIt := addon.StateIn(NameInAddon(addon, cluster))
	return slices.Contains(enforced, addon.Reference()) && (hasIt || IsNested(cluster))
}
