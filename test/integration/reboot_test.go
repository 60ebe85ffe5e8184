package integration

import (
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const restarts = "{.metadata.uid} {.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].ready}"

func (n nested) sleep() {
	n.t.Helper()
	n.home.patch(controlPlane, "{spec: {replicas: 0}}")
	n.home.awaitCondition(infra, "NamespacesReady", "False/Asleep")
}

func (n nested) wake() {
	n.t.Helper()
	n.home.nestling("wake", "dev")
}

func TestPodsComeBackFromASleepAsFromAReboot(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	dev.startPod("bare")
	dev.kubectl("create", "deployment", "shop", "--image=app.test/app")
	shop := "pod/" + dev.awaitNewPod("app", "shop", "")
	for name, more := range map[string]string{"once": "", "done": "", "waiting": "nodeSelector: {kind: none}, "} {
		dev.apply(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%srestartPolicy: Never, automountServiceAccountToken: false,
			containers: [{name: c, image: app.test/app}]}}`, name, more)
		dev.onHost().awaitExists("pod/" + name)
	}
	dev.bindClaim("held", "")
	dev.apply(`{apiVersion: v1, kind: Pod, metadata: {name: holder}, spec: {
		volumes: [{name: v, persistentVolumeClaim: {claimName: held}}], containers: [{name: c, image: app.test/app}]}}`)
	dev.awaitCondition("pod/holder", "Ready", "True/")
	dev.delete("persistentvolumeclaim/held")
	holder := dev.get("pod/holder", "{.metadata.uid}")
	dev.awaitCondition("pod/once", "Ready", "True/")
	dev.awaitCondition("pod/done", "Ready", "True/")
	dev.onHost().kubectl("patch", "pod/done", "--subresource=status", "--patch", `{"status": {"phase": "Succeeded"}}`)
	dev.await("pod/done", "{.status.phase}", "Succeeded")
	bare, replica := dev.get("pod/bare", "{.metadata.uid}"), dev.get(shop, "{.metadata.uid}")
	finished := dev.onHost().get("pod/done", "{.metadata.uid}")

	dev.sleep()
	dev.Expect(dev.onHost().kubectl("get", "pods", "-o", "name")).To(gomega.Equal("pod/done"))
	dev.wake()
	dev.await("pod/bare", restarts, bare+" 1 true")
	dev.await(shop, restarts, replica+" 1 true")
	dev.await("pod/holder", restarts, holder+" 1 true")
	dev.await("pod/once", "{.status.phase} {.status.reason}", "Failed ClusterSlept")
	dev.onHost().awaitExists("pod/waiting")
	dev.Expect(dev.get("pod/waiting", "{.status.phase}")).To(gomega.Equal("Pending"))
	dev.Expect(dev.onHost().get("pod/done", "{.metadata.uid}")).To(gomega.Equal(finished))
	dev.Expect(dev.onHost().exists("pod/once")).To(gomega.BeFalse())

	t.Log("a policy that is tightened during a sleep holds for the restart, and the status says so")
	dev.sleep()
	dev.home.setPolicy("imageRepositories: [registry.k8s.io]")
	dev.wake()
	dev.awaitCondition("pod/bare", "nestling.cluster.x-k8s.io/Synced", "False/Refused")
	dev.Expect(dev.get("pod/bare", restarts+"{.status.podIP}")).To(gomega.Equal(bare + " 1 false"))
	dev.home.setPolicy("imageRepositories: [registry.k8s.io, app.test]")
	dev.await("pod/bare", restarts, bare+" 2 true")

	t.Log("a loss afterwards is not put down to the sleep")
	dev.onHost().delete("pod/bare")
	dev.await("pod/bare", "{.status.phase} {.status.reason}", "Failed RemovedFromHost")
}

func TestDNSAndTheAPIOutlastThePodsAndAWakeNeedNotWaitForThem(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	dev.startPod("slow")
	uid := dev.get("pod/slow", "{.metadata.uid}")
	dev.onHost().patch("pod/slow", "{metadata: {finalizers: [nestling.test/stopping]}}")
	dns := dev.in("kube-system").awaitNewPod("k8s-app", "kube-dns", "")
	dnsOnHost := dev.home.in(dev.id.HostNamespace("kube-system"))
	before := dnsOnHost.get("pod/"+dns, "{.metadata.uid}")

	dev.home.patch(controlPlane, "{spec: {replicas: 0}}")
	dev.await("pod/slow", "{.status.containerStatuses[0].state.waiting.reason}", "ClusterSlept")
	dev.Expect(dev.home.get(controlPlane, "{.status.mode} {.status.stopping}")).To(gomega.Equal("Asleep Pods"))
	dev.Expect(dnsOnHost.get("pod/"+dns, "{.metadata.uid}{.metadata.deletionTimestamp}")).To(gomega.Equal(before))
	dev.home.patch(controlPlane, "{spec: {replicas: 1}}")
	dev.home.await(controlPlane, "{.status.mode}{.status.stopping}", "Running")
	dev.onHost().patch("pod/slow", "{metadata: {finalizers: null}}")
	dev.await("pod/slow", restarts, uid+" 1 true")
}

// The suite's host runs every pod on its one node. So the test itself puts two pods on a second one, which it then removes.
func TestAPodComesBackThoughItsNodeIsGone(t *testing.T) {
	dev, admin := newTenant(t), onHost(t)
	const gone = "node/spot"
	admin.apply("{apiVersion: v1, kind: Node, metadata: {name: spot, labels: {kubernetes.io/hostname: spot, kubernetes.io/os: linux}}}")
	const onSpot = "nodeSelector: {kind: spot}"
	for name, placement := range map[string]string{"free": onSpot, "pinned": "nodeName: spot"} {
		dev.apply("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%s, containers: [{name: c, image: app.test/app}]}}",
			name, placement)
		dev.onHost().awaitExists("pod/" + name)
		key := metav1.ObjectMeta{Namespace: dev.onHost().namespace, Name: name}
		binding := &corev1.Binding{ObjectMeta: key, Target: corev1.ObjectReference{Name: "spot"}}
		dev.Expect(admin.api.SubResource("binding").Create(t.Context(), &corev1.Pod{ObjectMeta: key}, binding)).To(gomega.Succeed())
		dev.onHost().kubectl("patch", "pod/"+name, "--subresource=status", "--patch",
			`{"status": {"phase": "Running", "startTime": "2020-01-01T00:00:00Z"}}`)
		dev.await("pod/"+name, "{.spec.nodeName} {.status.phase}", "spot Running")
	}
	uid := dev.get("pod/free", "{.metadata.uid}")
	dev.sleep()
	admin.delete(gone)
	dev.wake()

	dev.await("pod/pinned", "{.status.phase} {.status.reason}", "Failed ClusterSlept")
	dev.onHost().await("pod/free", "{.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution}"+
		"{.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].preference.matchFields[0].values[0]}", "spot")
	dev.awaitContaining(gone, "{.spec.taints[*].key}", "node.kubernetes.io/unreachable")
	dev.awaitCondition(gone, "Ready", "Unknown/RemovedFromHost")
	dev.Expect(dev.get("pod/free", "{.metadata.uid}")).To(gomega.Equal(uid))
	dev.delete("pod/free")
	dev.awaitGone(gone)
}
