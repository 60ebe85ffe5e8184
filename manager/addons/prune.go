package addons

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/ssa"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

func (t *target) uninstall(ctx context.Context) error {
	if _, err := t.inventories(ctx); err != nil {
		return err
	}
	if !leavesObjects(t.addon) {
		if err := t.prune(ctx, nil); err != nil {
			return err
		}
	}
	if err := t.recordDeparture(ctx); err != nil || t.inventory.record.ResourceVersion == "" {
		return err
	}
	return client.IgnoreNotFound(t.Delete(ctx, t.inventory.record))
}

// prune removes what the inventory has, apart from what the addon goes on holding.
func (t *target) prune(ctx context.Context, keep []ref) error {
	if sets.New(keep...).HasAll(t.inventory.Objects...) {
		return nil
	}
	plan, err := t.planPruning(ctx, keep)
	if err != nil {
		return err
	}
	// A release goes first, since its hooks may need the Secrets that were copied for it.
	// Helm's Job cannot start in a namespace that is being deleted, so there the release stays installed.
	for _, item := range t.inventory.Objects {
		if release, isRelease := item.release(); isRelease && !plan.needed.Has(item) && !plan.withNamespace {
			if err := t.removeRelease(ctx, release); err != nil {
				return err
			}
		}
	}
	dropped := slices.DeleteFunc(slices.Clone(t.inventory.Objects), sets.New(keep...).Has)
	slices.SortStableFunc(dropped, compareDeletion)
	var waiting error
	for _, item := range dropped {
		if err := t.remove(ctx, t.departure.planFor(item, plan), item); report.IsWaiting(err) {
			t.progressing, waiting = true, cmp.Or(waiting, err)
		} else if err != nil {
			return fmt.Errorf("delete %s: %w", item, err)
		}
	}
	return waiting
}

// compareDeletion is the reverse of an apply's order. A webhook that outlived its Service could refuse all that is left.
func compareDeletion(a, b ref) int {
	first, second := schema.GroupKind{Group: a.Group, Kind: a.Kind}, schema.GroupKind{Group: b.Group, Kind: b.Kind}
	switch {
	case first == second:
		return 0
	case ssa.IsLessThan(first, second):
		return 1
	}
	return -1
}

// permanentNamespaces cannot be deleted, though a manifest may well declare them.
var permanentNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}

// takenOverAnnotation is on an object that was there before any addon applied it.
const takenOverAnnotation = tenant.Domain + "/taken-over"

// markTakenOver annotates those of the objects that the cluster has, and that no addon has created.
func (t *target) markTakenOver(ctx context.Context, objects []object) error {
	for _, wanted := range objects {
		live, err := t.read(ctx, wanted)
		if err == nil && live.GetAnnotations()[helm.LeftAnnotation] != "" {
			err = t.setLeft(ctx, live, "")
		}
		switch {
		case isAbsent(err):
		case err != nil:
			return fmt.Errorf("read %s: %w", refOf(wanted), err)
		case live.GetAnnotations()[ownerAnnotation] == "" || live.GetAnnotations()[takenOverAnnotation] != "":
			annotated([]object{wanted}, map[string]string{takenOverAnnotation: "true"})
		}
	}
	return nil
}

func isCreatedBy(live metav1.Object, addon string) bool {
	return live.GetAnnotations()[ownerAnnotation] == addon && live.GetAnnotations()[takenOverAnnotation] == ""
}

// remove deletes an object only if an addon has created it, it is still marked as this one's, and the plan does not keep it.
func (t *target) remove(ctx context.Context, plan pruning, item ref) error {
	if helm.Object(item).IsNamespace() && slices.Contains(permanentNamespaces, item.Name) {
		return nil
	}
	live, err := t.find(ctx, item)
	if live == nil || !isCreatedBy(live, t.id()) || live.DeletionTimestamp != nil {
		return err
	}
	why := plan.whyKeep(item, live, "")
	if why == "" {
		content, err := t.dependents().content(ctx, item)
		if err != nil {
			return fmt.Errorf("find out what it holds: %w", err)
		}
		why = plan.whyKeep(item, live, content)
	}
	if why == "" {
		err = t.Delete(ctx, live, client.Preconditions{UID: &live.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground))
		if err == nil {
			t.jobSet().Event(ctx, live, "Pruned", "Deleted %s in the cluster %s", item, t.cluster.Name)
		}
		return client.IgnoreNotFound(err)
	}
	if err := t.setLeft(ctx, live, t.id()); err != nil {
		return client.IgnoreNotFound(err)
	}
	if plan.awaited != "" {
		return report.Waiting(addonsv1.ProgressingState, "waiting to see if the chart of the addon %q takes %s", plan.awaited, item)
	}
	t.host.Reporter.Record(ctx, t.owner(), report.Event{
		Reason: "Kept", Message: fmt.Sprintf("Left %s in the cluster %s, because %s", item, t.cluster.Name, why),
		IsWarning: !plan.needed.Has(item), Related: live,
	})
	return nil
}

func (t *target) dependents() dependents { return dependents{t.Client, t.Discovery} }

// find returns nil if the cluster has no such object.
func (t *target) find(ctx context.Context, item ref) (*metav1.PartialObjectMetadata, error) {
	mappings, err := t.RESTMapper().RESTMappings(schema.GroupKind{Group: item.Group, Kind: item.Kind})
	// The mapper remembers versions that are no longer served.
	for _, mapping := range mappings {
		live := &metav1.PartialObjectMetadata{}
		live.SetGroupVersionKind(mapping.GroupVersionKind)
		if err = t.Get(ctx, client.ObjectKey{Namespace: item.Namespace, Name: item.Name}, live); err == nil {
			return live, nil
		} else if !apierrors.IsNotFound(err) {
			break
		}
	}
	if isAbsent(err) {
		return nil, nil
	}
	return nil, err
}
