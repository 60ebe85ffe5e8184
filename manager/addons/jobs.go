package addons

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

func isJob(wanted object) bool {
	return wanted.GroupVersionKind().GroupKind() == batchv1.SchemeGroupVersion.WithKind("Job").GroupKind()
}

// runOf returns a hash of a Job that deletes itself when it is done, and nothing for any other object.
func runOf(wanted object) string {
	_, deletesItself, _ := unstructured.NestedInt64(wanted.Object.Object, "spec", "ttlSecondsAfterFinished")
	if !isJob(wanted) || !deletesItself {
		return ""
	}
	spec, err := json.Marshal(wanted.Object.Object["spec"])
	if err != nil {
		return ""
	}
	return tenant.Hash(refOf(wanted).String() + string(spec))
}

// withoutStartedJobs leaves out the Jobs that would run a second time if they were repaired.
func (t *target) withoutStartedJobs(objects []object) []object {
	return slices.DeleteFunc(slices.Clone(objects), func(wanted object) bool {
		return slices.Contains(t.inventory.StartedJobs, runOf(wanted))
	})
}

// noteStartedJobs records the Jobs that delete themselves and have been created. One that has failed is tried again
// when it is gone. After a full apply, one that is gone already has run too.
func (t *target) noteStartedJobs(ctx context.Context, objects []object, allApplied bool) error {
	var started []string
	for _, wanted := range objects {
		run := runOf(wanted)
		if run == "" {
			continue
		}
		hasStarted := allApplied || slices.Contains(t.inventory.StartedJobs, run)
		if live, err := t.read(ctx, wanted); err == nil {
			result, err := status.Compute(live)
			isOfThisSpec := hasStarted || live.GetAnnotations()[runAnnotation] == run
			hasStarted = isOfThisSpec && (err != nil || result.Status != status.FailedStatus)
		}
		if hasStarted {
			started = append(started, run)
		}
	}
	t.inventory.StartedJobs = started
	return t.saveInventory(ctx)
}

// isFinishedJob reports whether a Job has run and deleted itself.
func (t *target) isFinishedJob(ctx context.Context, wanted object) bool {
	if !slices.Contains(t.inventory.StartedJobs, runOf(wanted)) {
		return false
	}
	_, err := t.read(ctx, wanted)
	return apierrors.IsNotFound(err)
}

// runAnnotation tells a Job from an earlier one of its name.
const runAnnotation = tenant.Domain + "/run"

func markRuns(objects []object) {
	for _, wanted := range objects {
		if run := runOf(wanted); run != "" {
			annotated([]object{wanted}, map[string]string{runAnnotation: run})
		}
	}
}

// mayReplace reports whether the cluster has refused a change to one of the addon's Jobs only because a Job cannot change.
func (t *target) mayReplace(ctx context.Context, wanted object) bool {
	if !isJob(wanted) {
		return false
	}
	live, err := t.read(ctx, wanted)
	return err == nil && isReplaceable(live, t.id(), t.Create(ctx, wanted.DeepCopy(), client.DryRunAll))
}

// isReplaceable reports whether an addon may delete a Job for a changed one, given how a trial creation of that one has ended.
// The cluster validates an object before it finds that the name is taken.
func isReplaceable(live metav1.Object, addon string, creation error) bool {
	return isCreatedBy(live, addon) && apierrors.IsAlreadyExists(creation)
}
