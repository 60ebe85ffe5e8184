package prune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/manager/addons/internal/inventory"
)

const (
	endpointsManagerLabel = "endpoints.kubernetes.io/managed-by"
	pageSize              = 200
)

// transientKinds hold nothing that anyone would miss.
var transientKinds = []schema.GroupKind{
	{Kind: "Event"}, {Group: "events.k8s.io", Kind: "Event"}, {Group: "coordination.k8s.io", Kind: "Lease"},
}

// dependents finds what the deletion of an object would take along.
type dependents struct {
	cluster   client.Reader
	discovery *discovery.DiscoveryClient
}

// content names an object that would stay unless this Namespace or CRD were deleted. It returns nothing if there is none.
func (d dependents) content(ctx context.Context, item inventory.Ref) (string, error) {
	switch {
	case item.IsNamespace():
		return d.inNamespace(ctx, item.Name)
	case !item.IsCRD():
		return "", nil
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := d.cluster.Get(ctx, client.ObjectKey{Name: item.Name}, &crd); err != nil {
		return "", err
	}
	for _, version := range crd.Spec.Versions {
		if version.Served {
			found, err := d.first(ctx, schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}, "")
			if !inventory.IsAbsent(err) {
				return found, err
			}
		}
	}
	return "a kind whose objects cannot be listed", nil
}

func (d dependents) inNamespace(ctx context.Context, namespace string) (string, error) {
	served, err := d.discovery.ServerPreferredNamespacedResourcesWithContext(ctx)
	if failed, isPartial := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); isPartial {
		err = nil
		for version, cause := range failed.Groups {
			// The metrics APIs store nothing, and are the ones that are often down.
			if !strings.HasSuffix(version.Group, "metrics.k8s.io") {
				err = fmt.Errorf("list the kinds of %s: %w", version, cause)
			}
		}
	}
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, served) {
		for _, resource := range list.APIResources {
			kind := schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind)
			if slices.Contains(transientKinds, kind.GroupKind()) {
				continue
			}
			switch found, listErr := d.first(ctx, kind, namespace); {
			case found != "":
				return found, nil
			case listErr != nil && !inventory.IsAbsent(listErr):
				err = listErr
			}
		}
	}
	return "", err
}

// isStock reports whether Kubernetes itself puts an object into a namespace, without giving it an owner.
func isStock(item inventory.Ref, labels map[string]string) bool {
	return item.Group == "" && (item.Kind == "ServiceAccount" && item.Name == "default" ||
		item.Kind == "ConfigMap" && item.Name == "kube-root-ca.crt" ||
		item.Kind == "Endpoints" && labels[endpointsManagerLabel] == "endpoint-controller")
}

// first names an object of a kind that is not being deleted.
func (d dependents) first(ctx context.Context, kind schema.GroupVersionKind, namespace string) (string, error) {
	for next := ""; ; {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := d.cluster.List(ctx, page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next)); err != nil {
			return "", err
		}
		for _, object := range page.Items {
			item := inventory.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: object.Namespace, Name: object.Name}
			if isStock(item, object.Labels) {
				continue
			}
			if going, err := d.isGoing(ctx, &object, nil); err != nil {
				return "", err
			} else if !going {
				return item.String(), nil
			}
		}
		next = page.Continue
		if next == "" {
			return "", nil
		}
	}
}

// isGoing reports whether an object is being deleted, or the garbage collector is about to do that.
// below are the dependents through which it was reached, to stop at a cycle.
func (d dependents) isGoing(ctx context.Context, object metav1.Object, below []types.UID) (bool, error) {
	switch {
	case slices.Contains(below, object.GetUID()):
		return false, nil
	case object.GetDeletionTimestamp() != nil:
		return len(below) == 0 || !slices.Contains(object.GetFinalizers(), metav1.FinalizerOrphanDependents), nil
	}
	owners, err := d.owners(ctx, object)
	if err != nil {
		return false, err
	}
	for _, owner := range owners {
		if going, err := d.isGoing(ctx, owner, append(below, object.GetUID())); !going {
			return false, err
		}
	}
	return len(object.GetOwnerReferences()) > 0, nil
}

// owners returns those that exist. The garbage collector keeps an object whose owner is of an unknown kind, so that one counts too.
func (d dependents) owners(ctx context.Context, object metav1.Object) (found []client.Object, _ error) {
	for _, reference := range object.GetOwnerReferences() {
		kind, owner := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind), &metav1.PartialObjectMetadata{}
		owner.SetGroupVersionKind(kind)
		err := d.cluster.Get(ctx, client.ObjectKey{Namespace: object.GetNamespace(), Name: reference.Name}, owner)
		if err != nil && !inventory.IsAbsent(err) {
			return nil, err
		}
		if owner.UID == reference.UID || meta.IsNoMatchError(err) {
			owner.SetGroupVersionKind(kind)
			found = append(found, owner)
		}
	}
	return found, nil
}

// claims returns the owners of claims, and theirs in turn, and the namespaces that have one. A pod's own claim is meant to end with it.
func (d dependents) claims(ctx context.Context) (sets.Set[inventory.Ref], sets.Set[string], error) {
	claims := &metav1.PartialObjectMetadataList{}
	claims.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaimList"))
	if err := d.cluster.List(ctx, claims); err != nil {
		return nil, nil, err
	}
	var queue []client.Object
	namespaces := sets.New[string]()
	for i := range claims.Items {
		namespaces.Insert(claims.Items[i].Namespace)
		queue = append(queue, &claims.Items[i])
	}
	found := sets.New[inventory.Ref]()
	for ; len(queue) > 0; queue = queue[1:] {
		owners, err := d.owners(ctx, queue[0])
		if err != nil {
			return nil, nil, err
		}
		for _, owner := range owners {
			if item := inventory.RefOf(owner); !found.Has(item) && (item.Group != "" || item.Kind != "Pod") {
				found.Insert(item)
				queue = append(queue, owner)
			}
		}
	}
	return found, namespaces, nil
}
