package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"

	"nestling.example/nestling/tenant"
	"nestling.example/nestling/test/harness"
)

// meanwhile runs nestling in the background, and returns a function that waits for what it prints.
func (c *cluster) meanwhile(args ...string) (result func() (string, error)) {
	result = sync.OnceValues(func() (string, error) { return c.TryNestling(append(args, "--timeout", patience.String())...) })
	go func() { _, _ = result() }()
	return result
}

func testBackups(t *testing.T, bucket *minio.Client) {
	home := tempHome(t)
	where := home.backupStore(t)
	dev := home.declare(t, "dev", "version: "+kubernetes+", backup: {keep: 2, "+where+"}").ready(t)
	dev.Kubectl(t, "create", "secret", "generic", "early", "--from-literal=note=in the backup")
	dev.serve(t, "web")
	dev.Kubectl(t, "expose", "pod", "web", "--port=8080", "--type=NodePort")
	const gated = `--overrides={"spec": {"schedulingGates": [{"name": "later"}]}}`
	dev.Kubectl(t, "run", "once", "--image", busybox, "--restart=Never", gated, "--", "true")
	web, address := dev.onHost().Get(t, "pod/web", "{.metadata.uid}"), dev.Get(t, "service/web", "{.spec.clusterIP} {..nodePort}")

	backingUp := home.meanwhile("backup", "dev")
	dev.awaitPlane(t, "BackedUp", "False/BackingUp")
	interruptManager(t)
	name := must(backingUp())(t)
	stored, checksum := download(t, bucket, name), download(t, bucket, name+".sha256")
	contains(t, string(checksum), fmt.Sprintf("%x", sha256.Sum256(stored)))
	equal(t, "it is an age file", bytes.HasPrefix(stored, []byte("age-encryption.org/v1\n")), true)
	contains(t, home.Nestling(t, "backup", "dev", "--list"), name)

	t.Log("the tenant goes on")
	dev.Kubectl(t, "delete", "secret", "early")
	dev.Patch(t, "pod/once", `{"spec": {"schedulingGates": null}}`)
	dev.AwaitField(t, "pod/once", "{.status.phase}", "Succeeded")
	dev.Kubectl(t, "delete", "pod", "once")
	dev.apply(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: late}, `+
		`spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	dev.apply(t, `{apiVersion: v1, kind: Pod, metadata: {name: late}, `+
		`spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: late}}], containers: [{name: c, image: BUSYBOX, `+idle+`}]}}`)
	dev.awaitReady(t, "late")
	newer := dev.at(dev.createNamespace(t, "newer"))
	newer.start(t, "late", "")

	t.Log("a damaged backup is refused before anything is touched")
	running := dev.componentField(t, tenant.Etcd, ".metadata.uid") + dev.componentField(t, tenant.APIServer, ".metadata.uid")
	damaged := bytes.Clone(stored)
	damaged[len(damaged)/2] ^= 1
	upload(t, bucket, "damaged.backup", damaged)
	upload(t, bucket, "damaged.backup.sha256", fmt.Appendf(nil, "%x", sha256.Sum256(damaged)))
	refused(home.TryNestling("restore", "dev", "--from=damaged.backup"))(t, "it is damaged")
	refused(home.TryNestling("restore", "dev", "--from=../elsewhere"))(t, "is no backup's name")
	stillRunning := dev.componentField(t, tenant.Etcd, ".metadata.uid") + dev.componentField(t, tenant.APIServer, ".metadata.uid")
	equal(t, "the control plane's pods", stillRunning, running)

	t.Log("a restore in place")
	restoring := home.meanwhile("restore", "dev", "--from", name)
	dev.awaitPlane(t, "Running", "False/Restoring")
	interruptManager(t)
	must(restoring())(t)
	equal(t, "the Secret", dev.secret(t, "early", "note"), "in the backup")
	dev.AwaitField(t, "pod/once", "{.status.phase} {.status.reason}", "Failed ClusterRestored")
	dev.onHost().AwaitGone(t, "pod/late")
	newer.onHost().AwaitGone(t, "pod/late")
	home.AwaitCondition(t, "nestedcluster/dev", "NamespacesReady", "False/NamespaceLeftOver")
	dev.AwaitOutputContaining(t, "ClaimLeftOver", "events")
	equal(t, "the newer claim", dev.onHost().Get(t, "persistentvolumeclaim/late", "{.status.phase}{.metadata.deletionTimestamp}"), "Bound")
	equal(t, "the running pod", dev.onHost().Get(t, "pod/web", "{.metadata.uid}"), web)
	equal(t, "the Service's addresses", dev.Get(t, "service/web", "{.spec.clusterIP} {..nodePort}"), address)

	t.Log("a second cluster from the same backup, beside the first")
	clone := home.declare(t, "clone", "version: "+olderKubernetes+", restoreFrom: {name: "+name+", "+where+"}")
	clone.awaitPlane(t, "Restored", "it is of Kubernetes "+kubernetes)
	clone.edit(t, "version: "+kubernetes)
	clone = clone.ready(t)
	equal(t, "the Secret", clone.secret(t, "early", "note"), "in the backup")
	lacks(t, home.secret(t, "clone-ca", "tls.crt"), home.secret(t, "dev-ca", "tls.crt"))
	clone.onHost().AwaitField(t, "service/web", "{.spec.type}", "NodePort")
	lacks(t, clone.Get(t, "service/web", "{.spec.clusterIP} {..nodePort}"), address)
	clone.Kubectl(t, "delete", "pod", "web")
	clone.serve(t, "web")
	clone.awaitWays(t, "web", map[string]bool{"web.default.svc.cluster.local:8080": true, "kubernetes.default:443": true})
	refused(clone.tryEdit("nestedcontrolplane", "restoreFrom: {name: other.backup}"))(t, "spec.restoreFrom")
	home.Nestling(t, "delete", "clone", "--wait=false")

	t.Log("the schedule, and retention")
	must(admitted(func() (string, error) {
		documented := harness.Examples(t, "backup.md", "yaml")[0]
		return home.Try("patch", "nestedcontrolplane/dev", "--dry-run=server", "--type=merge", "-p", documented)
	}))(t)
	refused(dev.tryEdit("nestedcontrolplane", "backup: {schedule: daily}"))(t, "spec.backup.schedule")
	dev.edit(t, "backup: {schedule: '* * * * *'}")
	home.AwaitField(t, "nestedcontrolplane/dev", "{.status.backups[1].name}", name)
	dev.edit(t, "backup: {schedule: null}")
	contains(t, home.Nestling(t, "backup", "dev"), home.Namespace+"/dev/")
	lacks(t, home.Nestling(t, "backup", "dev", "--list"), name)
	_, err := bucket.StatObject(t.Context(), bucketName, "site/"+name, minio.StatObjectOptions{})
	equal(t, "the oldest backup", minio.ToErrorResponse(err).Code, "NoSuchKey")
}
