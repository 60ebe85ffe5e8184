package e2e

import (
	"fmt"
	"testing"

	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/sandbox/node"
)

const restarts = "{.metadata.uid} {.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].ready}"

// Each member of this pair is ready only if it sees the other, once it has run before. Its hook notes what it could reach.
const dependentMembers = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: pair}, spec: {replicas: 2, serviceName: pair,
	selector: {matchLabels: {app: pair}}, template: {metadata: {labels: {app: pair}}, spec: {containers: [{name: c, image: BUSYBOX,
	command: [sh, -c, "trap 'exit 0' TERM; httpd -p 8080;
		[ ! -e /data/ran ] || until nc -w 1 pair-0.pair 8080 -e true && nc -w 1 pair-1.pair 8080 -e true; do sleep 0.2; done;
		touch /data/ran /tmp/ready; sleep 86400 & wait"],
	readinessProbe: {exec: {command: [test, -e, /tmp/ready]}, periodSeconds: 1},
	lifecycle: {preStop: {exec: {command: [sh, -c, "sleep 7; nc -w 3 kubernetes.default 443 -e true && echo reached > /data/hook"]}}},
	volumeMounts: [{name: data, mountPath: /data}]}]}},
	volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: pair}, spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: pair}}}`

func TestASleepIsAReboot(t *testing.T) {
	t.Parallel()
	dev := ownTenant(t)
	dev.apply(t, dependentMembers)
	dev.Kubectl(t, "create", "job", "done", "--image", busybox, "--", "echo", "finished")
	dev.apply(t, `{apiVersion: batch/v1, kind: Job, metadata: {name: waiting}, spec: {backoffLimit: 0, template: {spec: {
		restartPolicy: Never, nodeSelector: {kind: none}, containers: [{name: c, image: BUSYBOX}]}}}}`)
	dev.AwaitField(t, "job/done", "{.status.succeeded}", "1")
	members := dev.awaitPods(t, "app=pair", 2, workload.IsReady)

	dev.home.Nestling(t, "sleep", "dev")
	dev.home.Nestling(t, "wake", "dev")
	for _, member := range members {
		dev.AwaitField(t, "pod/"+member.Name, restarts, fmt.Sprint(member.UID, " 1 true"))
		equal(t, "what its hook has found", dev.sh(t, member.Name, "cat /data/hook"), "reached")
	}
	equal(t, "the finished Job's log", dev.Kubectl(t, "logs", "job/done"), "finished")
	equal(t, "the waiting Job", dev.Get(t, "job/waiting", "{.status.active}/{.status.failed}"), "1/")
}

// testSleepOutlastsANode leaves the host without its second node.
func testSleepOutlastsANode(t *testing.T, h awkwardHost) {
	h.Kubectl(t, "cordon", node.Second.Name)
	home := h.createNamespace(t, "spot")
	h.createPullSecret(t, home.Namespace)
	dev := home.declare(t, "dev", "version: "+kubernetes+", imagePullSecrets: [{name: mirror}]").ready(t)
	h.Kubectl(t, "uncordon", node.Second.Name)
	dev.apply(t, shop("shop"))
	pod := dev.awaitPods(t, "app=shop", 1, readyOn(node.Second))[0]

	home.Nestling(t, "sleep", "dev")
	h.Kubectl(t, "delete", "node", node.Second.Name)
	home.Nestling(t, "wake", "dev")
	dev.AwaitField(t, "pod/"+pod.Name, restarts, fmt.Sprint(pod.UID, " 1 true"))
	equal(t, "its node on the host", dev.onHost().Get(t, "pod/"+pod.Name, "{.spec.nodeName}"), node.First.Name)
	dev.awaitWays(t, pod.Name, map[string]bool{"kubernetes.default:443": true})
	dev.Kubectl(t, "delete", "deployment", "shop")
	dev.awaitNone(t, "node/"+node.Second.Name)
}
