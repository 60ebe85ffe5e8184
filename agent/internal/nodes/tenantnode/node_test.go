package tenantnode

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fixture"
)

var dev = fixture.Tenant()

func TestANodeShowsNothingOfWhatRunsThere(t *testing.T) {
	host := fixture.Parse[corev1.Node](t, `
		metadata: {name: n1, labels: {topology.kubernetes.io/zone: a, billing: team-b}, annotations: {a: b}}
		spec: {providerID: cloud, unschedulable: true, taints: [{key: down, effect: NoExecute}]}
		status: {images: [{names: [secret-project]}], volumesInUse: [v], nodeInfo: {machineID: m},
		  addresses: [{type: InternalDNS, address: n1.test}]}`)
	fixture.Same(t, "the node", WithStatus(dev.Config, Visible(host), WithSpec(dev.ID, Visible(host), &corev1.Node{})),
		fixture.Parse[corev1.Node](t, `
		metadata: {name: n1, labels: {topology.kubernetes.io/zone: a, nestling.cluster.x-k8s.io/tenant: dev-aaaaaaaaaaaa},
		  annotations: {nestling.cluster.x-k8s.io/from-host: cordon, nestling.cluster.x-k8s.io/host-resources: "",
		    metrics.k8s.io/resource-metrics-path: /nodes/n1/metrics/resource}}
		spec: {unschedulable: true}
		status: {addresses: [{type: InternalDNS, address: dev-vn-agent.team.svc}, {type: ExternalDNS, address: 10-96-0-8.kube-system.pod}],
		  daemonEndpoints: {kubeletEndpoint: {Port: 10550}}}`))
}

func TestANodeDeclaresOnlyTheFeaturesThatTheAgentPassesOn(t *testing.T) {
	host := fixture.Parse[corev1.Node](t, "status: {declaredFeatures: "+
		"[ExtendWebSocketsToKubelet, InPlacePodLevelResourcesVerticalScaling, InPlacePodVerticalScalingInitContainers]}")
	fixture.Same(t, "the features", WithStatus(dev.Config, Visible(host), &corev1.Node{}).Status.DeclaredFeatures,
		host.Status.DeclaredFeatures[1:])
}

func TestANodeKeepsTheTenantsTaintsAndCordonWhileTheHostsComeAndGo(t *testing.T) {
	host := func(spec string) *corev1.Node { return fixture.Parse[corev1.Node](t, "spec: {"+spec+"}") }
	const drained = "unschedulable: true, taints: [{key: host, effect: NoSchedule}]"
	node := WithSpec(dev.ID, host(""), WithSpec(dev.ID, host(drained), &corev1.Node{}))
	fixture.Same(t, "after the host's drain", node.Spec, corev1.NodeSpec{})
	own := host("unschedulable: true, taints: [{key: own, effect: NoExecute}]").Spec
	node.Spec = own
	node = WithSpec(dev.ID, host(drained), node)
	fixture.Same(t, "taints during a drain", len(node.Spec.Taints), 2)
	fixture.Same(t, "after another drain", WithSpec(dev.ID, host(""), node).Spec, own)
	fixture.Same(t, "a node from before the record", WithSpec(dev.ID, host(""), host(drained)).Spec, corev1.NodeSpec{})
}

func TestANodeKeepsTheTenantsResourcesWhileTheHostsComeAndGo(t *testing.T) {
	host := func(capacity string) *corev1.Node {
		return fixture.Parse[corev1.Node](t, "status: {capacity: {"+capacity+"}}")
	}
	node := WithStatus(dev.Config, host("cpu: 2, vendor.test/gpu: 1"), host("old.test/gpu: 1"))
	maps.Copy(node.Status.Capacity, host("cpu: 9, own.test/seat: 3").Status.Capacity)
	node = WithStatus(dev.Config, host("cpu: 2"), node)
	fixture.Same(t, "the capacity", node.Status.Capacity, host("cpu: 2, own.test/seat: 3").Status.Capacity)
	fixture.Same(t, "what can be allocated", node.Status.Allocatable, host("own.test/seat: 3").Status.Capacity)
}
