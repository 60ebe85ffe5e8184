package cluster

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/cluster/internal/join"
	"nestling.example/nestling/tenant"
)

// ensureDedicated is for a tenant that has no agent and no host namespaces. It is Ready before it has a node, and so without DNS.
func (s *scope) ensureDedicated(ctx context.Context) {
	s.pass.Run(ctx, clusterv1.ReadyCondition,
		report.Step{Condition: infrav1.EndpointReadyCondition, Run: s.ensureEndpoint},
		report.Step{Condition: infrav1.ExposedCondition, Run: s.ensureExposure},
		report.Step{Condition: infrav1.NodesCanJoinCondition, Run: s.ensureJoin},
	)
	s.pass.Record(infrav1.DNSAvailableCondition, s.ensureDedicatedDNS(ctx))
	if err := s.ensureBootstrapToken(ctx); s.nested.Spec.Nodes.BootstrapTokenSecretRef != nil {
		s.pass.Record(infrav1.BootstrapTokenReadyCondition, err)
	} else if err == nil {
		conditions.Delete(s.nested, infrav1.BootstrapTokenReadyCondition)
	}
}

func (s *scope) whyNoAPI() error {
	if err := cmp.Or(s.noPlane, s.whyStopped()); err != nil || conditions.IsTrue(s.plane, controlplanev1.APIServerAvailableCondition) {
		return err
	}
	return workload.ErrNoAPIServer
}

// runningVersion follows an upgrade that has gone through, and not one that may still be taken back.
func (s *scope) runningVersion() string { return cmp.Or(s.plane.Status.Version, s.plane.Spec.Version) }

func (s *scope) ensureJoin(ctx context.Context) error {
	network, networkErr := clusters.NetworkOf(s.cluster)
	trust, trustErr := certs.ClusterTrust(ctx, s.Host, s.Cluster)
	// The other provider can set up its network while the API starts.
	untold := tellInfrastructure(ctx, s.Host, s.cluster, s.nested.Spec.ControlPlaneEndpoint)
	if err := cmp.Or(networkErr, s.whyNoAPI(), trustErr); err != nil {
		return err
	}
	if theirs, ours := s.cluster.Spec.ControlPlaneEndpoint, s.nested.Spec.ControlPlaneEndpoint; theirs.IsValid() && theirs != ours {
		return report.Stalled("OtherEndpoint", "Cluster API has machines dial %s, but the API is at %s; turn off the infrastructure "+
			"provider's own load balancer, and correct the Cluster's spec.controlPlaneEndpoint", theirs.String(), ours.String())
	}
	manifests, err := join.Cluster{
		ID: s.Cluster.ID(), Network: network, Endpoint: s.nested.Spec.ControlPlaneEndpoint, CA: trust,
		Version: s.runningVersion(), ServiceDomain: clusters.ServiceDomain(s.cluster),
		ImageRepository: cmp.Or(string(s.plane.Spec.ImageRepository), s.options.ImageRepository), NestlingImage: s.options.AgentImage,
		KubeProxy: s.nested.Spec.Nodes.KubeProxy,
	}.Manifests()
	if err != nil {
		return err
	}
	name := s.Cluster.ObjectName(tenant.Nodes)
	addon := &addonsv1.NestedAddon{ObjectMeta: s.Meta(name), Spec: addonsv1.NestedAddonSpec{
		ClusterRef: &meta.Reference{Name: s.Cluster.Name}, Manifests: []addonsv1.Source{{ConfigMapRef: &meta.Reference{Name: name}}},
		DeletionPolicy: meta.DeletionPolicyRetain,
	}}
	if err := s.Apply(ctx, &corev1.ConfigMap{ObjectMeta: s.Meta(name), Data: manifests}, addon); err != nil {
		return err
	}
	// A node on which a DaemonSet is not ready keeps no other from joining.
	if state, _ := addon.StateIn(s.Cluster.Name); state.State != addonsv1.ReadyState && state.State != addonsv1.ProgressingState {
		return report.Waiting("WaitingForAddon", "waiting for the NestedAddon %q: %s", name, state.Message)
	}
	return untold
}

func (s *scope) ensureDedicatedDNS(ctx context.Context) error {
	network, err := clusters.NetworkOf(s.cluster)
	if err := cmp.Or(err, s.whyNoAPI()); err != nil {
		return err
	}
	addon := s.dnsAddon()
	addon.Spec.Builtin.ServiceIP = network.DNSIP
	if err := s.Apply(ctx, addon); err != nil || conditions.IsTrue(addon, clusterv1.ReadyCondition) {
		return err
	}
	return report.Stalled("WaitingForNodes", "CoreDNS needs a node with a network plugin; the NestedAddon %q says: %s",
		addon.Name, conditions.GetMessage(addon, clusterv1.ReadyCondition))
}
