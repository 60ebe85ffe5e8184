package integration

import (
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/tenant"
)

const (
	toRetain, toDelete = "{spec: {persistentVolumeReclaimPolicy: Retain}}", "{spec: {persistentVolumeReclaimPolicy: Delete}}"
	phaseAndPolicy     = "{.status.phase} {.spec.persistentVolumeReclaimPolicy}"
	notedPolicy        = `{.metadata.annotations.nestling\.cluster\.x-k8s\.io/reclaim-policy}`
	dataClaim          = "persistentvolumeclaim/data"
)

// volumeOf waits until a claim is bound.
func (c cluster) volumeOf(claim string) string {
	c.t.Helper()
	c.await(claim, "{.status.phase}", "Bound")
	return "persistentvolume/" + c.get(claim, "{.spec.volumeName}")
}

// leftOnHost is the command by which the host's admin lists what tenants have left, for this tenant.
func (n nested) leftOnHost() string {
	n.home.t.Helper()
	return n.home.kubectl("get", "persistentvolumeclaims,persistentvolumes", "--all-namespaces",
		"--selector", tenant.ReleasedLabel+","+tenant.Label+"="+string(n.id))
}

func (c cluster) putPodWithData(name string) string {
	c.t.Helper()
	c.apply(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}],
		containers: [{name: c, image: app.test/app, volumeMounts: [{name: v, mountPath: /v}]}]}}`, name)
	return "pod/" + name
}

func TestDataStaysAsInAPlainCluster(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(nested){
		"a retained volume outlasts its name and its deletion": testARetainedVolumeOutlastsItsDeletion,
		"a volume that format v2 has released":                 testAReleasedVolumeOfFormatV2FreesItsName,
		"a volume is discarded between two claims":             testAVolumeIsDiscardedBetweenTwoClaims,
		"a host class with Retain":                             testAHostClassWithRetain,
		"a finalizer and a pod hold a deleted claim":           testADeletedClaimIsHeld,
		"a restriction is not dropped":                         testARestrictionOfAVolumeIsNotDropped,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(sharedTenant(t).newNamespace(unique("test")))
		})
	}
}

func testARetainedVolumeOutlastsItsDeletion(dev nested) {
	volume := dev.volumeOf(dev.putClaim("data", ""))
	onHost := dev.home.identity(volume)
	dev.patch(volume, toRetain)
	dev.kubectl("delete", dataClaim)
	dev.await(volume, phaseAndPolicy, "Released Retain")
	dev.Expect(dev.volumeOf(dev.putClaim("data", ""))).NotTo(gomega.Equal(volume), "the volume of a new claim with the old name")

	dev.kubectl("delete", volume)
	dev.home.await(volume, "{.status.phase}", "Bound")
	dev.Expect(dev.home.identity(volume)).To(gomega.Equal(onHost))
	holder := dev.home.get(volume, "{.spec.claimRef.name}")
	dev.Expect(dev.leftOnHost()).To(hold(holder))

	dev.t.Log("the host's admin gives it back, and the tenant frees it")
	dev.onHost().kubectl("label", "persistentvolumeclaim/"+holder, tenant.ReleasedLabel+"-")
	dev.await(volume, phaseAndPolicy, "Released Retain")
	dev.patch(volume, toDelete)
	dev.awaitGone(volume)
	dev.home.awaitGone(volume)
}

func testARetainedVolumeOutlastsItsHostNamespace(dev nested) {
	bound, released := dev.volumeOf(dev.putClaim("bound", "")), dev.volumeOf(dev.putClaim("released", ""))
	freed, plain := dev.volumeOf(dev.putClaim("freed", "")), dev.volumeOf(dev.putClaim("plain", ""))
	for _, volume := range []string{bound, released, freed} {
		dev.patch(volume, toRetain)
	}
	dev.kubectl("delete", "persistentvolumeclaim/released", "persistentvolumeclaim/freed")
	dev.onHost().kubectl("delete", "persistentvolumeclaim/freed")
	dev.home.awaitGone(freed)

	dev.home.delete("namespace/" + dev.onHost().namespace)
	dev.home.awaitGone(plain)
	for _, left := range []string{bound, released} {
		dev.home.await(left, phaseAndPolicy, "Released Retain")
		dev.Expect(dev.leftOnHost()).To(hold(left))
		dev.home.delete(left)
	}
}

func testAReleasedVolumeOfFormatV2FreesItsName(dev nested) {
	volume := dev.volumeOf(dev.putClaim("data", ""))
	dev.patch(volume, toRetain)
	dev.kubectl("delete", dataClaim)
	dev.await(volume, phaseAndPolicy, "Released Retain")
	dev.onHost().kubectl("label", dataClaim, tenant.ReleasedLabel+"-")
	dev.kubectl("annotate", volume, "pv.kubernetes.io/provisioned-by-")
	dev.Expect(dev.volumeOf(dev.putClaim("data", ""))).NotTo(gomega.Equal(volume))
	dev.Expect(dev.home.exists(volume)).To(gomega.BeTrue())
	dev.patch(volume, toDelete)
	dev.home.awaitGone(volume)
}

// The test leaves the host as a manager does that has stopped halfway through a rebinding.
func testAVolumeIsDiscardedBetweenTwoClaims(dev nested) {
	dev.home.apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: nestling.test/folders, "+
		"reclaimPolicy: Retain}", dev.namespace)
	defer dev.home.delete("storageclass/" + dev.namespace)
	volume := dev.volumeOf(dev.putClaim("data", "storageClassName: "+dev.namespace))
	name := dev.get(volume, "{.metadata.name}")
	dev.kubectl("delete", dataClaim)
	dev.await(volume, phaseAndPolicy, "Released Retain")
	dev.home.kubectl("annotate", volume, tenant.Domain+"/rebinding="+string(dev.id)+" Retain 1Mi")
	dev.onHost().kubectl("delete", dataClaim)
	key := tenant.Hash(name)
	dev.home.patch(ledger, "{data: {%q: %q, %q: %q}}",
		tenant.Rebind.Key(key), tenant.Renaming(name, dev.namespace).String(), tenant.Discarded.Key(key), name)
	// A provisioner deletes such a volume. The test's own acts only when a claim goes.
	dev.home.await(volume, phaseAndPolicy, "Released Delete")
	dev.home.delete(volume)
	dev.kubectl("delete", volume)
}

func TestAHostNamespaceThatCannotBeReadKeepsNoOthersVolume(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	away := dev.newNamespace("away")
	volume, unread := dev.volumeOf(dev.putClaim("data", "")), away.volumeOf(away.putClaim("data", ""))
	away.patch(unread, toRetain)
	away.kubectl("delete", dataClaim)
	away.await(unread, phaseAndPolicy, "Released Retain")
	end := host.Faults.CutOff(away.onHost().namespace)
	defer end()
	agent := dev.agentPod()
	dev.home.delete(agent)
	dev.home.awaitGone(agent)
	dev.kubectl("delete", dataClaim)
	dev.home.awaitGone(volume)
	dev.awaitOutputContaining(`the host's claims for the namespace "away"`, "events")
}

