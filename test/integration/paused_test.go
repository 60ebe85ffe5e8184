package integration

import (
	"encoding/json"
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/tenant"
)

// grantHollow asks for a host namespace as a hollow tenant's agent would.
func (n nested) grantHollow(name string) cluster {
	n.home.t.Helper()
	n.home.patch(ledger, "{data: {wanted.%s: uid}}", name)
	n.home.awaitContaining(ledger, "{.data}", "granted."+name)
	return n.home.in(n.id.HostNamespace(name))
}

// awaitAgentQuota waits for the numbers of pods and claims in the agent's config.
func (n nested) awaitAgentQuota(pods, claims int64) {
	n.home.t.Helper()
	n.home.Eventually(func() ([]int64, error) {
		var config tenant.Config
		err := json.Unmarshal([]byte(n.home.get("configmap/dev-vn-agent", `{.data.config\.json}`)), &config)
		savedClaims := config.Limits.Quota["persistentvolumeclaims"]
		return []int64{config.Limits.Quota.Pods().Value(), savedClaims.Value()}, err
	}).Should(gomega.Equal([]int64{pods, claims}))
}

func TestATighterQuotaAlwaysReachesTheAgent(t *testing.T) {
	t.Parallel()
	const claims = "{.status.quota.used.persistentvolumeclaims} of {.status.quota.hard.persistentvolumeclaims}"
	dev := newHollowTenant(t, "", "")
	home, inside, marked := dev.home, dev.onHost(), tenant.Label+": "+string(dev.id)
	dev.grantHollow("old").bindClaim("data", marked)
	home.patch(ledger, "{data: {wanted.old: null}}")
	home.setPolicy("quota: {pods: 9, persistentvolumeclaims: 9}")
	dev.awaitAgentQuota(9, 8)
	home.patch(capiCluster, "{spec: {paused: true}}")
	defer home.patch(capiCluster, "{spec: {paused: false}}")
	home.awaitCondition(infra, "Paused", "True/")

	t.Log("during a pause, a left-over namespace counts once, and the status follows")
	home.setPolicy("quota: {pods: 9, persistentvolumeclaims: 5}")
	dev.awaitAgentQuota(9, 4)
	inside.bindClaim("more", marked)
	home.await(infra, claims, "3 of 5")
	home.setPolicy("quota: {pods: 8, persistentvolumeclaims: 20}")
	dev.awaitAgentQuota(8, 4)
	home.await(infra, "{.status.quota.hard.pods}, "+claims, "8, 3 of 5")

	t.Log("a host namespace that cannot be narrowed")
	inside.patch(hostQuota, "{metadata: {labels: {%s: another}}}", tenant.Label)
	home.await(infra, claims, "1 of 5")
	home.setPolicy("quota: {pods: 7, persistentvolumeclaims: 20}")
	dev.awaitAgentQuota(7, 4)
	inside.patch(hostQuota, "{metadata: {labels: {%s}}}", marked)

	t.Log("no pause, and no control plane")
	home.patch(capiCluster, "{spec: {paused: false}}")
	dev.awaitAgentQuota(7, 19)
	home.delete(controlPlane)
	home.awaitGone(controlPlane)
	home.setPolicy("quota: {pods: 6, persistentvolumeclaims: 3}")
	dev.awaitAgentQuota(6, 2)
}

func TestAPausedTenantsFenceOpensForNoNewExportOrSharedService(t *testing.T) {
	t.Parallel()
	const (
		withheld = "False/Incomplete/the cluster is paused"
		exports  = "{spec: {workloads: {network: {exports: [{namespace: default, name: web, to: [%s]}]}}}}"
		shared   = "services: [{namespace: %s, name: %s, targetNamespace: default, targetName: db}]"
	)
	dev := newHollowTenant(t, "", "")
	home, inside, platform := dev.home, dev.onHost(), dev.home.newNamespace(unique("platform"))
	fence := func() string { return inside.kubectl("get", "networkpolicies", "-o", "jsonpath={.items[*].spec}") }
	dev.grantHollow(tenant.CarrierNamespace)
	platform.kubectl("create", "service", "clusterip", "first-db", "--tcp=5432")
	platform.kubectl("create", "service", "clusterip", "second-db", "--tcp=5432")
	inside.apply("{apiVersion: v1, kind: Service, metadata: {name: web, labels: {%s: %s}}, spec: {selector: {a: b}, ports: [{port: 80}]}}",
		tenant.Label, dev.id)
	home.setPolicy("exportNamespaces: [monitoring, logging]")
	home.await(infra, "{.status.policyName}", home.namespace)
	home.patch(infra, exports, "monitoring")
	home.offer(shared, platform.namespace, "first-db")
	home.Eventually(fence).Should(gomega.And(hold("monitoring"), hold("first-db")))
	home.patch(capiCluster, "{spec: {paused: true}}")
	defer home.patch(capiCluster, "{spec: {paused: false}}")
	home.awaitCondition(infra, "Paused", "True/")
	home.awaitCondition(infra, "SharesAvailable", "True/")

	home.patch(infra, exports, "monitoring, logging")
	home.awaitCondition(infra, "SharesAvailable", withheld)
	home.Expect(fence()).To(gomega.And(hold("monitoring"), hold("first-db"), gomega.Not(hold("logging"))))

	home.offer(shared, platform.namespace, "second-db")
	home.Eventually(fence).ShouldNot(hold("first-db"))
	home.Expect(fence()).NotTo(hold("second-db"))

	home.patch(capiCluster, "{spec: {paused: false}}")
	home.Eventually(fence).Should(gomega.And(hold("logging"), hold("second-db")))
	home.awaitCondition(infra, "SharesAvailable", "True/")
}
