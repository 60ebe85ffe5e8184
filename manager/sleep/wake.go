package sleep

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/patch"
)

// wake sets the wake annotation. Each new value counts as a use of the tenant.
func wake(ctx context.Context, host client.Writer, plane *controlplanev1.NestedControlPlane, request string) error {
	return patch.Edit(ctx, host, plane, func() { metav1.SetMetaDataAnnotation(&plane.ObjectMeta, controlplanev1.WakeAnnotation, request) })
}

// WakeForCheckout wakes a cluster that waits in a pool, and restarts its idle time.
func WakeForCheckout(ctx context.Context, host client.Writer, plane *controlplanev1.NestedControlPlane, checkout types.UID) error {
	if request := checkoutRequest(plane, checkout); request != "" {
		return wake(ctx, host, plane, request)
	}
	return nil
}

// checkoutRequest returns the annotation's value, or nothing if the cluster's idle time is not counted.
// All checkouts ask a sleeping cluster with the same value, so that they do not keep changing it.
func checkoutRequest(plane *controlplanev1.NestedControlPlane, checkout types.UID) string {
	slept := conditions.GetLastTransitionTime(plane, controlplanev1.RunningCondition)
	switch {
	case plane.SleepsUntilRequest() && slept != nil:
		return "checkout after " + slept.UTC().Format(time.RFC3339)
	case conditions.Has(plane, controlplanev1.ActivityKnownCondition):
		return "checkout " + string(checkout)
	}
	return ""
}
