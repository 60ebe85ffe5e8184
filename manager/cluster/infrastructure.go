package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
)

// tellInfrastructure writes the API's address into another provider's cluster that has none. Without a load balancer of their own,
// the providers for OpenStack and AWS wait for it there.
func tellInfrastructure(ctx context.Context, host *owned.Host, cluster *clusterv1.Cluster, endpoint clusterv1.APIEndpoint) error {
	if !clusters.StandsAlone(cluster) || !endpoint.IsValid() || ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false) {
		return nil
	}
	ref := cluster.Spec.InfrastructureRef
	theirs, err := external.GetObjectFromContractVersionedRef(ctx, host.Live, ref, cluster.Namespace)
	switch {
	case apierrors.IsNotFound(err), err == nil && clusters.OwnerTenant(theirs) != clusters.Tenant(cluster):
		return report.Waiting("WaitingForInfrastructure", "waiting for the %s %q to exist and to belong to the Cluster", ref.Kind, ref.Name)
	case err != nil:
		return err
	}
	if name, _, _ := unstructured.NestedString(theirs.Object, "spec", "controlPlaneEndpoint", "host"); name != "" {
		return nil
	}
	before, address := theirs.DeepCopy(), map[string]any{"host": endpoint.Host, "port": int64(endpoint.Port)}
	if err = unstructured.SetNestedMap(theirs.Object, address, "spec", "controlPlaneEndpoint"); err == nil {
		err = host.Patch(ctx, theirs, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	if err != nil {
		return fmt.Errorf("set spec.controlPlaneEndpoint of the %s %q: %w", ref.Kind, ref.Name, err)
	}
	return nil
}
