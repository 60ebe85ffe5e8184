package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/tenant"
)

func readyOn(self node.Node) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return workload.IsReady(pod) && pod.Spec.NodeName == self.Name }
}

func testSpreading(t *testing.T, h awkwardHost, dev *nested) {
	dev.edit(t, "replicas: 2, etcd: {replicas: 3}")
	must(dev.tryEdit("nestedcluster", "agent: {replicas: 2}"))(t)
	dev.awaitMembers(t, 3)
	for _, component := range []tenant.Component{tenant.Etcd, tenant.APIServer, tenant.Agent} {
		dev.home.awaitPods(t, dev.selector(component), 1, readyOn(node.First))
		dev.home.awaitPods(t, dev.selector(component), 1, readyOn(node.Second))
	}
	// Either node may have got the third member. The tests after this one take the second node away.
	if onSecond := dev.home.awaitPods(t, dev.selector(tenant.Etcd), 1, readyOn(node.Second)); len(onSecond) > 1 {
		h.Kubectl(t, "cordon", node.Second.Name)
		dev.home.Kubectl(t, "delete", "persistentvolumeclaim/data-"+onSecond[1].Name, "pod/"+onSecond[1].Name, "--wait=false")
		dev.home.awaitPods(t, dev.selector(tenant.Etcd), 2, readyOn(node.First))
		dev.awaitMembers(t, 3)
		h.Kubectl(t, "uncordon", node.Second.Name)
	}
}

// shop has a pod on the second node while that is there to be had, and gives it up a second after the node is lost.
func shop(name string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: ` + name + `}, spec: {selector: {matchLabels: {app: ` + name + `}},
		template: {metadata: {labels: {app: ` + name + `}}, spec: {containers: [{name: c, image: BUSYBOX, ` + idle + `}],
		tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}],
		affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchExpressions: [
			{key: kubernetes.io/hostname, operator: In, values: [` + node.Second.Name + `]}]}}]}}}}}}`
}

func testDrain(t *testing.T, h awkwardHost, dev *nested) {
	dev.apply(t, shop("drained"))
	dev.Kubectl(t, "create", "poddisruptionbudget", "drained", "--selector=app=drained", "--min-available=1")
	first := dev.awaitPods(t, "app=drained", 1, readyOn(node.Second))[0]
	dev.onHost().AwaitField(t, "poddisruptionbudget/drained", "{.status.currentHealthy}/{.status.desiredHealthy}", "1/1")
	writes := dev.startWriter(t)

	refused(h.Try("drain", node.Second.Name, "--timeout=6s"))(t, `"`+first.Name+`"`, "disruption budget")
	equal(t, "the pod under the budget", dev.Get(t, "pod/"+first.Name, "{.status.phase}{.metadata.deletionTimestamp}"), "Running")
	dev.AwaitOutput(t, "deployment.apps/drained scaled", "scale", "deployment/drained", "--replicas=2")
	h.Kubectl(t, "drain", node.Second.Name)
	dev.awaitPods(t, "app=drained", 2, readyOn(node.First))
	writes.verify(t)
	equal(t, "the writes given up during the drain", writes.abandoned.Load(), 0)
	dev.Kubectl(t, "delete", "deployment", "drained")
	dev.Kubectl(t, "delete", "configmaps", "-l", "numbered", "--wait=false")

	h.Kubectl(t, "uncordon", node.Second.Name)
	dev.awaitMembers(t, 3)
	dev.home.Kubectl(t, "delete", "pod", dev.home.awaitPods(t, dev.selector(tenant.APIServer), 2, workload.IsReady)[0].Name)
	dev.home.awaitPods(t, dev.selector(tenant.APIServer), 1, readyOn(node.Second))
}

func testNodeDeath(t *testing.T, h awkwardHost, dev *nested, revive func()) {
	dev.apply(t, shop("survivor"))
	dev.awaitPods(t, "app=survivor", 1, readyOn(node.Second))
	dev.start(t, "once", "", "--restart=Never", onNode(node.Second, ""))
	writes := dev.startWriter(t)
	writes.awaitMore(t, 5)

	pid, _ := h.box.NodePID(node.Second)
	check(t, must(os.FindProcess(pid))(t).Kill())
	dev.AwaitCondition(t, "node/"+node.Second.Name, "Ready", "Unknown/")
	replacement := dev.awaitPods(t, "app=survivor", 1, readyOn(node.First))[0]
	dev.awaitWays(t, replacement.Name, map[string]bool{"kubernetes.default:443": true})
	dev.awaitPlane(t, "EtcdMembersReady", "False/")
	writes.verify(t)

	t.Log("it comes back, and runs nothing a second time")
	revive()
	dev.AwaitField(t, "pod/once", "{.status.phase} {.status.containerStatuses[0].restartCount}", "Failed 0")
	dev.awaitMembers(t, 3)
	eventually(t, func() error {
		survivors := dev.onHost().Kubectl(t, "get", "pods", "-l", "label."+tenant.Domain+"/app=survivor", "-o", "name")
		if pods := strings.Fields(survivors); len(pods) != 1 {
			return fmt.Errorf("the Deployment's pods on the host are %v", pods)
		}
		return nil
	})
}
