package addons

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/report"
)

// appliedKey names the objects that one field manager applies for an addon in a cluster.
type appliedKey struct {
	addon, cluster types.UID
	manager        string
}

// observe reads the objects from the cluster. It returns a hash of what they should be and of their versions
// there, or nothing if one cannot be read. While that stays the same, an apply would find nothing to repair.
func (t *target) observe(ctx context.Context, objects []object) string {
	hash := sha256.New()
	for _, wanted := range objects {
		live, err := t.read(ctx, wanted)
		if err != nil || json.NewEncoder(hash).Encode(wanted.Unstructured) != nil {
			return ""
		}
		fmt.Fprintln(hash, live.GetUID(), live.GetResourceVersion())
	}
	return string(hash.Sum(nil))
}

// read asks the cluster once for each object, until something is applied.
func (t *target) read(ctx context.Context, wanted object) (*unstructured.Unstructured, error) {
	if live := t.seen[refOf(wanted)]; live != nil {
		return live, nil
	}
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(wanted.GroupVersionKind())
	if err := t.Get(ctx, client.ObjectKeyFromObject(wanted), live); err != nil {
		return nil, err
	}
	t.seen[refOf(wanted)] = live
	return live, nil
}

func (t *target) health(ctx context.Context, objects []object) error {
	for _, applied := range objects {
		live, err := t.read(ctx, applied)
		if err != nil {
			return fmt.Errorf("check %s: %w", refOf(applied), err)
		}
		switch result, err := status.Compute(live); {
		case err != nil:
			return fmt.Errorf("check %s: %w", refOf(applied), err)
		case result.Status == status.FailedStatus:
			return report.Waiting("Unhealthy", "%s has failed: %s", refOf(applied), result.Message)
		case result.Status != status.CurrentStatus || isJob(applied) && isRunning(live):
			t.progressing = true
			return report.Waiting(addonsv1.ProgressingState, "%s is not ready: %s", refOf(applied), result.Message)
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
