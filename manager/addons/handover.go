package addons

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/internal/report"
)

// neighbours returns the other addons that could be meant for this cluster, by their IDs. They are the cache's own objects.
func (t *target) neighbours(ctx context.Context) (map[string]*addonsv1.NestedAddon, error) {
	var all addonsv1.NestedAddonList
	err := t.host.List(ctx, &all, client.UnsafeDisableDeepCopy)
	found := map[string]*addonsv1.NestedAddon{}
	for i := range all.Items {
		if other := &all.Items[i]; other.UID != t.addon.UID && (other.Spec.Baseline != nil || other.Namespace == t.cluster.Namespace) {
			found[(&scope{addon: other}).id()] = other
		}
	}
	return found, err
}

// planPruning finds out what the other addons want. One that has just been given the cluster may have no inventory yet.
func (t *target) planPruning(ctx context.Context, keep []ref) (pruning, error) {
	plan := pruning{needed: sets.New(keep...)}
	var home corev1.Namespace
	if t.addon.DeletionTimestamp != nil {
		// The cache could show the addon's deletion before the namespace's.
		if err := t.host.Live.Get(ctx, client.ObjectKey{Name: t.addon.Namespace}, &home); err != nil {
			return plan, err
		}
	}
	plan.withNamespace = home.DeletionTimestamp != nil
	plan.unasked = change{
		withNamespace: plan.withNamespace,
		selected:      t.selected, deleted: t.addon.DeletionTimestamp != nil, applied: t.inventory.Source, present: t.sourceRevision(),
		renamesRelease: slices.ContainsFunc(t.inventory.Objects, isEarlierReleaseOf(t.addon)),
		noPruning:      t.addon.Spec.Prune == addonsv1.PruneDisabled, lacksValues: t.source != nil && t.source.lacksValues,
	}.whyUnasked()
	inventories, err := t.inventories(ctx)
	if err != nil {
		return plan, err
	}
	for _, other := range inventories {
		plan.needed.Insert(other.Objects...).Insert(other.Denied...)
	}
	others, err := t.neighbours(ctx)
	if err != nil {
		return plan, err
	}
	for id, other := range others {
		selected, _, err := t.selects(ctx, other, t.cluster)
		if err != nil {
			return plan, err
		}
		if !selected || other.DeletionTimestamp != nil {
			continue
		}
		declared, err := t.declaredBy(ctx, other.DeepCopy())
		if err != nil && !report.IsWaiting(err) {
			return plan, err
		}
		plan.needed.Insert(declared...)
		if other.Spec.Helm != nil && inventories[id].Revision == "" && (plan.unasked == "" || plan.awaited != "") {
			plan.unasked, plan.awaited = fmt.Sprintf("the chart of the addon %q, which is yet to be installed, may want it", other.Name), ""
			state, known := other.StateIn(clusters.NameInAddon(other, t.cluster))
			if err == nil && (!known || state.State == addonsv1.ProgressingState || state.State == addonsv1.ReadyState) {
				plan.awaited = other.Name
			}
		}
	}
	for _, item := range plan.needed.UnsortedList() {
		plan.needed.Insert(ref{Kind: "Namespace", Name: item.Namespace})
	}
	if plan.unasked != "" {
		return t.withData(ctx, plan)
	}
	return plan, nil
}

// withData adds to a plan where the cluster has data.
func (t *target) withData(ctx context.Context, plan pruning) (_ pruning, err error) {
	if plan.claimOwners, plan.dataNamespaces, err = t.dependents().claims(ctx); err != nil {
		return plan, err
	}
	for _, item := range t.inventory.Objects {
		if _, isRelease := item.release(); isRelease || !isCustom(item) || item.Namespace == "" || plan.dataNamespaces.Has(item.Namespace) {
			continue
		}
		live, err := t.find(ctx, item)
		if err != nil {
			return plan, err
		}
		if live != nil && hasOperator(item, live) {
			plan.dataNamespaces.Insert(item.Namespace)
		}
	}
	return plan, nil
}

// sourceRevision is empty unless the cluster's labels can change what the addon holds.
func (t *target) sourceRevision() string {
	if t.source == nil || t.addon.Spec.Variables != addonsv1.VariablesEnabled {
		return ""
	}
	return t.source.revision
}

// declaredBy returns what another addon would apply in this cluster. What its chart holds is known only once Helm has run.
func (t *target) declaredBy(ctx context.Context, other *addonsv1.NestedAddon) (declared []ref, _ error) {
	content, err := loadContent(ctx, t.host.Live, other, t.imageRepository)
	if err == nil && other.Spec.Variables == addonsv1.VariablesEnabled {
		content, err = content.withVariables(t.cluster)
	}
	if err != nil {
		return nil, err
	}
	if content.chart != nil {
		declared = append(declared, releaseRef(content.chart.Release))
	}
	for i := range content.objects {
		// The cluster has no object of a kind that it does not know.
		placed, err := t.place(content.objects[i:i+1], metav1.NamespaceDefault)
		if err != nil && !report.IsWaiting(err) {
			return nil, err
		}
		declared = append(declared, refsOf(placed)...)
	}
	return declared, nil
}

// isAbandoned reports whether no addon will ever look at an inventory again, as after a restore from before its addon left.
// Another provider's cluster may also have the addons of another host.
func (t *target) isAbandoned(ctx context.Context, id string) bool {
	others, err := t.neighbours(ctx)
	if err != nil || !clusters.IsNested(t.cluster) && t.addon.Spec.Builtin == nil {
		return false
	}
	other := others[id]
	if other == nil {
		return true
	}
	_, known := other.StateIn(clusters.NameInAddon(other, t.cluster))
	selected, _, err := t.selects(ctx, other, t.cluster)
	return err == nil && !selected && !known
}

// setLeft says on an object which addon has left it, or with "" that one has it again.
func (t *target) setLeft(ctx context.Context, live client.Object, addon string) error {
	before := client.MergeFrom(live.DeepCopyObject().(client.Object))
	marks := live.GetAnnotations()
	if addon == "" {
		delete(marks, helm.LeftAnnotation)
	} else {
		marks[helm.LeftAnnotation] = addon
	}
	live.SetAnnotations(marks)
	return t.Patch(ctx, live, before)
}
