package cluster

import (
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

func (s *scope) ensureDNS(ctx context.Context) error {
	if _, stopped := s.whyStopped(); stopped != nil {
		return stopped
	}
	// Its Service gets its address from the agent.
	if !conditions.IsTrue(s.nested, infrav1.AgentAvailableCondition) {
		return report.Waiting("WaitingForAgent", "waiting for the vn-agent")
	}
	addon := &addonsv1.NestedAddon{ObjectMeta: s.Meta(s.Cluster.ObjectName(tenant.DNS)), Spec: addonsv1.NestedAddonSpec{
		ClusterRef: &meta.Reference{Name: s.Cluster.Name},
		Builtin: &addonsv1.Builtin{
			Name: addonsv1.BuiltinCoreDNS, ServiceDomain: meta.ObjectName(clusters.ServiceDomain(s.cluster)),
			ImageRepository: s.plane.Spec.ImageRepository,
		},
		// If this addon is deleted it comes back, and the tenant's DNS should not blink.
		DeletionPolicy: meta.DeletionPolicyRetain,
	}}
	if err := s.Apply(ctx, addon); err != nil || conditions.IsTrue(addon, clusterv1.ReadyCondition) {
		return err
	}
	return report.Waiting("WaitingForDNS", "waiting for the NestedAddon %q: %s", addon.Name, conditions.GetMessage(addon, clusterv1.ReadyCondition))
}
