package e2e

import (
	"testing"
)

func TestAClaimsDataIsNeverSilentlyLost(t *testing.T) {
	t.Parallel()
	dev := beta(t).newNamespace(t)
	claim := func(name, spec string) string {
		return "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}, " + spec + "}}\n"
	}
	dev.apply(t, claim("lost", "")+claim("kept", "")+claim("freed", "")+claim("thief", "volumeName: anything")+`
		---
		apiVersion: v1
		kind: Pod
		metadata: {name: user}
		spec:
		  containers: [{name: c, image: BUSYBOX, `+idle+`, volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}, {name: c, mountPath: /c}]}]
		  volumes:
		  - {name: a, persistentVolumeClaim: {claimName: lost}}
		  - {name: b, persistentVolumeClaim: {claimName: kept}}
		  - {name: c, persistentVolumeClaim: {claimName: freed}}`)
	dev.awaitReady(t, "user")
	dev.await(t, "spec.volumeName is not allowed", "events", "--for", "persistentvolumeclaim/thief")
	for _, name := range []string{"lost", "kept"} {
		dev.awaitField(t, "persistentvolumeclaim/"+name, "{.status.phase}", "Bound")
	}
	volume := "persistentvolume/" + dev.get(t, "persistentvolumeclaim/kept", "{.spec.volumeName}")
	equal(t, "the host's details of the volume", dev.get(t, volume, "{.spec.hostPath}{.spec.nodeAffinity}"), "")
	dev.patch(t, volume, `{"spec": {"persistentVolumeReclaimPolicy": "Retain"}}`)

	dev.kubectl(t, "delete", "pod/user", "persistentvolumeclaim/kept", "persistentvolumeclaim/freed")
	dev.onHost().kubectl(t, "delete", "persistentvolumeclaim/lost", "--wait=false")
	dev.awaitField(t, "persistentvolumeclaim/lost", "{.status.phase}", "Lost")
	dev.onHost().awaitGone(t, "persistentvolumeclaim/freed")
	dev.await(t, `the host keeps the volume of an earlier claim "kept"`, "events")
	equal(t, "the host's claims", dev.onHost().kubectl(t, "get", "persistentvolumeclaims", "-o", "name"), "persistentvolumeclaim/kept")
}
