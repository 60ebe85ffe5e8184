// Package dns gives a tenant CoreDNS, as a built-in NestedAddon.
package dns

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
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
)

const (
	apiServiceTimeout = 5 * time.Second
	apiServiceRecheck = 2 * time.Second
)

// EnsureOnHost is for a tenant on the host's nodes. It returns no error once the name kubernetes.default leads to the API's IP.
func EnsureOnHost(ctx context.Context, t parts.Tenant, apiIP string, pool *remote.Pool) (recheck time.Time, _ error) {
	if stopped := t.WhyStopped(); stopped != nil {
		return recheck, stopped
	}
	// Its Service gets its address from the agent.
	if !conditions.IsTrue(t.Nested, infrav1.AgentAvailableCondition) {
		return recheck, report.Waiting("WaitingForAgent", "waiting for the vn-agent")
	}
	addon := coreDNS(t)
	addon.Spec.Builtin.HostAssignsUser = t.Set.Host.AssignsUsers
	if err := t.Set.Apply(ctx, addon); err != nil {
		return recheck, err
	}
	if !conditions.IsTrue(addon, clusterv1.ReadyCondition) {
		return recheck, whyNotReady(ctx, t, addon)
	}
	// Each start makes the condition false, so the tenant is asked once after it and not in every pass.
	if conditions.IsTrue(t.Nested, infrav1.DNSAvailableCondition) {
		return recheck, nil
	}
	if err := awaitAPIService(ctx, pool, t.Cluster, apiIP); err != nil {
		return t.After(apiServiceRecheck), err
	}
	return recheck, nil
}

// EnsureOnNodes is for a tenant with dedicated nodes.
func EnsureOnNodes(ctx context.Context, t parts.Tenant) error {
	network, err := clusters.NetworkOf(t.Cluster)
	if err != nil {
		return err
	}
	if err := t.WhyNoAPI(); err != nil {
		return err
	}
	addon := coreDNS(t)
	addon.Spec.Builtin.ServiceIP = network.DNSIP
	if err := t.Set.Apply(ctx, addon); err != nil || conditions.IsTrue(addon, clusterv1.ReadyCondition) {
		return err
	}
	return report.Stalled("WaitingForNodes", "CoreDNS needs a node with a network plugin; the NestedAddon %q says: %s",
		addon.Name, conditions.GetMessage(addon, clusterv1.ReadyCondition))
}

func coreDNS(t parts.Tenant) *addonsv1.NestedAddon {
	return &addonsv1.NestedAddon{ObjectMeta: t.Meta(tenant.DNS), Spec: addonsv1.NestedAddonSpec{
		ClusterRef: &meta.Reference{Name: t.Set.Cluster.Name},
		Builtin: &addonsv1.Builtin{
			Name: addonsv1.BuiltinCoreDNS, ServiceDomain: meta.ObjectName(clusters.ServiceDomain(t.Cluster)),
			ImageRepository: t.Plane.Spec.ImageRepository, KubernetesVersion: t.RunningVersion(),
		},
		// If this addon is deleted it is made again, and the tenant's DNS keeps running meanwhile.
		DeletionPolicy: meta.DeletionPolicyRetain,
	}}
}

// whyNotReady prefers what the host says of CoreDNS's pods to what the addon says.
func whyNotReady(ctx context.Context, t parts.Tenant, addon *addonsv1.NestedAddon) error {
	var pods corev1.PodList
	inSystem := client.InNamespace(t.ID().HostNamespace(metav1.NamespaceSystem))
	_ = t.Set.Host.Live.List(ctx, &pods, inSystem, client.MatchingLabels{"label." + tenant.Domain + "/k8s-app": "kube-dns"})
	if problem := workload.FirstProblem(ctx, t.Set.Host, pods.Items); problem != nil {
		return problem
	}
	cause := conditions.GetMessage(addon, clusterv1.ReadyCondition)
	return report.Waiting("WaitingForDNS", "waiting for the NestedAddon %q: %s", addon.Name, cause)
}

// awaitAPIService waits until the name kubernetes.default leads to the API server. Retained or restored data has that Service with an
// earlier address, and the agent replaces it only after it has become ready. Its readiness cannot wait for that, since the
// new Service needs its webhook.
func awaitAPIService(ctx context.Context, pool *remote.Pool, cluster *clusterv1.Cluster, address string) error {
	ctx, cancel := context.WithTimeout(ctx, apiServiceTimeout)
	defer cancel()
	return pool.Use(ctx, cluster, func(ctx context.Context, connection *remote.Connection) error {
		const reason, wait = "WaitingForAPIService", "waiting for the tenant's Service default/kubernetes to have the address %s"
		var service corev1.Service
		if err := connection.API.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}, &service); err != nil {
			return report.Waiting(reason, wait+": %v", address, err)
		}
		if service.Spec.ClusterIP != address {
			return report.Waiting(reason, wait, address)
		}
		return nil
	})
}
