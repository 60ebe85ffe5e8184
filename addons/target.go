package addons

import (
	"context"
	"fmt"
	"slices"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	apimeta "nestling.example/nestling/api/meta"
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
	wanted    bool
	inventory inventory

	objects     int32
	progressing bool
	contested   error
}

func (t *target) install(ctx context.Context) error {
	objects, err := t.place(t.content.objects, metav1.NamespaceDefault)
	if err != nil {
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
	for _, namespace := range t.content.namespaces {
		if err := t.EnsureNamespace(ctx, namespace); err != nil {
			return err
		}
	}
	if err := t.apply(ctx, fieldManager, annotated(objects, map[string]string{ownerAnnotation: t.addon.Name})); err != nil {
		return err
	}
	released, err := t.ensureRelease(ctx, held)
	if err != nil {
		return err
	}
	held = union(held, refsOf(released))
	if t.addon.Spec.Prune != addonsv1.PruneDisabled {
		if err := t.prune(ctx, held); err != nil {
			return err
		}
	}
	t.inventory.Objects, t.inventory.Revision = held, t.content.revision
	if err := t.saveInventory(ctx); err != nil {
		return err
	}
	return t.health(ctx, slices.Concat(objects, released))
}

// admit holds back new content that is too early or would fail halfway. Repairs are never held back.
func (t *target) admit(ctx context.Context, objects []object) error {
	if _, err := t.inventories(ctx); err != nil || t.inventory.Revision == t.content.revision {
		return err
	}
	if err := t.awaitDependencies(ctx); err != nil {
		return err
	}
	return t.rehearse(ctx, objects)
}

func (t *target) uninstall(ctx context.Context) error {
	if _, err := t.inventories(ctx); err != nil {
		return err
	}
	if t.addon.Spec.DeletionPolicy != apimeta.Retain {
		if err := t.prune(ctx, nil); err != nil {
			return err
		}
	}
	if t.inventory.record.ResourceVersion == "" {
		return nil
	}
	return client.IgnoreNotFound(t.Delete(ctx, t.inventory.record))
}

// prune removes what the inventory has, unless it is to be kept or another addon needs it.
func (t *target) prune(ctx context.Context, keep []ref) error {
	if sets.New(keep...).HasAll(t.inventory.Objects...) {
		return nil
	}
	others, err := t.inventories(ctx)
	if err != nil {
		return err
	}
	needed := sets.New(keep...)
	for _, other := range others {
		needed.Insert(other.Objects...).Insert(other.Denied...)
	}
	for _, item := range needed.UnsortedList() {
		needed.Insert(ref{Kind: "Namespace", Name: item.Namespace})
	}
	dropped := slices.DeleteFunc(slices.Clone(t.inventory.Objects), needed.Has)
	// A release goes first, since its hooks may need the Secrets that were copied for it.
	for _, item := range dropped {
		if release, isRelease := item.release(); isRelease {
			if err := t.removeRelease(ctx, release); err != nil {
				return err
			}
		}
	}
	for _, item := range dropped {
		if err := t.remove(ctx, item); err != nil && !meta.IsNoMatchError(err) {
			return fmt.Errorf("delete %s: %w", item, err)
		}
	}
	return nil
}

// permanentNamespaces cannot be deleted, though a manifest may well declare them.
var permanentNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}

// remove deletes an object only if it is still marked as this addon's.
func (t *target) remove(ctx context.Context, item ref) error {
	if item.Group == "" && item.Kind == "Namespace" && slices.Contains(permanentNamespaces, item.Name) {
		return nil
	}
	mapping, err := t.RESTMapper().RESTMapping(schema.GroupKind{Group: item.Group, Kind: item.Kind})
	if err != nil {
		return err
	}
	live := &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(mapping.GroupVersionKind)
	err = t.Get(ctx, client.ObjectKey{Namespace: item.Namespace, Name: item.Name}, live)
	if err == nil && live.Annotations[ownerAnnotation] == t.addon.Name && live.DeletionTimestamp == nil {
		err = t.Delete(ctx, live, client.Preconditions{UID: &live.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	}
	return client.IgnoreNotFound(err)
}

func (t *target) health(ctx context.Context, objects []object) error {
	for _, applied := range objects {
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(applied.GroupVersionKind())
		if err := t.Get(ctx, client.ObjectKeyFromObject(applied), live); err != nil {
			return fmt.Errorf("check %s: %w", refOf(applied), err)
		}
		switch result, err := status.Compute(live); {
		case err != nil:
			return fmt.Errorf("check %s: %w", refOf(applied), err)
		case result.Status == status.FailedStatus:
			return report.Waiting("Unhealthy", "%s has failed: %s", refOf(applied), result.Message)
		case result.Status != status.CurrentStatus:
			t.progressing = true
			return report.Waiting("Progressing", "%s is not ready: %s", refOf(applied), result.Message)
		}
	}
	return nil
}
