package controlplane

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// cleanup stops the control plane and waits for its volumes to go, so that a cluster made again under
// this name finds no data. The host's garbage collector takes the rest.
func (s *scope) cleanup(ctx context.Context) error {
	if s.Cluster.Name == "" {
		return nil
	}
	claims := s.claims()
	if s.retains(ctx) {
		if err := s.Retain(ctx, append(s.claims(), s.lastingSecrets()...)...); err != nil {
			return err
		}
	}
	// An API server whose etcd went first would use up its whole grace period.
	for _, component := range []tenant.Component{tenant.ControllerManager, tenant.APIServer} {
		if err := s.Remove(ctx, &appsv1.Deployment{ObjectMeta: s.Meta(s.Cluster.ObjectName(component))}); err != nil {
			return err
		}
	}
	if err := cmp.Or(workload.AwaitStopped(ctx, s.Set, tenant.APIServer), s.removeJobs(ctx, restoring)); err != nil {
		return err
	}
	// The cache may not show yet that they are retained.
	if err := s.Uncached().Remove(ctx, append([]client.Object{&appsv1.StatefulSet{ObjectMeta: s.Meta(s.Cluster.ObjectName(tenant.Etcd))}}, claims...)...); err != nil {
		return err
	}
	for _, claim := range claims {
		if s.Cluster.ID().Owns(claim) && !owned.IsRetained(claim) {
			return report.Waiting("Deleting", "waiting for the PersistentVolumeClaim %q to go", claim.GetName())
		}
	}
	return workload.AwaitStopped(ctx, s.Set, tenant.Etcd)
}

// retains goes by the NestedCluster, which Cluster API deletes only after the control plane.
func (s *scope) retains(ctx context.Context) bool {
	var all infrav1.NestedClusterList
	_ = s.List(ctx, &all, client.InNamespace(s.Cluster.Namespace)) // The cache does not fail.
	return !s.isEphemeral() && slices.ContainsFunc(all.Items, func(nested infrav1.NestedCluster) bool {
		return clusters.OwnerTenant(&nested) == s.Cluster && nested.Spec.DeletionPolicy == meta.DeletionPolicyRetain
	})
}
