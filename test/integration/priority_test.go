package integration

import (
	"strings"
	"testing"

	"github.com/onsi/gomega"
)

func TestPrioritiesOrderAndPreemptPodsUnderTheQuota(t *testing.T) {
	t.Parallel()
	// CoreDNS is the third pod.
	dev := newHome(t, "").declare("workloads: {quota: {pods: 3}}", "").open()
	const class = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: %d, preemptionPolicy: %s}"
	dev.apply(class, "patient", 5, "Never")
	dev.apply(class, "medium", 10, "PreemptLowerPriority")
	dev.apply(class, "high", 20, "PreemptLowerPriority")
	put := func(name, class string) {
		// The finalizer keeps a victim's last status. Admission learns of a new class from a cache.
		dev.Eventually(dev.tryApply).WithArguments(`{apiVersion: v1, kind: Pod, metadata: {name: %s, finalizers: [nestling.test/keep]},
			spec: {priorityClassName: %q, containers: [{name: c, image: app.test/app, securityContext: {privileged: %t}}]}}`,
			name, class, name == "privileged").Should(gomega.Succeed())
	}
	runs := func(name string) { dev.awaitCondition("pod/"+name, "Ready", "True/") }
	waits := func(name string) { dev.awaitCondition("pod/"+name, synced, "False/QuotaExceeded") }
	onHost := func() []string {
		return strings.Fields(dev.onHost().kubectl("get", "pods", "-o", "jsonpath={.items[*].metadata.name}"))
	}
	dns := dev.in("kube-system").kubectl("get", "pods", "-o", "name")
	put("low", "")
	put("medium", "medium")
	runs("low")
	runs("medium")
	for _, name := range []string{"first", "second", "third"} {
		put(name, "")
		waits(name)
	}
	put("patient", "patient")
	waits("patient")

	t.Log("none goes for a pod that the host refuses")
	put("privileged", "high")
	dev.awaitCondition("pod/privileged", synced, "securityContext.privileged=true")
	dev.Expect(dev.get("pod/low", "{.metadata.deletionTimestamp}")).To(gomega.BeEmpty())

	t.Log("the lowest goes, and no other takes its room")
	put("high", "high")
	runs("high")
	dev.awaitCondition("pod/low", "DisruptionTarget", "True/PreemptionByScheduler")
	dev.awaitEvent("pod/low", "Preempted: Preempted by pod "+dev.get("pod/high", "{.metadata.uid}"))
	dev.Expect(onHost()).To(gomega.ConsistOf("medium", "high"))

	t.Log("free room goes to the highest that waits")
	dev.delete("pod/high")
	runs("patient")
	dev.Expect(onHost()).To(gomega.ConsistOf("medium", "patient"))

	t.Log("two that come together each get a victim")
	put("left", "high")
	put("right", "high")
	runs("left")
	runs("right")
	dev.Expect(dev.in("kube-system").kubectl("get", "pods", "-o", "name")).To(gomega.Equal(dns), "the pods of DNS")
}

func TestPodsShareAResourceThatTheTenantGivesANode(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	dev.apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: 1}", dev.namespace)
	put := func(name, class string) {
		dev.Eventually(dev.tryApply).WithArguments(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {priorityClassName: %q,
			containers: [{name: c, image: app.test/app, resources: {limits: {nestling.test/seat: 2}}}]}}`,
			name, class).Should(gomega.Succeed())
	}
	dev.kubectl("patch", "node/node", "--subresource=status", "-p", `{"status": {"capacity": {"nestling.test/seat": "3"}}}`)
	dev.await("node/node", `{.status.allocatable.nestling\.test/seat}`, "3")
	put("first", "")
	dev.awaitCondition("pod/first", "Ready", "True/")
	dev.Expect(dev.onHost().get("pod/first", "{.spec.containers}")).NotTo(hold("seat"))
	put("second", "")
	dev.awaitCondition("pod/second", synced, "False/InsufficientResources")
	put("high", dev.namespace)
	dev.awaitCondition("pod/high", "Ready", "True/")
	dev.awaitGone("pod/first")
	dev.Expect(dev.onHost().exists("pod/second")).To(gomega.BeFalse())
	dev.delete("pod/high")
	dev.awaitCondition("pod/second", "Ready", "True/")
}
