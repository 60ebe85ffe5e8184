package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/cluster/internal/network"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/cluster/internal/rights"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

// cleanUp stops the agent. The tenant's pods and volumes stay for a NestedCluster that is put back, unless
// the Cluster is being deleted too.
func cleanUp(ctx context.Context, t parts.Tenant) error {
	if t.Set.Cluster.Name == "" {
		return nil
	}
	if t.Cluster != nil && isHomeCleared(ctx, t) {
		if err := awaitNamespaces(ctx, t); err != nil {
			return err
		}
	}
	// The cache could lack a Cluster that has just been made.
	cluster := &clusterv1.Cluster{}
	err := t.Set.Host.Live.Get(ctx, client.ObjectKey(t.Set.Cluster), cluster)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if err == nil {
		if err := teardown.RecordPolicy(ctx, t.Set.Host.Client, cluster, t.Nested.Spec.DeletionPolicy); err != nil {
			return err
		}
	}
	lives := err == nil && cluster.DeletionTimestamp == nil
	// Left to the garbage collector, the addons could outlast the Cluster and keep the provider from being removed.
	dns := &addonsv1.NestedAddon{ObjectMeta: t.Meta(tenant.DNS)}
	nodes := &addonsv1.NestedAddon{ObjectMeta: t.Meta(tenant.Nodes)}
	if err := t.Set.Uncached().Remove(ctx, &appsv1.Deployment{ObjectMeta: t.Meta(tenant.Agent)}, dns, nodes); err != nil {
		return err
	}
	if lives {
		if err := revokeAgentAccess(ctx, t); err != nil {
			return err
		}
		return workload.AwaitStopped(ctx, t.Set, tenant.Agent)
	}
	var planes controlplanev1.NestedControlPlaneList
	if err := t.Set.Host.List(ctx, &planes, client.InNamespace(t.Set.Cluster.Namespace)); err != nil {
		return err
	}
	if slices.ContainsFunc(planes.Items, func(plane controlplanev1.NestedControlPlane) bool {
		return plane.Name == cluster.Spec.ControlPlaneRef.Name || cluster.UID == "" && clusters.OwnerTenant(&plane) == t.Set.Cluster
	}) {
		return report.Waiting("Deleting", "waiting for the NestedControlPlane to go")
	}
	return teardown.Finish(ctx, t.Set, t.Nested.Spec.DeletionPolicy == meta.DeletionPolicyRetain)
}

// isHomeCleared reports whether the cache shows that a deletion has dealt with all that it takes before the host namespaces.
func isHomeCleared(ctx context.Context, t parts.Tenant) bool {
	var (
		claims corev1.PersistentVolumeClaimList
		addons addonsv1.NestedAddonList
	)
	home, marked := client.InNamespace(t.Nested.Namespace), client.MatchingLabels(t.Set.Labels())
	err := errors.Join(t.Set.Host.List(ctx, &claims, home, marked), t.Set.Host.List(ctx, &addons, home, marked),
		workload.AwaitStopped(ctx, t.Set, tenant.Etcd))
	isToGo := func(claim corev1.PersistentVolumeClaim) bool { return !owned.IsRetained(&claim) }
	return err == nil && len(addons.Items) == 0 && !slices.ContainsFunc(claims.Items, isToGo) &&
		teardown.HasRecordOf(t.Cluster, t.Nested.Spec.DeletionPolicy)
}

// isOnlyStopping reports whether a control plane is deleted, and nobody else holds it.
func isOnlyStopping(plane *controlplanev1.NestedControlPlane) bool {
	isForeign := func(name string) bool { return name != report.Finalizer && name != metav1.FinalizerDeleteDependents }
	return plane.DeletionTimestamp != nil && !annotations.HasPaused(plane) && !slices.ContainsFunc(plane.Finalizers, isForeign)
}

// vacateEarly empties the host while a deleted Cluster's control plane stops. Cluster API deletes the NestedCluster only after that.
func vacateEarly(ctx context.Context, t parts.Tenant) error {
	if err := awaitNamespaces(ctx, t); err != nil {
		return err
	}
	// The cache could lack a change of the policy.
	var latest infrav1.NestedCluster
	err := t.Set.Host.Live.Get(ctx, client.ObjectKeyFromObject(t.Nested), &latest)
	if err != nil || latest.Generation != t.Nested.Generation || annotations.HasPaused(&latest) {
		return client.IgnoreNotFound(err)
	}
	if err := t.Set.Remove(ctx, &appsv1.Deployment{ObjectMeta: t.Meta(tenant.Agent)}); err != nil {
		return err
	}
	return teardown.Vacate(ctx, t.Set, latest.Spec.DeletionPolicy == meta.DeletionPolicyRetain)
}

// awaitNamespaces returns a wait while a deleted Cluster's host namespaces are all on their way out. Each object that goes with them
// brings a pass, and this spares those a dozen requests.
func awaitNamespaces(ctx context.Context, t parts.Tenant) error {
	isAgentGone := workload.AwaitStopped(ctx, t.Set, tenant.Agent) == nil
	if t.Cluster.DeletionTimestamp == nil || !isAgentGone {
		return nil
	}
	namespaces, err := t.Namespaces(ctx, t.Set.Host)
	for _, namespace := range namespaces {
		if namespace.DeletionTimestamp == nil {
			return nil
		}
	}
	if err != nil || len(namespaces) == 0 {
		return err
	}
	return teardown.AwaitedNamespaces(len(namespaces), slices.Sorted(maps.Keys(namespaces))[0])
}

// revokeAgentAccess leaves no right to a ServiceAccount that is about to go, and whose name anyone could then take. It also closes
// the host namespaces, since no reconcile will narrow their fence any more.
func revokeAgentAccess(ctx context.Context, t parts.Tenant) error {
	namespaces, err := t.Namespaces(ctx, t.Set.Host.Live)
	for name := range namespaces {
		revokeErr := t.Set.Uncached().Remove(ctx, rights.NamespaceBinding(t, name), rights.SharedBinding(t, name))
		err = errors.Join(err, revokeErr, network.Close(ctx, t.Set, name))
	}
	return errors.Join(err, t.Set.Uncached().Remove(ctx, rights.ClusterBinding(t)))
}
