package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

// awaitKept waits until the agent's notes in the host namespace name just these objects.
func (n nested) awaitKept(names ...string) {
	n.t.Helper()
	n.onHost().awaitOutput(strings.Join(names, " "), "get", "configmaps", "--selector", tenant.ReclaimAnnotation+"=Retain",
		"--sort-by=.metadata.ownerReferences[0].name", "-o", "jsonpath={.items[*].metadata.ownerReferences[*].name}")
}

// putVaultKind comes early, since the host's quota controller takes up to a minute to count a new kind.
func (c cluster) putVaultKind() {
	c.t.Helper()
	c.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: vaults.kept.test},
		spec: {group: kept.test, scope: Namespaced, names: {kind: Vault, plural: vaults}, versions: [{name: v1, served: true, storage: true,
		subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
		status: {type: object, x-kubernetes-preserve-unknown-fields: true},
		spec: {type: object, properties: {size: {type: integer}}}}}}}]}}`)
	c.awaitCondition("customresourcedefinition/vaults.kept.test", "Established", "True/")
}

// It deletes the cluster.
func testAKeptObjectOutlastsItsCluster(dev nested) {
	home := dev.home
	home.offer("resources: [{name: vaults.kept.test, fields: [spec.size]}]")
	kept, freed := dev.newNamespace("kept"), dev.newNamespace("freed")
	for _, in := range []nested{kept, freed} {
		in.Eventually(func() error {
			return in.submit("{apiVersion: kept.test/v1, kind: Vault, metadata: {name: data}, spec: {size: 1}}")
		}).Should(gomega.Succeed())
		in.awaitOutputContaining(tenant.Domain+"/copied", "get", "vault/data", "-o", "jsonpath={.metadata.annotations}")
		in.kubectl("annotate", "vault/data", "kept.test/deletion-policy=retain")
		in.awaitKept("data")
	}
	freed.kubectl("annotate", "vault/data", "kept.test/deletion-policy-")
	freed.awaitKept()
	identity := func() string {
		return kept.onHost().kubectl("get", "vault/data", "-o", "jsonpath={.metadata.uid}{.metadata.deletionTimestamp}")
	}
	before := identity()
	const operatorsPod = `{apiVersion: v1, kind: Pod, metadata: {name: vault}, spec: {containers: [{name: c, image: app.test/app,
		resources: {limits: {cpu: 10m, memory: 16Mi, ephemeral-storage: 1Mi}}}]}}`
	kept.onHost().apply(operatorsPod)

	home.delete(capiCluster, foreground)
	home.awaitGone(capiCluster, etcdClaim, "namespace/"+freed.onHost().namespace)
	dev.Expect(identity()).To(gomega.Equal(before))
	left := "namespace/" + kept.onHost().namespace
	dev.Expect(home.get(left, "{.status.phase} {.metadata.annotations}")).To(hold("Active", owned.RetainedAnnotation))
	kept.onHost().awaitGone("pod/vault")
	dev.Expect(kept.onHost().submit(operatorsPod)).To(gomega.MatchError(gomega.ContainSubstring("exceeded quota")))
	home.delete(left)
}

func testDNSWaitsForTheAPIService(dev nested) {
	const quota = "resourcequota/no-services"
	dev.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: no-services}, spec: {hard: {services: 0}}}")
	dev.await(quota, "{.status.hard.services}", "0")
	dev.delete("service/kubernetes")
	// The addon comes back, and DNS is looked at as after a start.
	dev.home.delete("nestedaddon/dev-coredns")
	dev.home.awaitCondition(infra, "DNSAvailable", "False/WaitingForAPIService")
	dev.home.awaitCondition(infra, "Ready", "False/")
	dev.delete(quota)
	dev.open()
}

func TestRetainKeepsAnOperatorsClaimButNoKeysOfAnEphemeralEtcd(t *testing.T) {
	t.Parallel()
	dev := newHollowTenant(t, "deletionPolicy: Retain", "etcd: {storage: {type: Ephemeral}}")
	home, operator := dev.home, dev.onHost()
	const orphaned = "persistentvolumeclaim/orphaned"
	operator.bindClaim("orphaned", "")
	operator.delete(dataClaim)
	operator.awaitGone(dataClaim)
	before := operator.identity(orphaned)
	home.delete(capiCluster)
	home.awaitGone(capiCluster)
	home.Expect(operator.identity(orphaned)).To(gomega.Equal(before))
	home.Expect(home.get("namespace/"+operator.namespace, "{.status.phase}")).To(gomega.Equal("Active"))
	home.Expect(slices.ContainsFunc(keysAndState, home.exists)).To(gomega.BeFalse(), "keys that nothing protects, and that open nothing")
}

func TestAnAddonThatIsDeletedWithOrphanLeavesItsObjects(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	home, name := dev.home, unique("orphan")
	installed := home.installAddon(name, configMap(dev.namespace, "settings", "v"))
	before := dev.identity("configmap/settings")
	// The pause lets the garbage collector finish first.
	home.patch(installed, "{metadata: {annotations: {cluster.x-k8s.io/paused: now}}}")
	home.awaitCondition(installed, "Paused", "True/")
	home.kubectl("delete", installed, "--cascade=orphan", "--wait=false")
	home.await(installed, "{.metadata.finalizers[*]}", tenant.Domain+"/cleanup")
	home.patch(installed, "{metadata: {annotations: {cluster.x-k8s.io/paused: null}}}")
	home.awaitGone(installed)
	dev.Expect(dev.identity("configmap/settings")).To(gomega.Equal(before))
	dev.Expect(dev.in("kube-system").exists("configmap/nestling-addon-" + name)).To(gomega.BeFalse())
}

func TestTheHostHoldsAnAddonsOrphanFinalizerUntilItIsRecorded(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	held := home.installManifest("held", configMap("default", "settings", "v"), "")
	home.awaitContaining(held, "{.metadata.finalizers}", tenant.Domain+"/cleanup")
	home.patch(held, "{metadata: {annotations: {cluster.x-k8s.io/paused: now}}}")
	home.awaitCondition(held, "Paused", "True/")
	home.kubectl("delete", held, "--cascade=orphan", "--wait=false")
	home.await(held, "{.metadata.finalizers[*]}", tenant.Domain+"/cleanup")
	home.Expect(home.try("annotate", held, tenant.Domain+"/propagation-")).To(failWith("--cascade=orphan"))
	home.patch(held, "{metadata: {finalizers: null}}")
	home.awaitGone(held)
}

func TestADeselectedChartKeepsThePasswordOfItsData(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	home, name, empty := dev.home, unique("shop"), dev.newNamespace(unique("test"))
	// A StatefulSet's claim is in no chart either.
	dev.bindClaim("data", "")
	const password = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: password, namespace: %s}\nstringData: {key: a%s}\n"
	chart := fmt.Sprintf(password+password, dev.namespace, "{{ randAlpha 8 }}", empty.namespace, "")
	home.patch(capiCluster, "{metadata: {labels: {%s: wanted}}}", name)
	home.apply("%s", addon(name, "clusterSelector: {matchLabels: {"+name+": wanted}}, "+addonForms["a chart"](home, chart)))
	home.awaitInstalled(name)
	before := dev.identity("secret/password")
	home.patch(capiCluster, "{metadata: {labels: {%s: null}}}", name)
	home.await("nestedaddon/"+name, "{.status.clusters}", "")
	dev.Expect(dev.identity("secret/password")).To(gomega.Equal(before))
	dev.Expect(empty.exists("secret/password")).To(gomega.BeFalse())
	home.delete("nestedaddon/" + name)
}

func testABaselinesNamespaceTakesNoClaimAlong(dev nested) {
	for form, install := range addonForms {
		admin, name := newHome(dev.t, ""), unique("fleet")
		in := dev.newNamespace(name)
		admin.apply(`{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedPolicy, metadata: {name: %s}, spec: {
			namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}, enforce: {addons: [{name: %s, namespace: %[1]s}]}}}`,
			admin.namespace, dev.home.namespace, name)
		objects := claimDocument(name, "data") + configMap(name, "settings", "v")
		admin.apply("%s", addon(name, "baseline: {maxConcurrent: 1}, "+install(admin, objects)))
		admin.awaitInstalled(name)
		before := in.identity(dataClaim)
		admin.delete("namespace/" + admin.namespace)
		admin.awaitGone("nestedaddon/" + name)
		in.Expect(in.exists("configmap/settings")).To(gomega.Equal(form == "a chart"), "only a release stays installed")
		in.Expect(in.identity(dataClaim)).To(gomega.Equal(before))
	}
}
