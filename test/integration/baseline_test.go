package integration

import (
	"fmt"
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/tenant"
)

func TestABaselineRollsOutOverTheFleet(t *testing.T) {
	t.Parallel()
	const (
		baseline = "nestedaddon/fleet"
		facts    = "configmap/facts"
		source   = `{apiVersion: v1, kind: ConfigMap, metadata: {name: facts, namespace: default}, data: {version: "%s",
			whose: "$(cluster.namespace)/$(cluster.name)", tier: $(cluster.labels.tier), text: $$(cluster.name)}}`
		// No node runs this.
		stuck = "\n---\n{apiVersion: v1, kind: Pod, metadata: {name: stuck, namespace: default}, " +
			"spec: {schedulingGates: [{name: never}], containers: [{name: c, image: app.test/app}]}}"
	)
	admin := newHome(t, "")
	label := "fleet: " + admin.namespace
	enforce := func(addons string) {
		admin.apply(`{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedPolicy, metadata: {name: %s},
			spec: {namespaceSelector: {matchLabels: {%s}}, enforce: {addons: [%s]}}}`, admin.namespace, label, addons)
	}
	publish := func(content string) { admin.setFile("Secret", "fleet", "all.yaml", content) }
	states := func() string { return admin.get(baseline, "{.status.clusters[*].state}") }
	enforce("{name: fleet, namespace: " + admin.namespace + "}")
	publish(fmt.Sprintf(source, "1"))
	admin.apply("%s", addon("fleet", "baseline: {maxConcurrent: 1, maxFailures: 0}, variables: Enabled, "+
		"manifests: [{secretRef: {name: fleet}}]"))
	one, other := newHome(t, label).declare("", ""), newHome(t, label).declare("", "")
	one, other = one.open(), other.open()

	one.home.patch(capiCluster, `{metadata: {labels: {tier: "123"}}}`)
	one.await(facts, "{.data.whose} {.data.tier} {.data.text}", one.home.namespace+"/dev 123 $(cluster.name)")
	other.await(facts, "{.data.whose} {.data.tier}.", other.home.namespace+"/dev .")
	admin.awaitCondition(baseline, "Ready", "True/")
	one.Expect(one.home.kubectl("get", "secrets,configmaps,nestedaddons", "-o", "name")).NotTo(hold("fleet"))

	t.Log("the team cannot remove it")
	system, inventory := one.in("kube-system"), "configmap/nestling-baseline-fleet-"+tenant.Hash(admin.namespace+"/fleet")
	system.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: forged, labels: {%s/inventory: forged_1}}, data: %s}",
		tenant.Domain, system.get(inventory, "{.data}"))
	system.patch(inventory, "{data: null}")
	one.delete(facts)
	one.awaitExists(facts)
	system.delete("configmap/forged")
	rival := one.home.installManifest("rival", configMap("default", "facts", "theirs"), "")
	one.home.awaitCondition(rival, "Ready", "False/Conflict")
	one.home.delete(rival)

	t.Log("a change that fails in one cluster reaches no other")
	publish(fmt.Sprintf(source, "2") + stuck)
	admin.Eventually(states).Should(hold("Progressing", "WaitingForTurn"))
	admin.patch(baseline, "{spec: {baseline: {progressDeadlineSeconds: 10}}}")
	admin.awaitCondition(baseline, "Ready", "False/RolloutStopped")
	versions := func() []string {
		return []string{one.get(facts, "{.data.version}"), other.get(facts, "{.data.version}")}
	}
	admin.Expect(versions()).To(gomega.ConsistOf("1", "2"))

	t.Log("a sleeping cluster holds up nothing, and catches up")
	admin.patch(baseline, "{spec: {baseline: {progressDeadlineSeconds: 600}}}")
	other.home.nestling("sleep", "dev")
	other.Expect(other.home.kubectl("get", "pods", "-l", tenant.ComponentLabel+"="+string(tenant.Agent))).To(gomega.BeEmpty())
	admin.Eventually(states).Should(hold("Asleep"))
	publish(fmt.Sprintf(source, "3"))
	one.await(facts, "{.data.version}", "3")
	admin.awaitCondition(baseline, "Ready", "True/")
	other.home.nestling("wake", "dev")
	other.await(facts, "{.data.version}", "3")

	t.Log("a policy that goes missing removes nothing")
	identity := one.identity(facts)
	admin.delete("nestedpolicy/" + admin.namespace)
	one.home.awaitCondition(infra, "WithinPolicy", "False/PolicyGone")
	publish(fmt.Sprintf(source, "4"))
	one.await(facts, "{.data.version}", "4")
	one.Expect(one.identity(facts)).To(gomega.Equal(identity))
	enforce("")
	one.awaitGone(facts)
	other.awaitGone(facts)
}
