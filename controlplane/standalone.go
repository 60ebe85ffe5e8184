package controlplane

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/teardown"
)

// ensureOwnCluster is for a Cluster with another provider's infrastructure. It makes the NestedCluster that exposes the control
// plane, unless the user has made one, and tells Cluster API the endpoint.
func (c *controlPlane) ensureOwnCluster(ctx context.Context) error {
	if !clusters.StandsAlone(c.cluster) {
		return nil
	}
	nested := &infrav1.NestedCluster{ObjectMeta: c.Meta(c.plane.Name)}
	found, err := c.Host.Find(ctx, nested)
	if err != nil {
		return err
	}
	if !found && teardown.HasRecord(c.cluster) {
		// One with default settings could give up a deletionPolicy of Retain, or open a private address to the world.
		return report.Waiting("WaitingForNestedCluster", "the NestedCluster %q has been deleted; put it back", nested.Name)
	}
	if !found {
		nested.Labels = map[string]string{clusterv1.ClusterNameLabel: c.Cluster.Name}
		nested.Spec.Nodes.Type, nested.Spec.Expose.Type = infrav1.DedicatedNodes, infrav1.ExposeLoadBalancer
		if err := c.Host.Create(ctx, nested); apierrors.IsInvalid(err) {
			return report.Waiting("NotAllowed", "under another provider's infrastructure it needs dedicated nodes and an address: %v", err)
		} else if err != nil {
			return err
		}
	}
	owner := clusters.OwnerTenant(nested)
	if nested.Labels[clusterv1.ClusterNameLabel] != c.Cluster.Name || owner.Name != "" && owner != c.Cluster || !nested.IsDedicated() {
		return report.Waiting("NameTaken", "the NestedCluster %q must have dedicated nodes and the label %s=%s",
			nested.Name, clusterv1.ClusterNameLabel, c.Cluster.Name)
	}
	if owner.Name == "" {
		adopted := nested.DeepCopy()
		if err := controllerutil.SetOwnerReference(c.cluster, adopted, c.Host.Scheme()); err != nil {
			return err
		}
		return patch.Edit(ctx, c.Host, nested, func() { nested.OwnerReferences = adopted.OwnerReferences })
	}
	return c.publishEndpoint(ctx, nested.Spec.ControlPlaneEndpoint)
}

func (c *controlPlane) publishEndpoint(ctx context.Context, endpoint clusterv1.APIEndpoint) error {
	if !endpoint.IsValid() {
		return nil
	}
	err := c.editPlane(ctx, func(plane *controlplanev1.NestedControlPlane) { plane.Spec.ControlPlaneEndpoint = endpoint })
	if err != nil {
		return fmt.Errorf("set spec.controlPlaneEndpoint: %w", err)
	}
	return nil
}

// removeOwnCluster deletes that NestedCluster with the Cluster, since Cluster API does not know of it.
func (c *controlPlane) removeOwnCluster(ctx context.Context) error {
	if c.cluster == nil || c.cluster.DeletionTimestamp == nil || !clusters.StandsAlone(c.cluster) {
		return nil
	}
	nested := &infrav1.NestedCluster{ObjectMeta: c.Meta(c.plane.Name)}
	if found, err := c.Host.Find(ctx, nested); !found || clusters.OwnerTenant(nested) != c.Cluster {
		return err
	}
	return client.IgnoreNotFound(c.Host.Delete(ctx, nested, client.Preconditions{UID: &nested.UID}))
}
