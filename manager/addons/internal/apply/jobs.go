package apply

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/manager/addons/internal/content"
	"nestling.example/nestling/manager/addons/internal/inventory"
	"nestling.example/nestling/tenant"
)

// runAnnotation tells a Job from an earlier one of its name.
const runAnnotation = tenant.Domain + "/run"

// runOf returns a hash of a Job that deletes itself when it is done, and nothing for any other object.
func runOf(wanted content.Object) string {
	_, deletesItself, _ := unstructured.NestedInt64(wanted.Object.Object, "spec", "ttlSecondsAfterFinished")
	if !wanted.IsJob() || !deletesItself {
		return ""
	}
	spec, err := json.Marshal(wanted.Object.Object["spec"])
	if err != nil {
		return ""
	}
	return tenant.Hash(inventory.RefOf(wanted).String() + string(spec))
}

func (a *Applier) hasStarted(wanted content.Object) bool {
	return slices.Contains(a.inventory.StartedJobs, runOf(wanted))
}

// startedJobs returns the Jobs that delete themselves and have been created. One that has failed is left out, so that it is
// tried again when it is gone. After a full apply, one that is gone already has run too.
func (a *Applier) startedJobs(ctx context.Context, objects []content.Object, allApplied bool) (started []string) {
	for _, wanted := range objects {
		run := runOf(wanted)
		if run == "" {
			continue
		}
		hasStarted := allApplied || a.hasStarted(wanted)
		if live, err := a.read(ctx, wanted); err == nil {
			result, err := status.Compute(live)
			isOfThisSpec := hasStarted || live.GetAnnotations()[runAnnotation] == run
			hasStarted = isOfThisSpec && (err != nil || result.Status != status.FailedStatus)
		}
		if hasStarted {
			started = append(started, run)
		}
	}
	return started
}

// isFinishedJob reports whether a Job has run and deleted itself.
func (a *Applier) isFinishedJob(ctx context.Context, wanted content.Object) bool {
	if !a.hasStarted(wanted) {
		return false
	}
	_, err := a.read(ctx, wanted)
	return apierrors.IsNotFound(err)
}

// mayReplace reports whether the cluster has refused a change to one of the addon's Jobs only because a Job cannot change.
func (a *Applier) mayReplace(ctx context.Context, wanted content.Object) bool {
	if !wanted.IsJob() {
		return false
	}
	live, err := a.read(ctx, wanted)
	return err == nil && isReplaceable(live, a.inventory.Owner.ID, a.cluster.Create(ctx, wanted.DeepCopy(), client.DryRunAll))
}

// isReplaceable reports whether an addon may delete a Job for a changed one, given how a trial creation of that one has ended.
// The cluster validates an object before it finds that the name is taken.
func isReplaceable(live metav1.Object, addon string, creation error) bool {
	return inventory.IsCreatedBy(live, addon) && apierrors.IsAlreadyExists(creation)
}
