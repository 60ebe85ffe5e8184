package e2e

import (
	"fmt"
	"strings"
	"testing"

	"nestling.example/nestling/tenant"
)

const synced = "nestling.cluster.x-k8s.io/Synced"

func TestDeploymentsAndJobsWork(t *testing.T) {
	t.Parallel()
	dev := alpha(t).newNamespace(t)
	dev.Kubectl(t, "create", "deployment", "web", "--replicas=2", "--image", busybox,
		"--", "sh", "-c", "trap 'exit 0' TERM; sleep 86400 & wait")
	dev.Kubectl(t, "rollout", "status", "deployment/web")
	dev.Kubectl(t, "set", "env", "deployment/web", "RELEASE=two")
	dev.Kubectl(t, "rollout", "status", "deployment/web")
	dev.AwaitOutput(t, "two", "exec", "deployment/web", "--", "sh", "-c", "echo $RELEASE")

	dev.Kubectl(t, "create", "job", "good", "--image", busybox, "--", "echo", "done")
	dev.apply(t, `
		apiVersion: batch/v1
		kind: Job
		metadata: {name: bad}
		spec:
		  backoffLimit: 0
		  template: {spec: {restartPolicy: Never, containers: [{name: main, image: BUSYBOX, command: [sh, -c, exit 3]}]}}`)
	dev.AwaitCondition(t, "job/good", "Complete", "True/")
	equal(t, "the Job's log", dev.Kubectl(t, "logs", "job/good"), "done")
	dev.AwaitCondition(t, "job/bad", "Failed", "True/")
	equal(t, "the exit code", dev.Kubectl(t, "get", "pods", "-l", "job-name=bad", "-o", "jsonpath={..terminated.exitCode}"), "3")
}

func TestStatusEventsAndNodesComeBack(t *testing.T) {
	t.Parallel()
	dev := alpha(t).newNamespace(t)
	dev.start(t, "web", "")
	placement := "{.spec.nodeName} {.status.podIP}"
	equal(t, "node and IP", dev.Get(t, "pod/web", placement), dev.onHost().Get(t, "pod/web", placement))
	const marks = `{.metadata.labels.nestling\.cluster\.x-k8s\.io/tenant} ` +
		`{.metadata.annotations.nestling\.cluster\.x-k8s\.io/source-uid}`
	equal(t, "the host pod's marks", dev.onHost().Get(t, "pod/web", marks), string(dev.id)+" "+dev.Get(t, "pod/web", "{.metadata.uid}"))
	dev.AwaitOutputContaining(t, "Successfully assigned "+dev.Namespace+"/web", "describe", "pod", "web")
	dev.AwaitOutputContaining(t, "Started", "events", "--for", "pod/web")

	node := "node/" + dev.Get(t, "pod/web", "{.spec.nodeName}")
	dev.AwaitCondition(t, node, "Ready", "True/")
	dev.AwaitField(t, node, "[{.spec.taints}]", "[]")
	equal(t, "the host's images on the node", dev.Get(t, node, "{.status.images}"), "")

	dev.Kubectl(t, "run", "nowhere", "--image", busybox, "--overrides", `{"spec": {"nodeSelector": {"no": "such"}}}`)
	dev.AwaitCondition(t, "pod/nowhere", "PodScheduled", "False/Unschedulable")
	dev.Kubectl(t, "delete", "pod", "nowhere")
	dev.onHost().AwaitGone(t, "pod/nowhere")
}

func TestStatusAndEventsFollowABurstOfPods(t *testing.T) {
	t.Parallel()
	const count = 30
	dev := alpha(t).newNamespace(t)
	for i := range count {
		check(t, dev.API.Create(t.Context(), unschedulable(dev.Namespace, fmt.Sprint("p", i))))
	}
	for i := range count {
		dev.AwaitCondition(t, fmt.Sprint("pod/p", i), "PodScheduled", "False/Unschedulable")
	}
	dev.AwaitOutputContaining(t, "FailedScheduling", "events", "--for", fmt.Sprint("pod/p", count-1))
}

