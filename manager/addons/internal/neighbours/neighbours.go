// Package neighbours answers what one addon must know about the other addons of a cluster: which are meant for it, what they
// want there, and whether those that it depends on are ready.
package neighbours

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/addons/internal/content"
	"nestling.example/nestling/manager/addons/internal/inventory"
	"nestling.example/nestling/manager/policy"
)

// Selects reports whether an addon is meant for a cluster, and for a baseline by which policy.
func Selects(ctx context.Context, host *owned.Host, addon *addonsv1.NestedAddon, cluster *clusterv1.Cluster) (bool, string, error) {
	if addon.Spec.Baseline == nil {
		return clusters.Selects(addon, cluster, nil), "", nil
	}
	limits, err := policy.For(ctx, host, cluster.Namespace)
	if err != nil {
		return false, "", err
	}
	if clusters.Selects(addon, cluster, limits.Enforce.Addons) {
		enforcer := limits.Enforcer(addon.Reference())
		return enforcer != "", enforcer, nil
	}
	last, _ := addon.StateIn(clusters.NameInAddon(addon, cluster))
	if last.PolicyName == "" {
		return false, "", nil
	}
	// A policy that has gone missing does not take its baseline away.
	err = host.Get(ctx, client.ObjectKey{Name: last.PolicyName}, &infrav1.NestedPolicy{})
	if apierrors.IsNotFound(err) {
		return true, last.PolicyName, nil
	}
	return false, "", err
}

// Neighbours are the addons of a cluster other than Self.
type Neighbours struct {
	Host    *owned.Host
	Cluster *clusterv1.Cluster
	Self    inventory.Owner
	// ImageRepository is for a built-in addon that names none.
	ImageRepository string
}

// list returns the addons that could be meant for the cluster, by their IDs. They are the cache's own objects.
func (n Neighbours) list(ctx context.Context) (map[string]*addonsv1.NestedAddon, error) {
	var all addonsv1.NestedAddonList
	err := n.Host.List(ctx, &all, client.UnsafeDisableDeepCopy)
	found := map[string]*addonsv1.NestedAddon{}
	for i := range all.Items {
		other := &all.Items[i]
		if other.UID != n.Self.Object.GetUID() && (other.Spec.Baseline != nil || other.Namespace == n.Cluster.Namespace) {
			found[inventory.OwnerOf(other).ID] = other
		}
	}
	return found, err
}

// NewChart is an addon whose chart is not installed yet, so that nobody knows which objects it has.
type NewChart struct {
	Addon string
	// IsUnderWay is false if something holds up its install.
	IsUnderWay bool
}

// Wants returns the objects that the others hold or want, given their records. One that has just been given the cluster has none yet.
func (n Neighbours) Wants(
	ctx context.Context, inside client.Client, records map[string]inventory.Record,
) (objects []inventory.Ref, charts []NewChart, _ error) {
	for _, record := range records {
		objects = slices.Concat(objects, record.Objects, record.Denied)
	}
	others, err := n.list(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(others)) {
		other := others[id]
		selected, _, err := Selects(ctx, n.Host, other, n.Cluster)
		if err != nil {
			return nil, nil, err
		}
		if !selected || other.DeletionTimestamp != nil {
			continue
		}
		declared, err := n.declaredBy(ctx, inside, other.DeepCopy())
		if err != nil && !report.IsWaiting(err) {
			return nil, nil, err
		}
		objects = append(objects, declared...)
		if other.Spec.Helm != nil && records[id].Revision == "" {
			state, known := other.StateIn(clusters.NameInAddon(other, n.Cluster))
			isFine := !known || state.State == addonsv1.ProgressingState || state.State == addonsv1.ReadyState
			charts = append(charts, NewChart{other.Name, err == nil && isFine})
		}
	}
	return objects, charts, nil
}

// declaredBy returns what another addon would apply. What its chart holds is known only once Helm has run.
func (n Neighbours) declaredBy(ctx context.Context, inside client.Client, other *addonsv1.NestedAddon) ([]inventory.Ref, error) {
	source, err := content.Load(ctx, n.Host.Live, other, n.ImageRepository)
	if err != nil {
		return nil, err
	}
	wanted, err := source.For(n.Cluster)
	if err != nil {
		return nil, err
	}
	var declared []inventory.Ref
	if wanted.Chart != nil {
		declared = append(declared, wanted.Chart.Release.Object())
	}
	for i := range wanted.Objects {
		// The cluster has no object of a kind that it does not know.
		placed, err := content.Place(inside, wanted.Objects[i:i+1], metav1.NamespaceDefault)
		if err != nil && !report.IsWaiting(err) {
			return nil, err
		}
		declared = append(declared, inventory.RefsOf(placed)...)
	}
	return declared, nil
}

// IsAbandoned reports whether no addon will ever look at an inventory again, as after a restore from before its addon left.
func (n Neighbours) IsAbandoned(ctx context.Context, id string) bool {
	// Another provider's cluster may also have the addons of another host.
	if !clusters.IsNested(n.Cluster) && !n.Self.IsBuiltin {
		return false
	}
	others, err := n.list(ctx)
	if err != nil {
		return false
	}
	other := others[id]
	if other == nil {
		return true
	}
	_, known := other.StateIn(clusters.NameInAddon(other, n.Cluster))
	selected, _, err := Selects(ctx, n.Host, other, n.Cluster)
	return err == nil && !selected && !known
}

// IsOverruled reports whether Self is a baseline, and the inventory with this ID is not that of another of the cluster's baselines.
// It asks the policy, since anyone in a cluster can write an inventory.
func (n Neighbours) IsOverruled(ctx context.Context, id string) bool {
	if !n.Self.IsEnforced {
		return false
	}
	limits, err := policy.For(ctx, n.Host, n.Cluster.Namespace)
	return err == nil && !slices.ContainsFunc(limits.Enforce.Addons, func(enforced meta.NamespacedReference) bool {
		return inventory.BaselineID(enforced) == id
	})
}
