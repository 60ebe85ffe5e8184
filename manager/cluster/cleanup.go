package cluster

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	networkingv1 "k8s.io/api/networking/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/fence"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

// cleanup stops the agent. The tenant's pods and volumes stay for a NestedCluster that is put back, unless
// the Cluster is being deleted too.
func (s *scope) cleanup(ctx context.Context) error {
	if s.Cluster.Name == "" {
		return nil
	}
	// The cache could lack a Cluster that has just been made.
	cluster := &clusterv1.Cluster{}
	err := s.Host.Live.Get(ctx, client.ObjectKey(s.Cluster), cluster)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if err == nil {
		if err := teardown.RecordPolicy(ctx, s.Host.Client, cluster, s.nested.Spec.DeletionPolicy); err != nil {
			return err
		}
	}
	lives := err == nil && cluster.DeletionTimestamp == nil
	// Left to the garbage collector, the addons could outlast the Cluster and keep the provider from being removed.
	dns := &addonsv1.NestedAddon{ObjectMeta: s.Meta(s.Cluster.ObjectName(tenant.DNS))}
	nodes := &addonsv1.NestedAddon{ObjectMeta: s.Meta(s.Cluster.ObjectName(tenant.Nodes))}
	if err := s.Uncached().Remove(ctx, &appsv1.Deployment{ObjectMeta: s.agentMeta()}, dns, nodes); err != nil {
		return err
	}
	if lives {
		if err := s.lockUp(ctx); err != nil {
			return err
		}
		return workload.AwaitStopped(ctx, s.Set, tenant.Agent)
	}
	var planes controlplanev1.NestedControlPlaneList
	if err := s.Host.List(ctx, &planes, client.InNamespace(s.Cluster.Namespace)); err != nil {
		return err
	}
	if slices.ContainsFunc(planes.Items, func(plane controlplanev1.NestedControlPlane) bool {
		return plane.Name == cluster.Spec.ControlPlaneRef.Name || cluster.UID == "" && clusters.OwnerTenant(&plane) == s.Cluster
	}) {
		return report.Waiting("Deleting", "waiting for the NestedControlPlane to go")
	}
	return teardown.Finish(ctx, s.Set, s.nested.Spec.DeletionPolicy == meta.DeletionPolicyRetain)
}

// lockUp leaves no right to a ServiceAccount that is about to go, and whose name anyone could then take. Nor does
// it leave a way open that a tightened policy could no longer close.
func (s *scope) lockUp(ctx context.Context) error {
	namespaces, err := s.hostNamespaces(ctx, s.Host.Live)
	for name := range namespaces {
		closed := []*networkingv1.NetworkPolicy{fence.ClosedNamespace(name)}
		err = errors.Join(err, s.Uncached().Remove(ctx, s.agentNamespaceBinding(name), s.sharedBinding(name)), s.prunePolicies(ctx, name, closed))
	}
	return errors.Join(err, s.Uncached().Remove(ctx, s.agentClusterBinding()))
}
