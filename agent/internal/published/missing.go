package published

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

const (
	lostReason  = "Lost"
	lostMessage = "its copy was removed from the host, and a new one would not have its data; " +
		"ask the host's admin to put the copy back, or delete this object and create it again"
	// An Event lasts for an hour.
	repeatLeftOver = 30 * time.Minute
)

// markLost replaces the whole status, any part of which could say that all is well.
func (r *resource) markLost(ctx context.Context, source object) error {
	if !isMarkedLost(source) {
		updated := source.DeepCopy()
		updated.Object["status"] = map[string]any{"conditions": []any{map[string]any{
			"type": "Ready", "status": "False", "reason": lostReason, "message": lostMessage,
			"lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
		}}}
		if _, err := r.inTenant.Namespace(source.GetNamespace()).UpdateStatus(ctx, updated, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	// The retries keep the host watched.
	return syncerror.New(lostReason, lostMessage)
}

func isMarkedLost(source object) bool {
	conditions, _, _ := unstructured.NestedSlice(source.Object, "status", "conditions")
	if len(conditions) != 1 {
		return false
	}
	only, _ := conditions[0].(map[string]any)
	return only["message"] == lostMessage
}

// reportLeftOver tells of a copy whose source has gone without a deletion that the agent could pass on.
func (r *resource) reportLeftOver(ctx context.Context, hostNS *hostcache.Namespace, name string) error {
	if host := r.kind.OnHost.Get(hostNS, name); host == nil || tenant.IsOperators(host) {
		return nil
	}
	if !r.informer.HasSynced() {
		r.queue.AddAfter(hostNS.Key(name), versionRecheck)
		return nil
	}
	kind := schema.GroupVersionKind{Group: r.rules.Group, Version: r.rules.Version, Kind: r.rules.Kind}
	gone, err := r.kind.LeftOver(ctx, hostNS, name, kind)
	if gone == nil {
		return err
	}
	r.Recorder.Eventf(gone, corev1.EventTypeWarning, "LeftOver", "the host keeps the copy of an earlier %s %q, because it may hold data; "+
		"create one of that name to take it over, and delete that to remove both", r.rules.Kind, name)
	r.queue.AddAfter(hostNS.Key(name), repeatLeftOver)
	return nil
}
