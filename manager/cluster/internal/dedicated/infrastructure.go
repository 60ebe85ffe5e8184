package dedicated

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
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
	address := map[string]any{"host": endpoint.Host, "port": int64(endpoint.Port)}
	var malformed error
	setAddress := func() { malformed = unstructured.SetNestedMap(theirs.Object, address, "spec", "controlPlaneEndpoint") }
	err = patch.Edit(ctx, host, theirs, setAddress, patch.Locked)
	if err := errors.Join(malformed, err); err != nil {
		return fmt.Errorf("set spec.controlPlaneEndpoint of the %s %q: %w", ref.Kind, ref.Name, err)
	}
	return nil
}
