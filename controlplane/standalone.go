package controlplane

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/teardown"
)

// standAlone gives a control plane over another provider's infrastructure the NestedCluster that exposes it, unless the user has
// made one, and tells Cluster API the endpoint.
func (c *controlPlane) standAlone(ctx context.Context) error {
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
		before := nested.DeepCopy()
		if err := controllerutil.SetOwnerReference(c.cluster, nested, c.Host.Scheme()); err != nil {
			return err
		}
		return c.Host.Patch(ctx, nested, client.MergeFrom(before))
	}
	return c.publishEndpoint(ctx, nested.Spec.ControlPlaneEndpoint)
}

func (c *controlPlane) publishEndpoint(ctx context.Context, endpoint clusterv1.APIEndpoint) error {
	if !endpoint.IsValid() || c.plane.Spec.ControlPlaneEndpoint == endpoint {
		return nil
	}
	// The answer would overwrite the status gathered so far, so the patch goes to a copy.
	changed := c.plane.DeepCopy()
	changed.Spec.ControlPlaneEndpoint = endpoint
	if err := c.Host.Patch(ctx, changed, client.MergeFrom(c.plane)); err != nil {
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
