package integration

import (
	"testing"

	"github.com/onsi/gomega"
)

func TestATenantsOwnLabelsTaintsAndCordonsPlaceItsPods(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	dev.startPod("first")
	// A pod that must run only once is the hard case.
	put := func(name, spec string) {
		dev.apply(`{apiVersion: v1, kind: Pod, metadata: {name: %s},
			spec: {restartPolicy: Never, containers: [{name: c, image: app.test/app}], %s}}`, name, spec)
	}
	awaitRunning := func(name string) { dev.await("pod/"+name, "{.status.phase}", "Running") }
	// The agent sees the node and the pod through different watches, so the first pods may still be placed.
	awaitKeptOff := func() (name string) {
		dev.Eventually(func() string {
			name = unique("waiting")
			put(name, "")
			dev.onHost().awaitExists("pod/" + name)
			return dev.onHost().get("pod/"+name, "{.spec.affinity}")
		}).Should(hold("NotIn"))
		return name
	}

	put("picky", "nodeSelector: {disk: fast}")
	dev.onHost().await("pod/picky", "{.spec.nodeSelector.disk}", "fast")
	dev.kubectl("label", "node/node", "disk=fast")
	awaitRunning("picky")

	dev.kubectl("cordon", "node")
	waiting := awaitKeptOff()
	dev.kubectl("uncordon", "node")
	awaitRunning(waiting)

	dev.kubectl("taint", "node", "node", "team=a:NoExecute")
	dev.awaitGone("pod/first")
	waiting = awaitKeptOff()
	put("tolerant", "tolerations: [{key: team, operator: Exists}]")
	awaitRunning("tolerant")
	dev.Expect(dev.get("node/node", "{.spec.taints[*].key}")).To(hold("team"))
	dev.Expect(dev.home.get("node/node", "{.spec} {.metadata.labels}")).NotTo(gomega.Or(hold("team"), hold("disk")), "the host's node")
	dev.kubectl("taint", "node", "node", "team-")
	awaitRunning(waiting)
}

func TestATenantsOwnStorageClassStandsForOneOfTheHosts(t *testing.T) {
	t.Parallel()
	dev, class := sharedTenant(t).newNamespace(unique("test")), unique("gp2")
	dev.apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
		spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`, class)
	dev.awaitOutputContaining(`waiting for the StorageClass "`+class, "events")
	dev.apply(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s},
		provisioner: a.test/b, reclaimPolicy: Retain}`, class)
	dev.await("persistentvolumeclaim/data", "{.status.phase}", "Bound")
	dev.Expect(dev.onHost().get("persistentvolumeclaim/data", "{.spec.storageClassName}")).To(gomega.Equal("standard"))
	volume := "persistentvolume/" + dev.get("persistentvolumeclaim/data", "{.spec.volumeName}")
	dev.Expect(dev.get(volume, "{.spec.storageClassName} {.spec.persistentVolumeReclaimPolicy}")).To(gomega.Equal(class + " Retain"))
}

func TestAPodThatRunsOnceWaitsWhileAWebhookOfTheHostIsDown(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	webhook := "validatingwebhookconfiguration/" + dev.namespace
	dev.home.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %s}, webhooks: [{
		name: down.example.com, clientConfig: {service: {namespace: default, name: missing}}, sideEffects: None, timeoutSeconds: 1,
		admissionReviewVersions: [v1], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
		rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}]}`, dev.namespace, dev.onHost().namespace)
	dev.Eventually(func() error {
		return dev.onHost().try("run", "probe", "--image=app.test/app", "--dry-run=server")
	}).Should(failWith("failed calling webhook"))
	dev.kubectl("run", "once", "--image=app.test/app", "--restart=Never")
	dev.awaitOutputContaining("failed calling webhook", "get", "pod/once", "-o", "jsonpath={.status.conditions}")
	dev.home.delete(webhook)
	dev.await("pod/once", "{.status.phase}", "Running")
}

func TestAServiceThatDropsItsSelectorLosesItsPods(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newOpenNamespace()
	dev.kubectl("run", "old", "--image=app.test/app", "--port=80", "--expose")
	endpoints := func() string {
		return dev.onHost().kubectl("get", "endpointslices", "-o", "jsonpath={..targetRef.name}")
	}
	dev.await("pod/old", "{.status.phase}", "Running")
	dev.Eventually(endpoints).Should(gomega.Equal("old"))
	dev.patch("service/old", `{"spec": {"selector": null}}`)
	dev.Eventually(endpoints).Should(gomega.BeEmpty())
}

func TestAnIssuerOfAnUnknownKindIsRefused(t *testing.T) {
	t.Parallel()
	const patch = `{"spec": {"certificates": {"externalIssuerRef": {"name": "a", "kind": "Isuer"}}}}`
	home := sharedTenant(t).home
	home.Expect(home.try("patch", controlPlane, "--type=merge", "--dry-run=server", "-p", patch)).To(failWith("Issuer or ClusterIssuer"))
}
