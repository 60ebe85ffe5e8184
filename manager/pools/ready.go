package pools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/policy"
)

var errSpent = errors.New("it is about to expire, or has lost its data")

// errAsleep is no fault. A cluster sleeps in its pool if the policy demands it, and a checkout wakes it.
var errAsleep = errors.New("it sleeps")

// isSpent reports whether a cluster that waits will never be of use. Nobody has put anything into it, so it is not restored.
func isSpent(nested *infrav1.NestedCluster, plane *controlplanev1.NestedControlPlane) bool {
	isLoss := func(condition metav1.Condition) bool {
		return condition.Reason == report.VolumeLostReason || condition.Reason == report.KeysLostReason
	}
	return slices.ContainsFunc(plane.Status.Conditions, isLoss) || conditions.IsTrue(nested, infrav1.ExpiringCondition)
}

// whyUnready returns nil for a cluster that the pool counts as ready.
func whyUnready(ctx context.Context, host *owned.Host, cluster *clusterv1.Cluster) error {
	if err := whyUnusable(ctx, host, cluster); !errors.Is(err, errAsleep) {
		return err
	}
	return nil
}

// whyUnusable returns nil for a cluster that can run pods and has its addons.
func whyUnusable(ctx context.Context, host *owned.Host, cluster *clusterv1.Cluster) error {
	nested, nestedErr := clusters.Infrastructure(ctx, host, cluster)
	plane, planeErr := clusters.ControlPlane(ctx, host, cluster)
	if isSpent(nested, plane) {
		return errSpent
	}
	if nestedErr == nil && plane.SleepsUntilRequest() && !annotations.IsPaused(cluster, plane) {
		return errAsleep
	}
	exposed := client.ObjectKey{Namespace: cluster.Namespace, Name: kubeconfig.ExternalSecretName(cluster.Name)}
	switch err := cmp.Or(nestedErr, planeErr, require(plane, clusterv1.AvailableCondition), require(nested, clusterv1.ReadyCondition)); {
	case err != nil:
		return err
	case annotations.IsPaused(cluster, cluster):
		return errors.New("it is paused")
	case len(nested.Status.ExternalEndpoints) > 0 && host.Get(ctx, exposed, &corev1.Secret{}) != nil:
		return errors.New("it waits for the kubeconfig with its exposed address")
	}
	var addons addonsv1.NestedAddonList
	limits, err := policy.For(ctx, host, cluster.Namespace)
	if err := cmp.Or(err, host.List(ctx, &addons, client.UnsafeDisableDeepCopy)); err != nil {
		return err
	}
	for _, addon := range addons.Items {
		isMeant := clusters.Selects(&addon, cluster, limits.Enforce.Addons)
		state, _ := addon.StateIn(clusters.NameInAddon(&addon, cluster))
		if isMeant && addon.DeletionTimestamp == nil && state.State != addonsv1.ReadyState {
			return fmt.Errorf("it waits for the addon %s", addon.Name)
		}
	}
	return nil
}

func require(part conditions.Getter, condition string) error {
	if conditions.IsTrue(part, condition) {
		return nil
	}
	return errors.New(cmp.Or(conditions.GetMessage(part, condition), "it is starting"))
}
