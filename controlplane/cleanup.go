package controlplane

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// cleanup stops the control plane. Its volumes and keys stay until the Cluster is deleted.
func (c *controlPlane) cleanup(ctx context.Context) error {
	if c.Cluster.Name == "" {
		return nil
	}
	if err := c.Uncached().Edit(ctx, owned.Keep, append(c.claims(), c.lastingSecrets()...)...); err != nil {
		return err
	}
	if err := c.blockMoveWhileGone(ctx); err != nil {
		return err
	}
	if err := c.removeOwnCluster(ctx); err != nil {
		return err
	}
	if _, err := retireFormerControllers(ctx, c.Uncached(), nil, 0); err != nil {
		return err
	}
	// An API server whose etcd went first would use up its whole grace period.
	if err := c.Uncached().Remove(ctx, &appsv1.Deployment{ObjectMeta: c.Meta(c.Cluster.ObjectName(tenant.APIServer))}); err != nil {
		return err
	}
	if err := removeJobs(ctx, c.Set, plan.Restoring); err != nil {
		return err
	}
	// With ephemeral storage, etcd's pod is the data.
	if err := workload.AwaitStopped(ctx, c.Set, tenant.APIServer); err != nil || c.isEphemeral() {
		return err
	}
	if err := c.Uncached().Remove(ctx, &appsv1.StatefulSet{ObjectMeta: c.Meta(c.Cluster.ObjectName(tenant.Etcd))}); err != nil {
		return err
	}
	return workload.AwaitStopped(ctx, c.Set, tenant.Etcd)
}

// blockMoveWhileGone leaves the block on the state, or clusterctl move would take the keys away from the volumes.
func (c *controlPlane) blockMoveWhileGone(ctx context.Context) error {
	record := &corev1.Secret{ObjectMeta: c.Meta(etcd.StateSecret(c.Cluster))}
	found, err := c.Uncached().Load(ctx, record)
	if err != nil && !report.IsWaiting(err) {
		return err
	}
	if !found || owned.IsRetained(record) || metav1.HasAnnotation(record.ObjectMeta, plan.BlockMoveAnnotation) {
		return nil
	}
	metav1.SetMetaDataAnnotation(&record.ObjectMeta, plan.BlockMoveAnnotation, "the cluster has no NestedControlPlane; put it back first")
	return c.Lasting().Save(ctx, record)
}
