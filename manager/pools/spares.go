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
	"nestling.example/nestling/controlplane/statesecret"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/policy"
)

// spare is a cluster that waits in a pool.
type spare struct {
	cluster *clusterv1.Cluster
	nested  *infrav1.NestedCluster
	plane   *controlplanev1.NestedControlPlane
	// missing says which of those two parts could not be read. It is then empty.
	missing     error
	hasLostData bool
	// awaited is the kubeconfig or the addon that it does not have yet.
	awaited error
}

// isSpent reports whether it will never be of use. Nobody has put anything into it, so it is replaced and not restored.
func (s spare) isSpent() bool {
	return s.hasLostData || conditions.IsTrue(s.nested, infrav1.ExpiringCondition)
}

// canWake reports whether it sleeps until a checkout wakes it. It sleeps in its pool only if the policy demands that.
func (s spare) canWake() bool {
	return s.missing == nil && s.plane.SleepsUntilRequest() && !annotations.IsPaused(s.cluster, s.plane)
}

// whyUnready returns nil if it can run pods and has its addons, or only has to be woken.
func (s spare) whyUnready() error {
	switch {
	case s.canWake():
		return nil
	case s.missing != nil:
		return s.missing
	case !conditions.IsTrue(s.plane, clusterv1.AvailableCondition):
		return errors.New(cmp.Or(conditions.GetMessage(s.plane, clusterv1.AvailableCondition), "it is starting"))
	case !conditions.IsTrue(s.nested, clusterv1.ReadyCondition):
		return errors.New(cmp.Or(conditions.GetMessage(s.nested, clusterv1.ReadyCondition), "it is starting"))
	case annotations.IsPaused(s.cluster, s.cluster):
		return errors.New("it is paused")
	}
	return s.awaited
}

// isWanted reports whether it is of use, and comes from the pool's present template.
func (s spare) isWanted(pool *infrav1.NestedPool) bool {
	return !s.isSpent() && s.cluster.Annotations[templateAnnotation] == templateHash(pool)
}

// waitingIn returns the clusters that wait in a pool, oldest first.
func waitingIn(ctx context.Context, host client.Reader, pool *infrav1.NestedPool) ([]clusterv1.Cluster, error) {
	var all clusterv1.ClusterList
	err := host.List(ctx, &all, client.InNamespace(pool.Namespace), client.MatchingLabels{clusters.PoolLabel: pool.Name})
	slices.SortFunc(all.Items, func(a, b clusterv1.Cluster) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return slices.DeleteFunc(all.Items, func(cluster clusterv1.Cluster) bool { return !isSpare(&cluster, pool) }), err
}

func isSpare(cluster *clusterv1.Cluster, pool *infrav1.NestedPool) bool {
	return metav1.IsControlledBy(cluster, pool) && cluster.Labels[clusters.CheckoutLabel] == "" && cluster.DeletionTimestamp == nil
}

// inspect reads what the decisions need to know of each cluster. An error makes only that one unready.
func inspect(ctx context.Context, host *owned.Host, waiting []clusterv1.Cluster) (spares []spare) {
	for _, cluster := range waiting {
		nested, nestedErr := clusters.Infrastructure(ctx, host, &cluster)
		plane, planeErr := clusters.ControlPlane(ctx, host, &cluster)
		s := spare{cluster: &cluster, nested: nested, plane: plane, missing: nestedErr}
		if s.missing == nil {
			s.missing = planeErr
		}
		if conditions.IsTrue(plane, clusterv1.AvailableCondition) {
			s.awaited = awaitExtras(ctx, host, &cluster, nested)
		} else if planeErr == nil {
			// After an error it is kept, and the control plane's own condition says what is wrong.
			s.hasLostData, _ = statesecret.HasLostData(ctx, host.For(plane, clusters.Tenant(&cluster)), plane)
		}
		spares = append(spares, s)
	}
	return spares
}

func awaitExtras(ctx context.Context, host *owned.Host, cluster *clusterv1.Cluster, nested *infrav1.NestedCluster) error {
	exposed := client.ObjectKey{Namespace: cluster.Namespace, Name: kubeconfig.ExternalSecretName(cluster.Name)}
	if len(nested.Status.ExternalEndpoints) > 0 && host.Get(ctx, exposed, &corev1.Secret{}) != nil {
		return errors.New("it waits for the kubeconfig with its exposed address")
	}
	limits, err := policy.For(ctx, host, cluster.Namespace)
	if err != nil {
		return err
	}
	var addons addonsv1.NestedAddonList
	if err := host.List(ctx, &addons, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for _, addon := range addons.Items {
		state, _ := addon.StateIn(clusters.NameInAddon(&addon, cluster))
		isMeant := clusters.Selects(&addon, cluster, limits.Enforce.Addons) && addon.DeletionTimestamp == nil
		if isMeant && state.State != addonsv1.ReadyState {
			return fmt.Errorf("it waits for the addon %s", addon.Name)
		}
	}
	return nil
}

// discard deletes clusters. It fails for one that has changed since it was read, as one has that was just checked out.
// It waits for one that is paused.
func discard(ctx context.Context, host *owned.Host, all ...clusterv1.Cluster) error {
	var failed, paused error
	for _, cluster := range all {
		switch isHeld, err := isPaused(ctx, host.Live, &cluster); {
		case err != nil:
			failed = errors.Join(failed, err)
		case !isHeld:
			unchanged := client.Preconditions{ResourceVersion: &cluster.ResourceVersion}
			failed = errors.Join(failed, client.IgnoreNotFound(host.Delete(ctx, &cluster, unchanged)))
		case paused == nil:
			paused = report.Waiting("ClusterPaused", "the cluster %s is to be deleted, but it or one of its parts is paused", cluster.Name)
		}
	}
	if failed != nil {
		return failed
	}
	return paused
}

// isPaused takes a part that is missing for one that is not paused.
func isPaused(ctx context.Context, host client.Reader, cluster *clusterv1.Cluster) (bool, error) {
	nested, nestedErr := clusters.Infrastructure(ctx, host, cluster)
	plane, planeErr := clusters.ControlPlane(ctx, host, cluster)
	return clusters.IsPaused(cluster, nested, plane), errors.Join(slices.DeleteFunc([]error{nestedErr, planeErr}, report.IsWaiting)...)
}