func TestDeletionIsGraceful(t *testing.T) {
	t.Parallel()
	dev := alpha(t).newNamespace(t)
	dev.start(t, "slow", "trap 'echo stopping; until [ -e /tmp/go ]; do sleep 0.1; done; exit 0' TERM; echo up; sleep 86400 & wait")
	dev.AwaitOutput(t, "up", "logs", "slow")
	dev.Kubectl(t, "delete", "pod", "slow", "--grace-period=300", "--wait=false")
	dev.AwaitOutputContaining(t, "stopping", "logs", "slow")
	equal(t, "the host's grace period", dev.onHost().Get(t, "pod/slow", "{.metadata.deletionGracePeriodSeconds}"), "300")
	_, _ = dev.Try("exec", "slow", "--", "touch", "/tmp/go") // The pod may end before the exec does.
	dev.AwaitGone(t, "pod/slow")
	dev.onHost().awaitNone(t, "pods,secrets")

	dev.start(t, "forced", "")
	dev.Kubectl(t, "delete", "pod", "forced", "--force", "--grace-period=0")
	dev.onHost().awaitNone(t, "pods,secrets")
}

func TestOnlySecretsAndConfigMapsInUseAreCopied(t *testing.T) {
	t.Parallel()
	dev := alpha(t).newNamespace(t)
	dev.Kubectl(t, "create", "secret", "generic", "unused", "--from-literal=k=v")
	dev.Kubectl(t, "create", "secret", "generic", "password", "--from-literal=PASSWORD=old")
	dev.apply(t, `
		apiVersion: v1
		kind: Pod
		metadata: {name: web, labels: {tier: front}}
		spec:
		  terminationGracePeriodSeconds: 1
		  volumes:
		  - {name: password, secret: {secretName: password}}
		  - {name: extra, configMap: {name: absent, optional: true}}
		  containers:
		  - name: web
		    image: BUSYBOX
		    command: [sleep, "86400"]
		    envFrom: [{secretRef: {name: password}}]
		    env:
		    - {name: COLOUR, valueFrom: {configMapKeyRef: {name: settings, key: colour}}}
		    - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
		    - {name: TIER, valueFrom: {fieldRef: {fieldPath: "metadata.labels['tier']"}}}
		    volumeMounts: [{name: password, mountPath: /password}, {name: extra, mountPath: /extra}]`)
	dev.AwaitFieldContaining(t, "pod/web", "{..waiting.message}", `configmap "settings" not found`)
	dev.Kubectl(t, "create", "configmap", "settings", "--from-literal=colour=green")
	dev.awaitReady(t, "web")
	seen := dev.sh(t, "web", "echo $PASSWORD $COLOUR $NAMESPACE $TIER $(cat /password/PASSWORD)")
	equal(t, "what the pod sees", seen, "old green "+dev.Namespace+" front old")
	lacks(t, dev.Get(t, "pod/web", "{.status.conditions[*].type}"), synced)
	lacks(t, dev.onHost().Kubectl(t, "get", "secrets", "-o", "name"), "unused")

	dev.Patch(t, "secret/password", `{"stringData": {"PASSWORD": "new"}}`)
	dev.onHost().AwaitFieldContaining(t, "pod/web", "{.metadata.annotations}", "/refreshed") // It makes the kubelet look at once.
	dev.AwaitOutput(t, "new", "exec", "web", "--", "cat", "/password/PASSWORD")
	dev.Kubectl(t, "delete", "pod", "web")
	dev.onHost().awaitNone(t, "secrets,configmaps", "-l", tenant.Label)
}

func TestLongNamespacesWorkAndGoWithTheirSource(t *testing.T) {
	t.Parallel()
	stem := unique(strings.Repeat("n", 56))
	var views []*nested
	for _, last := range []string{"a", "b"} {
		dev := alpha(t).at(alpha(t).createNamespace(t, stem+last))
		dev.start(t, "web", "echo "+last)
		views = append(views, dev)
	}
	views[0].Kubectl(t, "delete", "namespace", stem+"a")
	host.awaitNone(t, "namespace", views[0].onHost().Namespace)
	equal(t, "the other's log", views[1].Kubectl(t, "logs", "web"), "b")
}
