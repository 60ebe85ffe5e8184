package apply

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/addons/internal/content"
	"nestling.example/nestling/manager/addons/internal/inventory"
)

// appliedKey names the objects that one field manager applies for an addon in a cluster.
type appliedKey struct {
	addon, cluster types.UID
	manager        string
}

// declared returns a hash of what the objects should be.
func declared(objects []content.Object) string {
	hash := sha256.New()
	for _, wanted := range objects {
		_ = json.NewEncoder(hash).Encode(wanted.Unstructured) // It has been read from JSON.
	}
	return string(hash.Sum(nil))
}

// observe returns a hash of what is declared and of the objects' versions in the cluster, or nothing if one cannot be read.
// While that stays the same, an apply would find nothing to repair.
func (a *Applier) observe(ctx context.Context, declared string, objects []content.Object) string {
	a.readAll(ctx, objects)
	hash := sha256.New()
	fmt.Fprintln(hash, declared)
	for _, wanted := range objects {
		live, err := a.read(ctx, wanted)
		if err != nil {
			return ""
		}
		fmt.Fprintln(hash, live.GetUID(), live.GetResourceVersion())
	}
	return string(hash.Sum(nil))
}

// inProgress is a wait for something in the cluster that is about to change.
type inProgress struct{ error }

func (p inProgress) Unwrap() error { return p.error }

// InProgress returns a wait that no watch will end, so that the controller must look again soon.
func InProgress(format string, args ...any) error {
	return inProgress{report.Waiting(addonsv1.ProgressingState, format, args...)}
}

// IsInProgress reports whether err came from InProgress.
func IsInProgress(err error) bool {
	_, ok := errors.AsType[inProgress](err)
	return ok
}

// Health returns nil if all of the objects are ready.
func (a *Applier) Health(ctx context.Context, objects []content.Object) error {
	a.readAll(ctx, objects)
	for _, applied := range objects {
		live, err := a.read(ctx, applied)
		if err != nil {
			return fmt.Errorf("check %s: %w", inventory.RefOf(applied), err)
		}
		switch result, err := status.Compute(live); {
		case err != nil:
			return fmt.Errorf("check %s: %w", inventory.RefOf(applied), err)
		case result.Status == status.FailedStatus:
			return report.Waiting("Unhealthy", "%s has failed: %s", inventory.RefOf(applied), result.Message)
		case result.Status != status.CurrentStatus || applied.IsJob() && isRunning(live):
			return InProgress("%s is not ready: %s", inventory.RefOf(applied), result.Message)
		}
	}
	return nil
}

// isRunning is for a Job, which kstatus calls current as soon as it has started. What depends on it needs it to finish.
func isRunning(job *unstructured.Unstructured) bool {
	suspended, _, _ := unstructured.NestedBool(job.Object, "spec", "suspend")
	_, completed, _ := unstructured.NestedString(job.Object, "status", "completionTime")
	return !suspended && !completed
}
