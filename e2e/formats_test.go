package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/tenant"
)

const (
	// Each folder here is what a release stored in a namespace named after the folder.
	formatsDir = "../test/testdata/formats"
	// frozenKubernetes is the version of the frozen clusters.
	frozenKubernetes = "v1.34.3"
	frozenAddon      = `{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}, data: {by: addon}}`
)

// frozen is one release's folder, and the host seen from that folder's namespace.
type frozen struct {
	release string
	home    *cluster
	bucket  *minio.Client
}

func (f frozen) path(file string) string { return filepath.Join(formatsDir, f.release, file) }

// testStoredFormats brings each release's clusters back as a backup tool would: with new UIDs, no owners, no
// status and no volume.
func testStoredFormats(t *testing.T, bucket *minio.Client) {
	check(t, loadKubernetes(frozenKubernetes))
	for reference, spec := range must(sandbox.DedicatedImages(t.Context(), store, frozenKubernetes))(t) {
		loadInto(t, box, reference, spec)
	}
	inNamespace := func(t *testing.T, release string) frozen {
		return frozen{release, host.createNamespace(t, "formats-"+release), bucket}
	}
	if release := os.Getenv("E2E_FREEZE"); release != "" {
		t.Run("freeze", func(t *testing.T) { freeze(t, inNamespace(t, release)) })
	}
	releases := must(os.ReadDir(formatsDir))(t)
	equal(t, "there are frozen formats", len(releases) > 0, true)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			f := inNamespace(t, release.Name())
			t.Cleanup(func() {
				_, _ = host.Try("delete", "--wait=false", "nestedpolicy/"+f.home.Namespace, "nestedshare/"+f.home.Namespace)
			})
			if f.release == "v1" {
				openFirstFormat(t, f)
			} else {
				openFormat(t, f)
			}
			f.home.Kubectl(t, "delete", "nestedpools,clusters", "--all", "--wait=false")
		})
	}
}

// The first format has only the cluster "dev", without its keys.
func openFirstFormat(t *testing.T, f frozen) {
	f.create(t, "secrets.yaml", "resources.yaml")
	dev := f.tenant("dev")
	dev.awaitPlane(t, "Available", "False/KeysLost")
	f.restore(t, dev)
	f.expectData(t, dev.ready(t))
}

func openFormat(t *testing.T, f frozen) {
	home, dev, lab := f.home, f.tenant("dev"), f.tenant("lab")
	f.create(t, "secrets.yaml", "resources.yaml", "share.yaml", "dedicated.yaml", "pool.yaml")
	member := f.resumePool(t)

	t.Log("the sleeping tenant still sleeps, until it is asked to wake")
	home.AwaitCondition(t, "nestedcluster/dev", "NamespacesReady", "False/Asleep/it is idle")
	equal(t, "its pods", home.Kubectl(t, append([]string{"get"}, dev.livePods()...)...), "")
	must(admitted(func() (string, error) { return home.TryNestling("wake", "dev", "--wait=false") }))(t)
	home.AwaitField(t, "nestedcontrolplane/dev", "{.status.mode}", "Running")
	dev.awaitPlane(t, "EtcdAvailable", "False/VolumeLost")
	f.restore(t, dev)
	dev = dev.ready(t)
	f.expectData(t, dev)

	t.Log("the share is served")
	home.AwaitCondition(t, "nestedshare/"+home.Namespace, "Ready", "True/")
	dev.expectShare(t)

	t.Log("the tenant with dedicated nodes comes back, with the keys in its backup")
	lab.awaitPlane(t, "Available", "False/KeysLost")
	f.restore(t, lab)
	lab.awaitPlane(t, "Available", "True/")
	home.AwaitCondition(t, "nestedcluster/lab", "NodesCanJoin", "True/")
	note := home.Nestling(t, "connect", "lab", "--", suite.Kubectl, "get", "configmap/frozen", "-o", "jsonpath={.data.note}")
	equal(t, "its data", note, "from "+f.release)

	t.Log("the pool keeps its member")
	home.AwaitCondition(t, "nestedpool/ci", "Ready", "True/")
	equal(t, "the pool's clusters", f.poolMembers(t), member)
}

func (f frozen) tenant(name string) *nested {
	return &nested{name: name, id: tenant.NewID(f.home.Namespace, name), home: f.home}
}

func (f frozen) create(t *testing.T, files ...string) {
	t.Helper()
	for _, file := range files {
		must(admitted(func() (string, error) { return f.home.Try("create", "-f", f.path(file)) }))(t)
	}
}

