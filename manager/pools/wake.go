package pools

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
)

// wakeRequest returns the value of the annotation with which a checkout uses a cluster, or nothing if its idle time is not counted.
// All checkouts ask a sleeping one with the same value, so that they do not keep changing it.
func wakeRequest(plane *controlplanev1.NestedControlPlane, checkout metav1.Object) string {
	slept := conditions.GetLastTransitionTime(plane, controlplanev1.RunningCondition)
	switch {
	case plane.SleepsUntilRequest() && slept != nil:
		return "checkout after " + slept.UTC().Format(time.RFC3339)
	case conditions.Has(plane, controlplanev1.ActivityKnownCondition):
		return "checkout " + string(checkout.GetUID())
	}
	return ""
}

// noteUse wakes a cluster that waits in a pool, and starts its idle time anew.
func noteUse(ctx context.Context, host client.Client, spare *clusterv1.Cluster, checkout metav1.Object) error {
	plane, err := clusters.ControlPlane(ctx, host, spare)
	request := wakeRequest(plane, checkout)
	if err != nil || request == "" || plane.Annotations[controlplanev1.WakeAnnotation] == request {
		return err
	}
	before := client.MergeFrom(plane.DeepCopy())
	metav1.SetMetaDataAnnotation(&plane.ObjectMeta, controlplanev1.WakeAnnotation, request)
	return host.Patch(ctx, plane, before)
}
