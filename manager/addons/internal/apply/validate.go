package apply

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/fluxcd/pkg/ssa/utils"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/manager/addons/internal/content"
	"nestling.example/nestling/manager/addons/internal/inventory"
)

// Validate finds the objects that the cluster would call invalid, before any stage has changed anything.
// Other failures may well pass once an earlier stage has been applied.
// It returns the Jobs that must be deleted before their new spec can be applied.
func (a *Applier) Validate(ctx context.Context, objects []content.Object) (changedJobs []inventory.Ref, _ error) {
	defined := content.DefinedKinds(objects)
	objects = slices.DeleteFunc(slices.Clone(objects), func(object content.Object) bool {
		_, isDefined := defined[object.GroupVersionKind().GroupKind()]
		return isDefined
	})
	a.readAll(ctx, objects)
	answers := make([]error, len(objects))
	workqueue.ParallelizeUntil(ctx, requestsAtOnce, len(objects), func(i int) { answers[i] = a.try(ctx, objects[i]) })
	for i, object := range objects {
		err := answers[i]
		if apierrors.IsInvalid(err) && a.mayReplace(ctx, object) {
			changedJobs = append(changedJobs, inventory.RefOf(object))
		} else if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || misfitsSchema(err) {
			return nil, refusal(object, err)
		}
	}
	return changedJobs, ctx.Err()
}

// try returns the cluster's answer to a dry run of an object that has been read.
func (a *Applier) try(ctx context.Context, object content.Object) error {
	trial := object.DeepCopy()
	utils.RemoveCABundleFromCRD(trial)
	if live := a.seen[inventory.RefOf(object)].live; live != nil {
		yieldToControllers(trial, live, fieldManager)
	}
	configuration := client.ApplyConfigurationFromUnstructured(trial)
	err := a.cluster.Apply(ctx, configuration, client.FieldOwner(fieldManager), client.ForceOwnership, client.DryRunAll)
	if !apierrors.IsNotFound(err) || object.GetNamespace() == "" {
		return err
	}
	// Its namespace is yet to be made, and the cluster says so before it validates.
	elsewhere := object.DeepCopy()
	elsewhere.SetNamespace(metav1.NamespaceDefault)
	if err := a.cluster.Create(ctx, elsewhere, client.DryRunAll); namesField(err) {
		return err
	}
	return nil // What a policy or a webhook says there may not hold here.
}

func namesField(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Details != nil &&
		slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool { return cause.Field != "" })
}

// misfitsSchema recognises how server-side apply answers an unknown field or a wrong type: with a 500 that has no reason.
func misfitsSchema(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Code == http.StatusInternalServerError && status.ErrStatus.Reason == metav1.StatusReasonUnknown
}
