package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/tenant"
)

func (c cluster) putClaim(name, spec string) string {
	c.t.Helper()
	c.apply("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, "+
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}, %s}}", name, spec)
	return "persistentvolumeclaim/" + name
}

func TestARetainedVolumeGoesToANewClaimOfItsOwnTenantOnly(t *testing.T) {
	t.Parallel()
	dev, other := sharedTenant(t).newNamespace(unique("test")), sharedTenant(t).newNamespace(unique("test"))
	dev.bindClaim("data", "")
	name := dev.get("persistentvolumeclaim/data", "{.spec.volumeName}")
	volume := "persistentvolume/" + name
	dev.patch(volume, "{spec: {persistentVolumeReclaimPolicy: Retain}}")
	onHost := dev.home.identity(volume)
	awaitHandover := func(to nested, claim string) {
		t.Helper()
		to.await(claim, "{.status.phase} {.spec.volumeName}", "Bound "+name)
		to.await(volume, "{.status.phase} {.spec.claimRef.uid}", "Bound "+to.get(claim, "{.metadata.uid}"))
		to.home.await(volume, "{.spec.persistentVolumeReclaimPolicy} {.spec.claimRef.namespace}", "Delete "+to.onHost().namespace)
		to.Expect(to.home.identity(volume)).To(gomega.Equal(onHost), "the host's volume")
	}

	t.Log("under the same name")
	dev.kubectl("delete", "persistentvolumeclaim/data")
	awaitHandover(dev, dev.putClaim("data", "volumeName: "+name))

	t.Log("into another namespace, once the admin has freed it")
	moved := other.putClaim("moved", "volumeName: "+name)
	other.awaitEvent(moved, "another claim has it")
	dev.kubectl("delete", "persistentvolumeclaim/data")
	other.awaitEvent(moved, "remove its spec.claimRef")
	dev.patch(volume, "{spec: {claimRef: null}}")
	awaitHandover(other, moved)
	dev.onHost().awaitGone("persistentvolumeclaim/data")

	t.Log("to the claim for which the admin keeps it")
	other.kubectl("delete", moved)
	dev.patch(volume, "{spec: {claimRef: {namespace: %s, name: chosen, uid: null}}}", dev.namespace)
	dev.await(volume, "{.status.phase}", "Available")
	awaitHandover(dev, dev.putClaim("chosen", ""))

	t.Log("never that of the tenant's own etcd, whatever its admin or its agent says")
	etcds := dev.home.get(etcdClaim, "{.spec.volumeName}")
	dev.apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s, labels: {%s: %s}},
		spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: forged.test, volumeHandle: x}}}`,
		etcds, tenant.Label, dev.id)
	dev.kubectl("patch", "persistentvolume/"+etcds, "--subresource=status", "-p", `{"status": {"phase": "Available"}}`)
	thief := dev.putClaim("thief", "volumeName: "+etcds)
	dev.awaitEvent(thief, "the host has no such volume of this cluster")
	dev.Expect(dev.home.get("persistentvolume/"+etcds, "{.spec.claimRef.name}")).To(gomega.Equal("data-dev-etcd-0"))
	dev.kubectl("delete", thief)

	dev.patch(volume, "{spec: {persistentVolumeReclaimPolicy: Delete}}")
	dev.kubectl("delete", "persistentvolumeclaim/chosen")
	dev.home.awaitGone(volume)
}

// It is not parallel, since every tenant would get the CRDs. The test plays the host's snapshot controller.
func TestATenantUsesTheSnapshotsOfAHostThatHasThem(t *testing.T) {
	plain := onHost(t)
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}",
		"github.com/kubernetes-csi/external-snapshotter/client/v8").Output()
	plain.Expect(err).NotTo(gomega.HaveOccurred())
	crds := filepath.Join(strings.TrimSpace(string(module)), "config", "crd")
	plain.kubectl("create", "-k", crds)
	defer plain.kubectl("delete", "-k", crds, "--wait=false")
	const class = "{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotClass, metadata: {name: %s}, " +
		"driver: disks.test, deletionPolicy: Delete, parameters: {key: secret}}"
	for _, name := range []string{"daily", "costly"} {
		plain.Eventually(plain.tryApply).WithArguments(class, name).Should(gomega.Succeed())
	}
	home := newHome(t, "")
	home.setPolicy("snapshotClasses: [daily], quota: {count/volumesnapshots.snapshot.storage.k8s.io: 2}")
	dev := home.declare("deletionPolicy: Retain", "").open()
	dev.awaitOutput("daily", "get", "volumesnapshotclass/daily", "-o", "jsonpath={.metadata.name}")
	dev.Expect(dev.kubectl("get", "volumesnapshotclasses", "-o", "yaml")).NotTo(gomega.Or(hold("costly"), hold("secret")))
	const snapshot = "{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: %s, labels: {%s}}, " +
		"spec: {volumeSnapshotClassName: %s, source: {%s}}}"
	const ofData, anothers = "persistentVolumeClaimName: data", "volumeSnapshotContentName: anothers"
	put := func(name, class, source string) string {
		dev.Eventually(dev.tryApply).WithArguments(snapshot, name, "", class, source).Should(gomega.Succeed())
		return "volumesnapshot/" + name
	}
	take := func(name string) string {
		object := put(name, "daily", ofData)
		dev.onHost().awaitExists(object)
		dev.onHost().kubectl("patch", object, "--subresource=status", "--type=merge", "-p",
			`{"status": {"readyToUse": true, "boundVolumeSnapshotContentName": "content"}}`)
		dev.await(object, "{.status.readyToUse}", "true")
		return object
	}
	const problem = "{.status.error.message}"
	restored := dev.putClaim("restored", "dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: first}")
	dev.awaitEvent(restored, `waiting for the VolumeSnapshot "first"`)
	dev.bindClaim("data", "")
	first, second := take("first"), take("second")
	dev.onHost().await(restored, "{.spec.dataSource.kind}/{.spec.dataSource.name}", "VolumeSnapshot/first")
	third := put("third", "daily", ofData)
	dev.awaitContaining(third, problem, "quota of 2")
	dev.kubectl("delete", third)
	dev.apply("{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotClass, metadata: {name: own}, driver: a.test, " +
		"deletionPolicy: Retain, parameters: {hostClass: daily}}")
	dev.awaitContaining(put("retained", "own", ofData), problem, "deletionPolicy: Retain of the VolumeSnapshotClass")

	t.Log("the host knows of a Retain that is newer than the snapshots")
	dev.kubectl("patch", "volumesnapshotclass/daily", "--type=merge", "-p", `{"deletionPolicy": "Retain"}`)
	dev.awaitKept("first", "second")
	dev.kubectl("patch", "volumesnapshotclass/daily", "--type=merge", "-p", `{"deletionPolicy": "Delete"}`)
	dev.awaitKept()

	t.Log("both the agent and the host refuse what is not the tenant's")
	asAgent, file := "--as=system:serviceaccount:"+home.namespace+":dev-vn-agent", filepath.Join(t.TempDir(), "stolen.yaml")
	for field, c := range map[string][2]string{"spec.volumeSnapshotClassName": {"costly", ofData}, "spec.source": {"daily", anothers}} {
		dev.awaitContaining(put(unique("refused"), c[0], c[1]), problem, field)
		stolen := fmt.Appendf(nil, "---\n"+snapshot, "stolen", tenant.Label+": "+string(dev.id), c[0], c[1])
		dev.Expect(os.WriteFile(file, stolen, 0o600)).To(gomega.Succeed())
		dev.Expect(dev.onHost().try("create", asAgent, "-f", file)).To(failWith(field))
	}

	t.Log("one that went missing is kept and reported")
	dev.patch(first, "{metadata: {finalizers: null}}")
	dev.delete(first)
	dev.awaitOutputContaining(`the host keeps an earlier VolumeSnapshot "first"`, "events")

	t.Log("a lost one is not taken again, and only a deleted one goes")
	dev.onHost().delete(second)
	dev.await(second, "{.status.readyToUse} "+problem, "false it is no longer on the host; delete it")
	dev.kubectl("delete", second)
	dev.kubectl("delete", take("fourth"), restored, "persistentvolumeclaim/data")
	dev.onHost().awaitGone("volumesnapshot/fourth", restored, "persistentvolumeclaim/data")
	home.kubectl("delete", capiCluster)
	dev.Expect(dev.onHost().get(first, "{.metadata.deletionTimestamp}")).To(gomega.BeEmpty(), "a snapshot under Retain")
	dev.Expect(plain.get("namespace/"+dev.onHost().namespace, "{.status.phase}")).To(gomega.Equal("Active"))
}
