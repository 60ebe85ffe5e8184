package addons

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
)

const fieldManager = "nestling-addon"

// target is one addon in one cluster.
type target struct {
	*scope
	*remote.Connection
	cluster *clusterv1.Cluster
	// wanted is false for a cluster from which the addon is to be removed.
	wanted bool
	// selected is true for a cluster that the addon picks, even if the addon is being deleted.
	selected  bool
	inventory inventory
	seen      map[ref]*unstructured.Unstructured
	// changedJobs must be deleted before their new spec can be applied.
	changedJobs []ref
	// departure is set if the addon has left the cluster. The scope then has only its name.
	departure *departure

	// content is the source with this cluster's variables.
	content     *content
	state       addonsv1.ClusterState
	progressing bool
	contested   error
}

// owner gets the Events, and owns Helm's Jobs.
func (t *target) owner() client.Object {
	if t.departure != nil {
		return t.cluster
	}
	return t.addon
}

func (t *target) install(ctx context.Context) (err error) {
	t.seen, t.changedJobs, t.content = map[ref]*unstructured.Unstructured{}, nil, t.source
	if t.addon.Spec.Variables == addonsv1.VariablesEnabled {
		if t.content, err = t.source.withVariables(t.cluster); err != nil {
			return err
		}
	}
	objects, err := t.place(t.content.objects, metav1.NamespaceDefault)
	if err := cmp.Or(err, refuseRepeats(objects)); err != nil {
		return err
	}
	if err := t.admit(ctx, objects); err != nil {
		return err
	}
	held := refsOf(objects)
	if chart := t.content.chart; chart != nil {
		held = append(held, releaseRef(chart.Release))
	}
	if err := t.claim(ctx, held, t.content.chart == nil); err != nil {
		return err
	}
	if err := t.forgetDeparture(ctx); err != nil {
		return err
	}
	if err := t.markTakenOver(ctx, objects); err != nil {
		return err
	}
	for _, namespace := range t.content.namespaces {
		if err := t.EnsureNamespace(ctx, namespace); err != nil {
			return err
		}
	}
	if objects, err = t.applyManifests(ctx, objects); err != nil {
		return err
	}
	released, err := t.ensureRelease(ctx, held)
	if err != nil {
		return err
	}
	held = union(held, refsOf(released))
	if t.addon.Spec.Prune != addonsv1.PruneDisabled {
		if empty := t.content.emptySource; empty != "" && !sets.New(held...).HasAll(t.inventory.Objects...) {
			return report.Waiting("EmptySource",
				"%s holds no object, so nothing is pruned; fill it, or remove it to delete what it held", empty)
		}
		if err := t.prune(ctx, held); err != nil {
			return err
		}
	}
	t.inventory.Objects, t.inventory.Revision, t.inventory.Source = held, t.content.revision, t.sourceRevision()
	if err := t.saveInventory(ctx); err != nil {
		return err
	}
	return t.health(ctx, slices.Concat(objects, released))
}

// applyManifests returns the objects that the cluster should now have.
func (t *target) applyManifests(ctx context.Context, objects []object) ([]object, error) {
	for _, job := range t.changedJobs {
		if err := t.remove(ctx, pruning{}, job); err != nil {
			return nil, err
		}
	}
	markRuns(annotated(objects, map[string]string{ownerAnnotation: t.id()}))
	applyErr := t.apply(ctx, fieldManager, t.withoutStartedJobs(objects))
	noteErr := t.noteStartedJobs(ctx, objects, applyErr == nil)
	return slices.DeleteFunc(objects, func(wanted object) bool { return t.isFinishedJob(ctx, wanted) }), cmp.Or(applyErr, noteErr)
}

// admit holds back new content that is too early or would fail halfway. Repairs are never held back.
func (t *target) admit(ctx context.Context, objects []object) error {
	if _, err := t.inventories(ctx); err != nil {
		return err
	}
	if t.inventory.Revision == t.content.revision {
		if t.rollout != nil && t.state.Revision != t.source.revision {
			t.state.Revision, t.state.StartTime = t.source.revision, metav1.Time{}
		}
		return nil
	}
	if err := t.awaitDependencies(ctx); err != nil {
		return err
	}
	if err := t.takeTurn(); err != nil {
		return err
	}
	return t.rehearse(ctx, objects)
}
