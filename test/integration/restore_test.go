package integration

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	testhost "nestling.example/nestling/test/integration/internal/host"
)

// backupStore gives this namespace the Secret for the host's bucket, and returns the fields of a spec that name it.
func (c cluster) backupStore() string {
	c.t.Helper()
	endpoint, err := host.Bucket()
	c.Expect(err).NotTo(gomega.HaveOccurred())
	c.apply(`{apiVersion: v1, kind: Secret, metadata: {name: store, labels: {cluster.x-k8s.io/cluster-name: dev}},
		stringData: {AWS_ACCESS_KEY_ID: %s, AWS_SECRET_ACCESS_KEY: %[1]s, key: this key opens the backups of tests and no others}}`,
		testhost.BucketLogin)
	return fmt.Sprintf("s3: {endpoint: %q, bucket: %s, credentialsSecretRef: {name: store}}, "+
		"passphraseSecretKeyRef: {name: store, key: key}", endpoint, testhost.BucketName)
}

// ask sets a request's annotation, and returns the backup that its answer names.
func (n nested) ask(annotation, value string) string {
	n.t.Helper()
	answer := fmt.Sprintf(`{range .status.requests[?(@.annotation==%q)]}{.value} {.backup} {.failureMessage}{end}`, annotation)
	n.home.patch(controlPlane, "{metadata: {annotations: {%s: %q}}}", annotation, value)
	n.home.await(controlPlane, fmt.Sprintf(`{.status.requests[?(@.annotation==%q)].value}`, annotation), value)
	words := strings.Fields(n.home.get(controlPlane, answer))
	n.Expect(words).To(gomega.HaveLen(2))
	return words[1]
}

// write makes a ConfigMap once the API answers, and returns its resourceVersion.
func (n nested) write(name string) int64 {
	n.t.Helper()
	create := func() error { return n.tryApply("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}", name) }
	n.Eventually(create).Should(gomega.Succeed())
	revision, err := strconv.ParseInt(n.get("configmap/"+name, "{.metadata.resourceVersion}"), 10, 64)
	n.Expect(err).NotTo(gomega.HaveOccurred())
	return revision
}

func TestRestoresLoseNothingThatCameAfterThem(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	dev := home.declare("", "backup: {"+home.backupStore()+"}").open()
	shop := dev.newNamespace("shop")
	shop.startPod("web")
	dev.startPod("steady")
	steady := dev.onHost().identity("pod/steady")
	vault := dev.newNamespace("vault")
	vault.bindClaim("gold", "")
	volume := "persistentvolume/" + vault.get("persistentvolumeclaim/gold", "{.spec.volumeName}")
	dev.patch(volume, "{spec: {persistentVolumeReclaimPolicy: Retain}}")
	original := dev.volumeOf(dev.putClaim("data", ""))
	dev.patch(original, toRetain)
	plain := dev.putClaim("plain", "")
	dev.volumeOf(plain)
	backup := dev.ask(controlplanev1.BackupAnnotation, "1")
	dev.kubectl("delete", dataClaim)
	replacement := dev.volumeOf(dev.putClaim("data", ""))
	dev.delete("namespace/vault")
	later := dev.newNamespace("later")
	newer := later.volumeOf(later.putClaim("data", ""))

	t.Log("a namespace that was deleted and made again comes back, and its pods say that they are gone")
	dev.delete("namespace/shop")
	dev.awaitGone("namespace/shop")
	dev.newNamespace("shop").startPod("newer")
	home.awaitContaining(ledger, "{.data}", "kept.vault")
	dev.ask(controlplanev1.RestoreAnnotation, backup+"#1")
	shop.await("pod/web", "{.status.phase} {.status.reason}", "Failed ClusterRestored")
	home.awaitEvent(controlPlane, "Restored: Replaced the cluster's data with the backup "+backup)
	shop.onHost().awaitGone("pod/newer")
	shop.delete("pod/web")
	shop.awaitGone("pod/web")
	shop.startPod("web")

	t.Log("the cluster's deletion would now take only a volume of which the agent has said so since the restore")
	dev.Expect(later.onHost().get(dataClaim, notedPolicy)).To(gomega.Equal("Retain"))
	dev.onHost().await(plain, notedPolicy, "Delete")

	t.Log("one that was kept for its volume is the tenant's again, and outlasts that volume")
	vault.startPod("guard")
	vault.delete("persistentvolumeclaim/gold")
	dev.await(volume, "{.status.phase}", "Released")
	dev.patch(volume, toDelete)
	vault.onHost().awaitGone("persistentvolumeclaim/gold")
	dev.Expect(home.get(ledger, "{.data}")).NotTo(gomega.ContainSubstring("released.vault"))
	dev.Expect(home.get("namespace/"+vault.onHost().namespace, "{.status.phase}")).To(gomega.Equal("Active"))

	t.Log("a claim that was made since gets no empty volume, and its own back in the step that its Event names")
	dev.newNamespace("later").putClaim("data", "")
	const step = `{"spec":{"claimRef":{"uid":null}}}`
	later.awaitEvent(dataClaim, "kubectl patch "+strings.Replace(newer, "/", " ", 1)+" -p '"+step+"'")
	later.kubectl("patch", newer, "-p", step)
	dev.Expect(later.volumeOf(dataClaim)).To(gomega.Equal(newer))

	t.Log("a claim that was replaced since has its retained volume again, and the newer one is kept")
	dev.onHost().await(dataClaim, "{.status.phase} persistentvolume/{.spec.volumeName}", "Bound "+original)
	dev.await(dataClaim, "{.status.phase} persistentvolume/{.spec.volumeName}", "Bound "+original)
	dev.await(replacement, phaseAndPolicy, "Released Retain")

	t.Log("the resourceVersion only grows")
	var seen int64
	for i := range 200 {
		seen = dev.write(fmt.Sprint("between-", i))
	}
	dev.ask(controlplanev1.RestoreAnnotation, backup+"#2")
	dev.Expect(dev.write("after")).To(gomega.BeNumerically(">", seen))
	dev.Expect(dev.exists("configmap/between-0")).To(gomega.BeFalse())

	t.Log("a request that Git brings back does not run again")
	restored := home.get(controlPlane, "{.status.lastRestoreTime}")
	home.patch(controlPlane, "{metadata: {annotations: {%s: %q}}}", controlplanev1.RestoreAnnotation, backup+"#1")
	dev.ask(controlplanev1.BackupAnnotation, "2") // It would have to wait for a restore.
	dev.Expect(home.get(controlPlane, "{.status.lastRestoreTime}")).To(gomega.Equal(restored))
	dev.Expect(dev.exists("configmap/after")).To(gomega.BeTrue())

	t.Log("losing the ledger touches no workload")
	home.delete(ledger)
	home.awaitContaining(ledger, "{.data}", "granted.default")
	dev.startPod("last")
	dev.Expect(dev.onHost().identity("pod/steady")).To(gomega.Equal(steady))
}