func testAHostClassWithRetain(dev nested) {
	dev.home.apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: nestling.test/folders, "+
		"reclaimPolicy: Retain}", dev.namespace)
	defer dev.home.delete("storageclass/" + dev.namespace)
	volume := dev.volumeOf(dev.putClaim("data", "storageClassName: "+dev.namespace))
	dev.Expect(dev.get(volume, phaseAndPolicy)).To(gomega.Equal("Bound Retain"))
	name := dev.get(volume, "{.metadata.name}")
	dev.kubectl("delete", dataClaim)
	dev.await(volume, phaseAndPolicy, "Released Retain")

	other := dev.putClaim("other", "volumeName: "+name)
	dev.awaitEvent(other, "another class of the host")
	dev.kubectl("delete", other)
	heir := dev.putClaim("heir", "volumeName: "+name+", storageClassName: "+dev.namespace)
	dev.Expect(dev.volumeOf(heir)).To(gomega.Equal(volume))
	dev.patch(volume, toDelete)
	dev.kubectl("delete", heir)
	dev.home.awaitGone(volume)
}

func testADeletedClaimIsHeld(dev nested) {
	volume := dev.volumeOf(dev.putClaim("data", ""))
	dev.kubectl("patch", dataClaim, "-p", `{"metadata": {"finalizers": ["team.test/audit"]}}`)
	onHost, first := dev.onHost().identity(dataClaim), dev.putPodWithData("first")
	dev.awaitCondition(first, "Ready", "True/")
	dev.delete(dataClaim)
	dev.onHost().awaitContaining(dataClaim, "{.metadata.labels}", tenant.ReleasedLabel)
	second := dev.putPodWithData("second")
	dev.awaitEvent(second, `the PersistentVolumeClaim "data" is being deleted`)
	dev.kubectl("delete", first)
	dev.await(dataClaim, "{.metadata.finalizers[*]}", "team.test/audit")
	dev.Expect(dev.onHost().identity(dataClaim)).To(gomega.Equal(onHost))
	dev.Expect(dev.get(volume, phaseAndPolicy)).To(gomega.Equal("Bound Delete"))
	dev.Expect(dev.onHost().exists(second)).To(gomega.BeFalse())

	dev.patch(dataClaim, "{metadata: {finalizers: null}}")
	dev.awaitGone(dataClaim, volume)
	dev.home.awaitGone(volume)
	dev.putClaim("data", "")
	dev.awaitCondition(second, "Ready", "True/")
}

func testARestrictionOfAVolumeIsNotDropped(dev nested) {
	dev.apply(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: ebs.csi.aws.com,
		parameters: {type: gp2, encrypted: "true"}}`, dev.namespace)
	secret := dev.putClaim("secret", "storageClassName: "+dev.namespace)
	dev.awaitEvent(secret, "Refused: parameters.encrypted of the StorageClass")
	dev.Expect(dev.onHost().exists(secret)).To(gomega.BeFalse())

	volume := dev.volumeOf(dev.putClaim("data", ""))
	dev.patch(volume, "{spec: {mountOptions: [ro]}}")
	dev.awaitCondition(dataClaim, synced, "False/Refused")
	pod := dev.putPodWithData("web")
	dev.awaitEvent(pod, `"ro" in mountOptions`)
	dev.patch(volume, "{spec: {mountOptions: null}}")
	dev.awaitCondition(pod, "Ready", "True/")
}

func TestTheHostRefusesToDeleteANamespaceWithRetainedData(t *testing.T) {
	t.Parallel()
	dev := newHollowTenant(t, "deletionPolicy: Retain", "")
	home, data := dev.home, dev.data()
	tryDelete := func() error { return home.try("delete", "namespace", home.namespace, "--dry-run=server") }
	home.Eventually(tryDelete).Should(failWith("deletionPolicy: Retain", infra))
	home.delete(capiCluster)
	dev.expectDeleted("Retain", data)
	home.Eventually(tryDelete).Should(failWith(etcdClaim))
	home.delete(etcdClaim)
	home.Eventually(tryDelete).Should(gomega.Succeed())
}
