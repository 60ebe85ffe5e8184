package owned

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

// RetainedAnnotation is on what a deleted cluster has left by its deletionPolicy. Nothing removes such an object.
const RetainedAnnotation = tenant.Domain + "/retained"

// IsRetained reports whether an object has outlasted its cluster on purpose.
func IsRetained(object metav1.Object) bool { return object.GetAnnotations()[RetainedAnnotation] != "" }

// Retain lets those of the objects that belong to the set outlast its owner.
func (s Set) Retain(ctx context.Context, objects ...client.Object) error {
	return s.edit(ctx, objects, func(object client.Object) error {
		object.SetOwnerReferences(nil)
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{RetainedAnnotation: "true"}))
		return nil
	})
}

// Adopt makes the set's owner own those of the objects that carry its mark and have no owner.
func (s Set) Adopt(ctx context.Context, objects ...client.Object) error {
	return s.edit(ctx, objects, func(object client.Object) error {
		delete(object.GetAnnotations(), RetainedAnnotation)
		if len(object.GetOwnerReferences()) > 0 {
			return nil
		}
		return s.claim(object)
	})
}

func (s Set) edit(ctx context.Context, objects []client.Object, change func(client.Object) error) error {
	for _, object := range objects {
		if err := s.Get(ctx, client.ObjectKeyFromObject(object), object); client.IgnoreNotFound(err) != nil {
			return err
		} else if err != nil || s.check(object) != nil {
			continue
		}
		before := object.DeepCopyObject().(client.Object)
		if err := change(object); err != nil {
			return err
		}
		if !equality.Semantic.DeepEqual(before, object) {
			if err := s.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
				return fmt.Errorf("change %s: %w", s.describe(object), err)
			}
		}
	}
	return nil
}
