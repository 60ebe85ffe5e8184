// Package admit serves the checks at admission that a CRD's own rules cannot make.
package admit

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Verdict is what a check has to say about an object.
type Verdict struct {
	Problems field.ErrorList
	Warnings admission.Warnings
}

// Check judges an object that is created or whose spec changes. On creation, old is nil.
type Check[T client.Object] func(ctx context.Context, object, old T) (Verdict, error)

// Register serves a check for the kind of the example.
func Register[T client.Object](manager ctrl.Manager, example T, check Check[T]) error {
	return ctrl.NewWebhookManagedBy(manager, example).WithValidator(validator[T]{check}).Complete()
}

type validator[T client.Object] struct{ check Check[T] }

func (v validator[T]) ValidateCreate(ctx context.Context, object T) (admission.Warnings, error) {
	var none T
	return v.ValidateUpdate(ctx, none, object)
}

func (v validator[T]) ValidateUpdate(ctx context.Context, old, object T) (admission.Warnings, error) {
	verdict, err := v.check(ctx, object, old)
	if err == nil && len(verdict.Problems) > 0 {
		err = apierrors.NewInvalid(object.GetObjectKind().GroupVersionKind().GroupKind(), object.GetName(), verdict.Problems)
	}
	return verdict.Warnings, err
}

func (validator[T]) ValidateDelete(context.Context, T) (admission.Warnings, error) { return nil, nil }
