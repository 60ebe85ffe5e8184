package integration

import (
	"testing"
	"time"

	"github.com/onsi/gomega"

	testhost "nestling.example/nestling/test/integration/internal/host"
)

func TestDeletingAPartOfAClusterIsNoWayPastItsPolicy(t *testing.T) {
	const settings, lifecycle = "configmap/dev-vn-agent", "lifecycle: {deleteAfterSeconds: 600}"
	dev := newHollowTenant(t, lifecycle, "etcd: {quota: 1Gi}")
	home, inside := dev.home, dev.onHost()
	home.setPolicy("deleteAfterSeconds: 600, quota: {pods: 9}")
	inside.await(hostQuota, "{.spec.hard.pods}", "9")

	t.Log("the agent's memory follows the tenant's size")
	home.await("deployment/dev-vn-agent", "{.spec.template.spec.containers[0].resources.limits.memory}", "6656Mi")

	t.Log("a higher policy that only enforces leaves the limits alone")
	home.patch("namespace/"+home.namespace, "{metadata: {labels: {policies: %s}}}", home.namespace)
	home.putPolicy("above", "priority: 10, enforce: {closedRanges: [198.51.100.0/24]}")
	inside.awaitContaining(hostEgress, "{.spec}", "198.51.100.0/24")
	home.Expect(home.get(infra, "{.status.policyName} {.status.quota.hard.pods}")).To(gomega.Equal(home.namespace + " 9"))

	t.Log("a paused cluster loses the agent's settings")
	home.patch(capiCluster, "{spec: {paused: true}}")
	home.awaitCondition(infra, "Paused", "True/")
	home.delete(settings)
	home.setPolicy("deleteAfterSeconds: 600, quota: {pods: 8}")
	inside.await(hostQuota, "{.spec.hard.pods}", "8")
	home.patch(capiCluster, "{spec: {paused: false}}")

	t.Log("the settings, which have the versions of published kinds, and the demanded end outlast the NestedCluster")
	home.await(settings, "{.metadata.ownerReferences[*].kind}", "Cluster")
	home.await("configmap/dev-expiry", "{.data.seconds}", "600")
	home.delete(infra)
	home.awaitGone(infra)
	home.Expect(home.exists(settings)).To(gomega.BeTrue())
	home.Expect(home.get(capiCluster, "{.metadata.deletionTimestamp}")).To(gomega.BeEmpty())
	end := home.timeIn(capiCluster, "{.metadata.creationTimestamp}").Add(10 * time.Minute)
	home.stepClock(end.Add(-notice), capiCluster)
	home.awaitContaining("configmap/dev-expiry", "{.data.warning}", "It will be deleted at")
	home.stepClock(end.Add(-time.Second), capiCluster)
	home.awaitGone(capiCluster)
}

func TestAnOverdueDedicatedClusterGoesOnWhileItsControlPlaneIsPaused(t *testing.T) {
	home := newHome(t, testhost.HollowLabel+": yes-it-is")
	home.setPolicy("nodeTypes: [Dedicated], deleteAfterSeconds: 600")
	home.declare("nodes: {type: Dedicated}, lifecycle: {deleteAfterSeconds: 600}, "+
		"expose: {type: NodePort, hostname: dev.test}, controlPlaneEndpoint: {host: dev.test, port: 443}", "")
	home.awaitCondition(infra, "EndpointReady", "True/")
	home.kubectl("annotate", controlPlane, "cluster.x-k8s.io/paused=")
	home.awaitCondition(controlPlane, "Paused", "True/")
	home.stepToExpiry(infra)
	home.awaitCondition(infra, "WithinPolicy", "False/Exceeded/it is past the expiry")
	home.patch(infra, "{spec: {nodes: {bootstrapTokenSecretRef: {name: missing}}}}")
	home.awaitCondition(infra, "BootstrapTokenReady", "False/")
	home.Expect(home.get(capiCluster, "{.metadata.deletionTimestamp}")).To(gomega.BeEmpty())
	home.kubectl("annotate", controlPlane, "cluster.x-k8s.io/paused-")
	home.awaitGone(capiCluster)
}