func (f frozen) restore(t *testing.T, n *nested) {
	t.Helper()
	for _, file := range []string{n.name + ".backup", n.name + ".backup.sha256"} {
		upload(t, f.bucket, f.release+"/"+file, must(os.ReadFile(f.path(file)))(t))
	}
	began := time.Now().Truncate(time.Second)
	f.home.Nestling(t, "restore", n.name, "--from", f.release+"/"+n.name+".backup")
	equal(t, "the CA is the frozen one", n.keyPair(t, "ca").Leaf.NotBefore.Before(began.Add(-pki.Backdating)), true)
}

func (f frozen) expectData(t *testing.T, dev *nested) {
	t.Helper()
	equal(t, "a Secret that was encrypted at rest", dev.secret(t, "frozen", "note"), "from "+f.release)
	for _, resource := range []string{"nestedaddon/frozen", "nestedcredential/frozen", "providerserviceaccount/dashboard"} {
		f.home.AwaitCondition(t, resource, "Ready", "True/")
	}
	f.home.AwaitField(t, "nestedcluster/dev", "{.status.policyName} {.status.quota.hard.pods}", f.home.Namespace+" 50")
	frozenName := must(os.ReadFile(f.path("host-namespace.txt")))(t)
	equal(t, "the host name", dev.onHost().Namespace, strings.TrimSpace(string(frozenName)))
	// Only the stored inventory knows that this is the addon's.
	dev.Kubectl(t, "get", "configmap", "dropped")
	f.home.setFile(t, "ConfigMap", "frozen", "addon.yaml", frozenAddon)
	dev.AwaitGone(t, "configmap/dropped")
}

func (f frozen) poolMembers(t *testing.T) string {
	t.Helper()
	return f.home.Kubectl(t, "get", "clusters", "-l", tenant.Domain+"/pool=ci", "-o", "jsonpath={.items[*].metadata.name}")
}

// resumePool returns the pool's one member. The pool was frozen paused, so that the member can first get its owner's new UID.
func (f frozen) resumePool(t *testing.T) string {
	t.Helper()
	member := f.poolMembers(t)
	owner := fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedPool, "+
		"name: ci, controller: true, uid: %s}]}", f.home.Get(t, "nestedpool/ci", "{.metadata.uid}"))
	must(admitted(func() (string, error) { return f.home.Try("patch", "cluster/"+member, "--type=merge", "-p", owner) }))(t)
	must(admitted(func() (string, error) { return f.home.Try("annotate", "nestedpool/ci", clusterv1.PausedAnnotation+"-") }))(t)
	return member
}

// shareWithTenants offers this namespace's clusters a ConfigMap, a Secret and a Service of its own, in their namespace "company".
func (c *cluster) shareWithTenants(t testing.TB) (objects []string) {
	t.Helper()
	c.Kubectl(t, "create", "configmap", "trust", "--from-literal=ca=first")
	c.Kubectl(t, "create", "secret", "generic", "login", "--from-literal=password=first")
	c.Kubectl(t, "create", "service", "clusterip", "orders", "--tcp=8080")
	must(admitted(func() (string, error) {
		return c.tryApply(fmt.Sprintf(`{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedShare, metadata: {name: %s},
			spec: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
			configMaps: [{namespace: %[1]s, name: trust, targetNamespace: company}],
			secrets: [{namespace: %[1]s, name: login, targetNamespace: company}],
			services: [{namespace: %[1]s, name: orders, targetNamespace: company}]}}`, c.Namespace))
	}))(t)
	return []string{"configmap/trust", "secret/login", "service/orders", "nestedshare/" + c.Namespace}
}

// expectShare changes what shareWithTenants has offered, since the tenant's old mirrors alone would prove nothing.
func (n *nested) expectShare(t testing.TB) {
	t.Helper()
	value, company := unique("next"), n.in("company")
	n.home.Patch(t, "configmap/trust", "data: {ca: "+value+"}")
	n.home.Patch(t, "secret/login", "stringData: {password: "+value+"}")
	company.AwaitField(t, "configmap/trust", "{.data.ca}", value)
	company.AwaitField(t, "secret/login", "{.data}", n.home.Get(t, "secret/login", "{.data}"))
	address := n.home.Get(t, "service/orders", "{.spec.clusterIP}")
	company.AwaitField(t, "service/orders", "{.spec.externalName}", tenant.AddressName(address)+"."+n.domain)
}
