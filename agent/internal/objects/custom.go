package objects

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

// Untyped is an object of a kind that has no Go type.
type Untyped = *unstructured.Unstructured

// Custom is a client for such a kind in one namespace, with the methods of a typed one.
type Custom struct{ api dynamic.ResourceInterface }

// CustomIn returns a cluster's clients for such a kind, by namespace.
func CustomIn(cluster dynamic.Interface, resource schema.GroupVersionResource) func(namespace string) Custom {
	return func(namespace string) Custom { return Custom{cluster.Resource(resource).Namespace(namespace)} }
}

// Get reads an object.
func (c Custom) Get(ctx context.Context, name string, options metav1.GetOptions) (Untyped, error) {
	return c.api.Get(ctx, name, options)
}

// List reads the objects.
func (c Custom) List(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return c.api.List(ctx, options)
}

// Watch follows their changes.
func (c Custom) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return c.api.Watch(ctx, options)
}

// Create makes an object.
func (c Custom) Create(ctx context.Context, wanted Untyped, options metav1.CreateOptions) (Untyped, error) {
	return c.api.Create(ctx, wanted, options)
}

// Update replaces an object.
func (c Custom) Update(ctx context.Context, wanted Untyped, options metav1.UpdateOptions) (Untyped, error) {
	return c.api.Update(ctx, wanted, options)
}

// UpdateStatus replaces its status.
func (c Custom) UpdateStatus(ctx context.Context, wanted Untyped, options metav1.UpdateOptions) (Untyped, error) {
	return c.api.UpdateStatus(ctx, wanted, options)
}

// Patch changes an object.
func (c Custom) Patch(
	ctx context.Context, name string, how types.PatchType, data []byte, options metav1.PatchOptions, subresource ...string,
) (Untyped, error) {
	return c.api.Patch(ctx, name, how, data, options, subresource...)
}

// Delete deletes an object.
func (c Custom) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	return c.api.Delete(ctx, name, options)
}
