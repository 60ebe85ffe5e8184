package inventory

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/helm"
)

// Ref names an object in a cluster, whatever its API version.
type Ref = helm.Object

// RefOf names an object that has its kind set.
func RefOf(object client.Object) Ref {
	kind := object.GetObjectKind().GroupVersionKind()
	return Ref{Group: kind.Group, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// RefsOf is RefOf for many.
func RefsOf[T client.Object](objects []T) []Ref {
	refs := make([]Ref, len(objects))
	for i, object := range objects {
		refs[i] = RefOf(object)
	}
	return refs
}

// Union joins lists into one that is sorted and has no repeats.
func Union(lists ...[]Ref) []Ref {
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b Ref) int {
		return cmp.Or(
			cmp.Compare(a.Group, b.Group),
			cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.Name, b.Name),
		)
	})
	return slices.Compact(all)
}

// Find returns an object's metadata, or nil if the cluster has no such object.
func Find(ctx context.Context, cluster client.Client, item Ref) (*metav1.PartialObjectMetadata, error) {
	mappings, err := cluster.RESTMapper().RESTMappings(schema.GroupKind{Group: item.Group, Kind: item.Kind})
	// The mapper remembers versions that are no longer served.
	for _, mapping := range mappings {
		live := &metav1.PartialObjectMetadata{}
		live.SetGroupVersionKind(mapping.GroupVersionKind)
		err = cluster.Get(ctx, client.ObjectKey{Namespace: item.Namespace, Name: item.Name}, live)
		if err == nil {
			return live, nil
		}
		if !apierrors.IsNotFound(err) {
			break
		}
	}
	if IsAbsent(err) {
		return nil, nil
	}
	return nil, err
}

// IsAbsent reports whether a read has failed because the cluster lacks the object or its kind.
func IsAbsent(err error) bool { return apierrors.IsNotFound(err) || apimeta.IsNoMatchError(err) }
