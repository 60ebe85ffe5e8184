package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

func (s *scope) ensureDNS(ctx context.Context) error {
	if stopped := s.whyStopped(); stopped != nil {
		return stopped
	}
	// Its Service gets its address from the agent.
	if !conditions.IsTrue(s.nested, infrav1.AgentAvailableCondition) {
		return report.Waiting("WaitingForAgent", "waiting for the vn-agent")
	}
	addon := s.dnsAddon()
	addon.Spec.Builtin.HostAssignsUser = s.Host.AssignsUsers
	if err := s.Apply(ctx, addon); err != nil {
		return err
	}
	if conditions.IsTrue(addon, clusterv1.ReadyCondition) {
		// Each start makes the condition false, so the tenant is asked once after it and not in every pass.
		if conditions.IsTrue(s.nested, infrav1.DNSAvailableCondition) {
			return nil
		}
		err := awaitAPIService(ctx, s.options.Pool, s.cluster, s.nested.Status.APIServerIP)
		if err != nil {
			s.pass.RequeueAt(time.Now().Add(apiServiceRecheck))
		}
		return err
	}
	var pods corev1.PodList
	inSystem := client.InNamespace(s.Cluster.ID().HostNamespace(metav1.NamespaceSystem))
	_ = s.Host.Live.List(ctx, &pods, inSystem, client.MatchingLabels{"label." + tenant.Domain + "/k8s-app": "kube-dns"})
	if problem := workload.FirstProblem(ctx, s.Host, pods.Items); problem != nil {
		return problem
	}
	cause := conditions.GetMessage(addon, clusterv1.ReadyCondition)
	return report.Waiting("WaitingForDNS", "waiting for the NestedAddon %q: %s", addon.Name, cause)
}

func (s *scope) dnsAddon() *addonsv1.NestedAddon {
	return &addonsv1.NestedAddon{ObjectMeta: s.Meta(s.Cluster.ObjectName(tenant.DNS)), Spec: addonsv1.NestedAddonSpec{
		ClusterRef: &meta.Reference{Name: s.Cluster.Name},
		Builtin: &addonsv1.Builtin{
			Name: addonsv1.BuiltinCoreDNS, ServiceDomain: meta.ObjectName(clusters.ServiceDomain(s.cluster)),
			ImageRepository: s.plane.Spec.ImageRepository, KubernetesVersion: s.runningVersion(),
		},
		// If this addon is deleted it comes back, and the tenant's DNS should not blink.
		DeletionPolicy: meta.DeletionPolicyRetain,
	}}
}
