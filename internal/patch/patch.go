// Package patch writes what a change does to an object, and nothing if it does nothing.
package patch

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Locked makes an edit fail with a conflict if the object has changed since it was read.
var Locked = client.MergeFromWithOptimisticLock{}

// Edit calls change, which must alter only the object, and sends the difference as a merge patch.
func Edit(ctx context.Context, to client.Writer, object client.Object, change func(), options ...client.MergeFromOption) error {
	before := object.DeepCopyObject().(client.Object)
	change()
	if equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return to.Patch(ctx, object, client.MergeFromWithOptions(before, options...))
}

// Status sends the difference between two statuses of an object. One that has gone is no error.
func Status(ctx context.Context, to client.StatusClient, before, after client.Object, options ...client.MergeFromOption) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	return client.IgnoreNotFound(to.Status().Patch(ctx, after, client.MergeFromWithOptions(before, options...)))
}

// RemoveFinalizer lets an object go. One that has gone is no error.
func RemoveFinalizer(ctx context.Context, to client.Writer, object client.Object, finalizer string) error {
	return client.IgnoreNotFound(Edit(ctx, to, object, func() { controllerutil.RemoveFinalizer(object, finalizer) }, Locked))
}
