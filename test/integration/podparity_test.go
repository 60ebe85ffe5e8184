package integration

import (
	"context"
	"strings"
	"testing"

	"github.com/onsi/gomega"
)

// putPodWith takes more fields for the pod's metadata, its spec and its container.
func (c cluster) putPodWith(name, metadata, spec, container string) {
	c.t.Helper()
	c.apply("{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: {containers: [{name: c, image: app.test/app, %s}], %s}}",
		name, metadata, container, spec)
}

func TestAJobMadeWhileTheHostIsAwayRunsWhenItIsBack(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	dev.startPod("first")
	end := host.Faults.CutOff(dev.onHost().namespace)
	defer end()
	for name, hasToken := range map[string]bool{"usual": true, "tokenless": false} {
		dev.apply(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {backoffLimit: 0, template: {spec: {
			restartPolicy: Never, automountServiceAccountToken: %t, containers: [{name: c, image: app.test/app}]}}}}`, name, hasToken)
		dev.awaitOutputContaining("HostUnavailable", "get", "pods", "-l", "job-name="+name, "-o", "jsonpath={..reason}")
	}
	t.Log("the agent starts again, as it does when it cannot renew its Lease")
	agent := dev.agentPod()
	dev.home.delete(agent)
	dev.home.awaitGone(agent)
	end()
	for _, job := range []string{"job/usual", "job/tokenless"} {
		dev.await(job, "{.status.ready}/{.status.failed}", "1/")
	}
}

func TestADaemonSetCoversTheNodesThatItSelects(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	selected, reserved := unique("selected"), unique("reserved")
	for name, taints := range map[string]string{selected: "", reserved: "{key: example.test/reserved, effect: NoSchedule}"} {
		dev.home.apply("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {example.test/pool: %s, example.test/billing: other}}, "+
			"spec: {taints: [%s]}}", name, dev.namespace, taints)
		t.Cleanup(func() { _ = host.Delete(context.Background(), dev.home.named("node/"+name)) })
	}
	dev.apply(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: logs}, spec: {selector: {matchLabels: {app: logs}},
		template: {metadata: {labels: {app: logs}}, spec: {nodeSelector: {example.test/pool: %s}, tolerations: [{operator: Exists}],
		containers: [{name: c, image: app.test/app}]}}}}`, dev.namespace)
	dev.await("daemonset/logs", "{.status.desiredNumberScheduled}", "1")
	dev.onHost().awaitOutput(dev.namespace+" "+selected, "get", "pods", "-o",
		`jsonpath={..nodeSelector.example\.test/pool} {..matchFields[0].values[0]}`)
	dev.Expect(dev.get("node/"+selected, "{.metadata}")).NotTo(hold("billing"))
	dev.Expect(dev.exists("node/"+reserved)).To(gomega.BeFalse(), "a node that the tenant may not use")
	dev.delete("daemonset/logs")
	dev.await("node/"+selected, `{.metadata.labels.example\.test/pool}`, "")
}

func TestAnImageInANodesCacheNeedsItsLoginUnlessItWasPreloaded(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	run := func(name, policy string) {
		dev.kubectl("run", name, "--image=cache.test/"+name+":1", "--image-pull-policy="+policy)
	}
	run("private", "Never")
	run("loaded", "Never")
	run("unlisted", "IfNotPresent")
	dev.awaitCondition("pod/private", synced, "False/WaitingForImage")
	pulled := "cache.test/private@sha256:" + strings.Repeat("a", 64)
	dev.home.kubectl("patch", "node/node", "--subresource=status", "--type=merge", "-p",
		"status: {images: [{names: ['cache.test/loaded:1']}, {names: ['"+pulled+"', 'cache.test/private:1']}]}")
	for pod, want := range map[string]string{"pod/private": "Always", "pod/unlisted": "Always", "pod/loaded": "Never"} {
		dev.onHost().await(pod, "{.spec.containers[0].imagePullPolicy}", want)
	}
	dev.awaitCondition("pod/loaded", "Ready", "True/")
	dev.kubectl("set", "image", "pod/loaded", "loaded=cache.test/private:1")
	dev.awaitCondition("pod/loaded", synced, `False/Refused/the image "cache.test/private:1" cannot replace`)
	dev.Expect(dev.onHost().get("pod/loaded", "{.spec.containers[0].image}")).To(gomega.Equal("cache.test/loaded:1"))
}

func TestARefusedDebugContainerIsNotStoredAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	debug := func(pod, profile string) error {
		return dev.try("debug", pod, "--image=app.test/app", "--container="+profile, "--profile="+profile)
	}
	dev.startPod("web")
	dev.Expect(debug("web", "netadmin")).To(failWith("denied", "NET_ADMIN"))
	dev.Expect(debug("web", "general")).To(failWith("denied", "SYS_PTRACE"))
	dev.Expect(debug("web", "baseline")).To(gomega.Succeed())
	dev.onHost().await("pod/web", "{.spec.ephemeralContainers[*].name}", "baseline")

	t.Log("the host does not have this pod yet, and gets stricter before it does")
	dev.putPodWith("early", "", "schedulingGates: [{name: test/wait}]", "")
	dev.Expect(debug("early", "netadmin")).To(failWith("denied", "NET_ADMIN"))
	const version = "{metadata: {labels: {pod-security.kubernetes.io/enforce-version: %s}}}"
	hostNamespace := "namespace/" + dev.onHost().namespace
	dev.home.patch(hostNamespace, version, "v1.18")
	dev.Eventually(func() error {
		return dev.try("patch", "pod/early", "--subresource=ephemeralcontainers", "-p",
			"spec: {ephemeralContainers: [{name: open, image: app.test/app, securityContext: {seccompProfile: {type: Unconfined}}}]}")
	}).Should(gomega.Succeed())
	dev.home.patch(hostNamespace, version, "null")
	dev.Expect(debug("early", "baseline")).To(gomega.Succeed())
	dev.patch("pod/early", "{spec: {schedulingGates: null}}")
	dev.onHost().await("pod/early", "{.spec.ephemeralContainers[*].name}", "baseline")
	dev.awaitContaining("pod/early", `{.status.ephemeralContainerStatuses[?(@.name=="open")].state.waiting.message}`, "seccompProfile")
}

func TestServicesVariablesFollowTheServicesWhilePodsUseThem(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newOpenNamespace()
	dev.startPod("web")
	variables := "configmap/" + dev.onHost().get("pod/web", "{.spec.containers[0].envFrom[0].configMapRef.name}")
	const addresses = "{.data.KUBERNETES_SERVICE_HOST} {.data.DB_SERVICE_HOST}"
	api := dev.in("default").get("service/kubernetes", "{.spec.clusterIP}")
	dev.kubectl("create", "service", "clusterip", "db", "--tcp=5432")
	dev.onHost().await(variables, addresses, api+" "+dev.get("service/db", "{.spec.clusterIP}"))
	dev.delete("service/db")
	dev.onHost().await(variables, addresses, api+" ")
	dev.onHost().delete(variables)
	dev.onHost().await(variables, addresses, api+" ")
	dev.delete("pod/web")
	dev.onHost().awaitGone(variables)
}

func TestAPodWaitsForWhatIsMissingAsInAPlainCluster(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	const volume = "volumes: [{name: v, secret: {secretName: late}}]"
	dev.putPodWith("unmounted", "", volume, "")
	dev.putPodWith("mounted", "", volume, "volumeMounts: [{name: v, mountPath: /v}]")
	dev.putPodWith("claiming", "", "volumes: [{name: v, persistentVolumeClaim: {claimName: absent}}]", "")
	dev.awaitCondition("pod/unmounted", "Ready", "True/")
	dev.await("pod/mounted", "{.spec.nodeName} {.status.phase} {.status.conditions[*].type}", "node Pending PodScheduled Ready")
	dev.await("pod/claiming", "{range .status.conditions[*]}{.type}={.status}/{.reason}{end}", "PodScheduled=False/Unschedulable")
	dev.kubectl("create", "secret", "generic", "late", "--from-literal=key="+strings.Repeat("x", 50_000))
	dev.awaitCondition("pod/mounted", "Ready", "True/")
	dev.Expect(dev.onHost().secret(copyOf("late"), "key")).To(gomega.HaveLen(50_000))
}

func TestWhatConfinesAPodReachesTheHost(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	dev.putPodWith("web", "annotations: {container.apparmor.security.beta.kubernetes.io/c: localhost/strict, "+
		"kubernetes.io/egress-bandwidth: 1M}", "hostUsers: false", "")
	dev.onHost().await("pod/web", `{..appArmorProfile.localhostProfile} {..kubernetes\.io/egress-bandwidth} {.spec.hostUsers}`,
		"strict 1M false")
	dev.awaitCondition("pod/web", "Ready", "True/")
	dev.kubectl("patch", "pod/web", "--type=json", "-p", `[{"op": "replace", "path": "/spec/tolerations/0/tolerationSeconds", "value": 7}]`)
	dev.onHost().await("pod/web", "{.spec.tolerations[*].tolerationSeconds}", "7 300")
}

func TestAPodEndsAsItsCauseSays(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	const held, ending = "finalizers: [example.test/keep]", `{.status.phase}/{.status.conditions[?(@.type=="DisruptionTarget")].status}`
	dev.putPodWith("deleted", held, "", "")
	dev.putPodWith("written-off", "", "", "")
	dev.apply(`{apiVersion: batch/v1, kind: Job, metadata: {name: drained}, spec: {backoffLimit: 0, template: {
		metadata: {labels: {app: drained}, %s}, spec: {restartPolicy: Never, containers: [{name: c, image: app.test/app}]}}}}`, held)
	drained := "pod/" + dev.awaitNewPod("app", "drained", "")
	dev.awaitCondition("pod/deleted", "Ready", "True/")
	dev.awaitCondition("pod/written-off", "Ready", "True/")

	dev.delete("pod/deleted")
	dev.await("pod/deleted", ending+"{.status.reason}/{.metadata.deletionGracePeriodSeconds}", "Failed//0")
	dev.onHost().delete(drained)
	dev.await(drained, ending, "Failed/True")
	dev.kubectl("patch", "pod/written-off", "--subresource=status", "-p", "status: {phase: Failed}")
	dev.onHost().awaitGone("pod/written-off")
}
