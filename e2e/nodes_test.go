package e2e

import (
	"testing"
	"time"

	"nestling.example/nestling/tenant"
)

// verifiesImagePulls must be on a node without a kubelet too, or every tenant's pods would pull their images.
const verifiesImagePulls = tenant.Domain + "/verifies-image-pulls"

func testDrainRespectsBudget(t *testing.T) {
	dev := alpha(t).newNamespace(t)
	dev.start(t, "bare", "", "--labels=drain="+dev.Namespace)
	dev.apply(t, `
		apiVersion: apps/v1
		kind: Deployment
		metadata: {name: web}
		spec:
		  selector: {matchLabels: {app: web}}
		  template: {metadata: {labels: {app: web, drain: `+dev.Namespace+`}}, spec: {containers: [{name: c, image: BUSYBOX, `+idle+`}]}}
		---
		{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web},
		  spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}}}`)
	dev.onHost().AwaitField(t, "poddisruptionbudget/web", "{.status.currentHealthy}/{.status.desiredHealthy}", "1/1")
	node := dev.Get(t, "pod/bare", "{.spec.nodeName}")
	t.Cleanup(func() { host.Kubectl(t, "uncordon", node) })
	drain := []string{"drain", node, "--pod-selector", "label." + tenant.Domain + "/drain=" + dev.Namespace}

	refused(host.Try(append(drain, "--timeout=4s")...))(t, "disruption budget")
	const cordon = `{.spec.unschedulable} {.spec.taints[?(@.key=="node.kubernetes.io/unschedulable")].effect}`
	dev.AwaitField(t, "node/"+node, cordon, "true NoSchedule")
	dev.AwaitField(t, "pod/bare", "{.status.phase}", "Failed")
	dev.Patch(t, "poddisruptionbudget/web", `{"spec": {"maxUnavailable": 1}}`)
	host.Kubectl(t, drain...)
	host.Kubectl(t, "uncordon", node)
	dev.AwaitOutputContaining(t, "Running", "get", "pods", "-l", "app=web", "--field-selector=status.phase=Running")
}

func testBudgetBlocksDrainForALimitedTime(t *testing.T) {
	home := tempHome(t)
	home.setPolicy(t, "limits: {drainBlockSeconds: 12}")
	dev := must(createTenant(home, "dev"))(t)
	dev.start(t, "stubborn", "")
	dev.start(t, "staying", "", "--annotations="+safeToEvict+"=false")
	dev.onHost().AwaitField(t, "pod/staying", safeToEvictField, "false")
	dev.Kubectl(t, "create", "poddisruptionbudget", "never", "--selector=run=stubborn", "--min-available=1")
	dev.onHost().AwaitField(t, "poddisruptionbudget/never", "{.status.currentHealthy}/{.status.desiredHealthy}", "1/1")
	node := dev.Get(t, "pod/stubborn", "{.spec.nodeName}")
	t.Cleanup(func() { host.Kubectl(t, "uncordon", node) })
	drain := []string{"drain", node, "--pod-selector", "label." + tenant.Domain + "/run=stubborn"}
	refused(host.Try(append(drain, "--timeout=4s")...))(t, "disruption budget")
	host.Kubectl(t, drain...)
	dev.onHost().AwaitField(t, "pod/staying", safeToEvictField, "true")
}

func testSpreadOverZones(t *testing.T) {
	needsSandbox(t)
	// The second node has no kubelet. The host believes its status for most of a minute.
	dev := alpha(t).newNamespace(t)
	t.Cleanup(func() {
		host.Kubectl(t, "delete", "node", "simulated")
		dev.Kubectl(t, "delete", "pods", "--all", "--force", "--grace-period=0")
		dev.onHost().Kubectl(t, "delete", "pods", "--all", "--force", "--grace-period=0")
		dev.AwaitGone(t, "node/simulated")
	})
	must(host.TryWithInput(`{"apiVersion": "v1", "kind": "Node",
		"metadata": {"name": "simulated", "labels": {"topology.kubernetes.io/zone": "sandbox-b", "billed-to": "another-team",
			"kubernetes.io/os": "linux", "`+verifiesImagePulls+`": "true"}},
		"status": {"capacity": {"cpu": "1", "memory": "1Gi", "pods": "10"},
			"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": "`+time.Now().Format(time.RFC3339)+`"}]}}`,
		"create", "-f", "-"))(t)
	host.AwaitField(t, "node/simulated", "[{.spec.taints}]", "[]")
	for _, name := range []string{"one", "two"} {
		dev.apply(t, `{apiVersion: v1, kind: Pod, metadata: {name: `+name+`, labels: {app: spread}},
			spec: {containers: [{name: c, image: BUSYBOX, `+idle+`}],
			topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule,
			  labelSelector: {matchLabels: {app: spread}}}]}}`)
		dev.AwaitCondition(t, "pod/"+name, "PodScheduled", "True/")
	}
	contains(t, dev.Kubectl(t, "get", "pods", "-o", "jsonpath={..nodeName}"), "sandbox", "simulated")
	nodeLabels := dev.Get(t, "node/simulated", `{.metadata.labels.topology\.kubernetes\.io/zone}{.metadata.labels.billed-to}`)
	equal(t, "the node's labels", nodeLabels, "sandbox-b")
}
