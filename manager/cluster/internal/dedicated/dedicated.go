// Package dedicated lets machines join a tenant that has nodes of its own: it gives the tenant the objects that kubeadm needs and
// the join token that its spec names, and tells another infrastructure provider the API's address.
package dedicated

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/join"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
)

// EnsureJoin returns nil once machines can join.
func EnsureJoin(ctx context.Context, t parts.Tenant, installation effective.Installation) error {
	// This comes first, so that the other provider can set up its network while the API starts.
	untold := tellInfrastructure(ctx, t.Set.Host, t.Cluster, t.Nested.Spec.ControlPlaneEndpoint)
	manifests, err := joinManifests(ctx, t, installation)
	if err != nil {
		return err
	}
	name := t.Meta(tenant.Nodes)
	addon := &addonsv1.NestedAddon{ObjectMeta: name, Spec: addonsv1.NestedAddonSpec{
		ClusterRef:     &meta.Reference{Name: t.Set.Cluster.Name},
		Manifests:      []addonsv1.Source{{ConfigMapRef: &meta.Reference{Name: name.Name}}},
		DeletionPolicy: meta.DeletionPolicyRetain,
	}}
	if err := t.Set.Apply(ctx, &corev1.ConfigMap{ObjectMeta: name, Data: manifests}, addon); err != nil {
		return err
	}
	// A node on which a DaemonSet is not ready keeps no other from joining.
	if state, _ := addon.StateIn(t.Set.Cluster.Name); state.State != addonsv1.ReadyState && state.State != addonsv1.ProgressingState {
		return report.Waiting("WaitingForAddon", "waiting for the NestedAddon %q: %s", name.Name, state.Message)
	}
	return untold
}

func joinManifests(ctx context.Context, t parts.Tenant, installation effective.Installation) (map[string]string, error) {
	network, err := clusters.NetworkOf(t.Cluster)
	if err != nil {
		return nil, err
	}
	if err := t.WhyNoAPI(); err != nil {
		return nil, err
	}
	trust, err := certs.ClusterTrust(ctx, t.Set.Host, t.Set.Cluster)
	if err != nil {
		return nil, err
	}
	theirs, ours := t.Cluster.Spec.ControlPlaneEndpoint, t.Nested.Spec.ControlPlaneEndpoint
	if theirs.IsValid() && theirs != ours {
		return nil, report.Stalled("OtherEndpoint", "Cluster API has machines dial %s, but the API is at %s; turn off the infrastructure "+
			"provider's own load balancer, and correct the Cluster's spec.controlPlaneEndpoint", theirs.String(), ours.String())
	}
	return join.Cluster{
		ID: t.ID(), Network: network, Endpoint: ours, CA: trust,
		Version: t.RunningVersion(), ServiceDomain: clusters.ServiceDomain(t.Cluster), KubeProxy: t.Nested.Spec.Nodes.KubeProxy,
		ImageRepository: cmp.Or(string(t.Plane.Spec.ImageRepository), installation.ImageRepository), NestlingImage: installation.AgentImage,
	}.Manifests()
}
