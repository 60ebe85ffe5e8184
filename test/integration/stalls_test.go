package integration

import (
	"testing"

	"github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

const synced = tenant.Domain + "/Synced"

func TestOneBrokenNamespaceStopsNoOtherAndSaysWhy(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)

	t.Log("a namespace that is stuck terminating, without its finalizers")
	stuck := dev.newNamespace("stuck")
	stuck.startPod("web")
	stuck.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [nestling.test/never]}}")
	dev.delete("namespace/stuck")
	dev.patch("namespace/stuck", "{metadata: {finalizers: null}}")
	agent := dev.agentPod()
	dev.home.delete(agent)
	dev.home.awaitGone(agent)
	dev.startPod("web")
	dev.Eventually(func() error {
		return dev.tryApply("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}")
	}).Should(gomega.Succeed())

	t.Log("a namespace that the host refuses")
	refused := dev.id.HostNamespace("refused")
	dev.home.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %s}, spec: {
		validations: [{expression: "object.metadata.name != '%[1]s'", message: it lacks a cost centre}],
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces],
		  resourceNames: [%[1]s]}]}}}
		---
		{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s},
		  spec: {policyName: %[1]s, validationActions: [Deny]}}`, refused)
	tryCreate := func() error { return host.Create(t.Context(), dev.home.named("namespace/"+refused), client.DryRunAll) }
	dev.Eventually(tryCreate).ShouldNot(gomega.Succeed())
	waiting := dev.newNamespace("refused")
	waiting.putPod("web")
	waiting.awaitCondition("pod/web", synced, "it lacks a cost centre")
	dev.home.delete("validatingadmissionpolicybinding/" + refused)
	waiting.awaitCondition("pod/web", "Ready", "True/")

	t.Log("a namespace past the limit is refused, and one that gets past admission stays out of the ledger until there is room")
	dev.home.setPolicy("namespaces: 4")
	dev.Eventually(func() error { return dev.try("create", "namespace", "fifth", "--dry-run=server") }).
		Should(failWith("would exceed the 4 that NestedPolicy"))
	dev.Eventually(func() error {
		dev.delete("validatingwebhookconfiguration/nestling") // The agent puts it back within a minute.
		return dev.try("create", "namespace", "fifth")
	}).Should(gomega.Succeed())
	fifth := dev.in("fifth")
	fifth.awaitExists("serviceaccount/default")
	fifth.putPod("web")
	fifth.awaitCondition("pod/web", synced, "would exceed the 4")
	dev.Expect(dev.home.get(ledger, "{.data}")).NotTo(hold("fifth"))
	dev.delete("namespace/refused")
	fifth.awaitCondition("pod/web", "Ready", "True/")
}

func TestATightenedPolicyNeedsNoRestartAndNoPauseEscapesIt(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	// CoreDNS takes one of the pods.
	home.setPolicy("quota: {pods: 2}, privateRanges: [10.99.0.0/16]")
	dev := home.declare("workloads: {network: {privateRanges: [10.99.0.0/24]}}", "").open()
	agent := dev.agentPod()
	dev.startPod("first")
	dev.putPod("second")
	dev.awaitCondition("pod/second", synced, "QuotaExceeded")
	home.setPolicy("quota: {pods: 10}, privateRanges: [10.99.0.0/16]")
	dev.awaitCondition("pod/second", "Ready", "True/")
	dev.Expect(dev.agentPod()).To(gomega.Equal(agent))

	const egress = "networkpolicy/nestling-egress"
	exposed := "networkpolicy/nestling-exposed-" + tenant.Hash("web")
	dev.apply("{apiVersion: v1, kind: Service, metadata: {name: web}, " +
		"spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}")
	dev.onHost().await(exposed, "{.spec.ingress[0].ports[*].port}", "8080")
	dev.Expect(dev.onHost().get(egress, "{.spec}")).To(gomega.ContainSubstring("10.99.0.0/24"))
	home.patch(capiCluster, "{spec: {paused: true}}")
	home.awaitCondition(infra, "Paused", "True/")
	home.setPolicy("quota: {pods: 3, services: 1000}, serviceTypes: []")
	home.awaitContaining("configmap/dev-vn-agent", "{.data}", `\"pods\":\"3\"`)
	dev.Expect(dev.onHost().get("resourcequota/nestling", "{.spec.hard.pods}")).To(gomega.Equal("3"))
	dev.Expect(dev.onHost().get("resourcequota/nestling", "{.spec.hard.services}")).NotTo(gomega.Equal("1k"), "a pause lets nothing widen")
	dev.Expect(dev.onHost().get(egress, "{.spec}")).NotTo(gomega.ContainSubstring("10.99.0.0/24"))
	dev.Expect(dev.onHost().exists(exposed)).To(gomega.BeFalse())
	home.patch(capiCluster, "{spec: {paused: false}}")
}
