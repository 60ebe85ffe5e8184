package integration

import (
	"fmt"
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/tenant"
)

const (
	storeCRD    = "customresourcedefinition/stores.keeper.test"
	storeFields = "spec.size, 'spec.users[].name', 'spec.mounts[].path'"
	// withdrawable are in an object, in a list with keys and in one without.
	withdrawable = ", spec.class, 'spec.users[].role', 'spec.mounts[].readOnly'"
)

func (c cluster) putStoreKind(storage string, versions ...string) {
	c.t.Helper()
	var all string
	for _, name := range versions {
		all += fmt.Sprintf(`{name: %s, served: true, storage: %t, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object,
			properties: {status: {type: object, x-kubernetes-preserve-unknown-fields: true}, spec: {type: object, properties: {
			size: {type: integer, description: The unit is that of %[1]s.}, class: {type: string}, login: {type: string},
			users: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name],
			properties: {name: {type: string}, role: {type: string}}}},
			mounts: {type: array, items: {type: object, properties: {path: {type: string}, readOnly: {type: boolean}}}}}}}}}},`,
			name, name == storage)
	}
	c.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: stores.keeper.test},
		spec: {group: keeper.test, scope: Namespaced, names: {kind: Store, plural: stores}, versions: [%s]}}`, all)
	c.awaitCondition(storeCRD, "Established", "True/")
}

func (c cluster) offerStores(more, moreFields string) string {
	c.t.Helper()
	c.apply("%s", c.shareFor(fmt.Sprintf(
		"resources: [{name: stores.keeper.test, %s fields: [%s], secrets: [{field: spec.login, direction: ToTenant}]}]",
		more, storeFields+moreFields)))
	return "nestedshare/" + c.namespace
}

func storeNamed(name, spec string) string {
	return fmt.Sprintf("{apiVersion: keeper.test/v1, kind: Store, metadata: {name: %s}, spec: {%s}}", name, spec)
}

// putStore waits until the agent has recorded the copy.
func (n nested) putStore(name, spec string) {
	n.t.Helper()
	n.Eventually(func() error { return n.submit(storeNamed(name, spec)) }).Should(gomega.Succeed())
	n.awaitOutputContaining(tenant.Domain+"/copied", "get", "store/"+name, "-o", "jsonpath={.metadata.annotations}")
}

func (c cluster) awaitStore(name, path, want string) {
	c.t.Helper()
	c.awaitOutput(want, "get", "store/"+name, "-o", "jsonpath="+path)
}

func (c cluster) patchStore(name, patch string, flags ...string) error {
	return c.try(append([]string{"patch", "store/" + name, "--type=merge", "-p", patch}, flags...)...)
}

func (c cluster) storeIdentity(name string) string {
	c.t.Helper()
	return c.kubectl("get", "store/"+name, "-o", "jsonpath={.metadata.uid}{.metadata.deletionTimestamp}")
}

func TestWhatATenantKeepsWithAnOperatorGoesOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	dev.home.putVaultKind()
	dev.home.putStoreKind("v1", "v1")
	dev.home.offerStores("", withdrawable)
	dev.putStore("first", "size: 1")
	dev.inTurn([]part{
		{"a lost copy is reported", testLostCopy},
		{"a copy without a source is reported", testLeftOverCopy},
		{"an annotation that keeps data is not dropped", testKeepingAnnotation},
		{"as on the host", testAgainstTheHostsOwnObject},
		{"a withdrawn field keeps its value", testWithdrawnField},
		{"a pause and a stopped agent", testPublishedWhilePaused},
		{"another version", testNewVersion},
		{"a Secret that cannot be shared", testUnsharedSecret},
		{"a backend in another namespace", testReferenceGrant},
		{"a baseline's namespace takes no claim along", testABaselinesNamespaceTakesNoClaimAlong},
		{"DNS waits for the API's Service", testDNSWaitsForTheAPIService},
		{"a kept object outlasts its cluster", testAKeptObjectOutlastsItsCluster},
	})
}

func testLostCopy(dev nested) {
	operator := dev.onHost()
	dev.putStore("lost", "size: 1, login: lost-login")
	login := operator.kubectl("get", "store/lost", "-o", "jsonpath={.spec.login}")
	operator.kubectl("create", "secret", "generic", login, "--from-literal=password=first")
	dev.Expect(operator.patchStore("lost", `{"status": {"phase": "Ready"}}`, "--subresource=status")).To(gomega.Succeed())
	dev.awaitStore("lost", "{.status.phase}", "Ready")
	dev.awaitExists("secret/lost-login")
	saved := operator.kubectl("get", "store/lost", "-o", "json")

	operator.kubectl("delete", "store/lost")
	dev.awaitEvent("store/lost", "Lost")
	operator.patch("secret/"+login, "{stringData: {password: of-an-empty-one}}")
	dev.kubectl("delete", "events", "--field-selector=involvedObject.name=lost")
	dev.awaitEvent("store/lost", "Lost")
	dev.awaitStore("lost", "{.status.phase}{.status.conditions[*].status}/{.status.conditions[*].reason}", "False/Lost")
	dev.Expect(operator.try("get", "store/lost")).To(failWith("NotFound"))
	dev.Expect(dev.secret("lost-login", "password")).To(gomega.Equal("first"))

	operator.output(saved, host.Kubectl, "create", "-f", "-")
	dev.Expect(operator.patchStore("lost", `{"status": {"phase": "Restored"}}`, "--subresource=status")).To(gomega.Succeed())
	dev.awaitStore("lost", "{.status}", `{"phase":"Restored"}`)
	dev.kubectl("delete", "store/lost")
	operator.awaitGone("secret/" + login)

	dev.t.Log("in format v2, only its status shows that a source has had a copy")
	// The refusal keeps the agent from making a copy before the source has a status.
	dev.Expect(dev.submit(storeNamed("old, annotations: {keeper.test/deletion-policy: retain}", "size: 1"))).To(gomega.Succeed())
	dev.awaitEvent("store/old", "Refused")
	dev.Expect(dev.patchStore("old", `{"status": {"phase": "Ready"}}`, "--subresource=status")).To(gomega.Succeed())
	dev.kubectl("annotate", "store/old", "keeper.test/deletion-policy-")
	dev.awaitStore("old", "{.status.phase}{.status.conditions[*].status}/{.status.conditions[*].reason}", "False/Lost")
	dev.kubectl("delete", "events", "--field-selector=involvedObject.name=old")
	dev.awaitEvent("store/old", "Lost")
	dev.Expect(operator.try("get", "store/old")).To(failWith("NotFound"))
	dev.Expect(dev.kubectl("get", "store/old", "-o", "jsonpath={.metadata.annotations}")).NotTo(hold(tenant.Domain + "/copied"))
	dev.kubectl("delete", "store/old")
}

func testLeftOverCopy(dev nested) {
	dev.putStore("left", "size: 1")
	copied := dev.onHost().storeIdentity("left")
	// A finalizer of the team's keeps the agent from passing the deletion on, until someone removes them all.
	dev.Expect(dev.patchStore("left", `{"metadata": {"finalizers": ["team.test/keep", "`+tenant.Domain+`/host"]}}`)).To(gomega.Succeed())
	dev.kubectl("delete", "store/left", "--wait=false")
	dev.Expect(dev.patchStore("left", `{"metadata": {"finalizers": null}}`)).To(gomega.Succeed())
	dev.awaitEvent("store/left", "LeftOver")
	dev.putStore("left", "size: 2")
	dev.Expect(dev.onHost().storeIdentity("left")).To(gomega.Equal(copied))
	dev.kubectl("delete", "store/left")
}

func testKeepingAnnotation(dev nested) {
	dev.putStore("kept", "size: 1")
	copied := dev.onHost().storeIdentity("kept")
	dev.kubectl("annotate", "store/kept", "keeper.test/deletion-policy=retain")
	dev.awaitEvent("store/kept", "Refused: metadata.annotations[keeper.test/deletion-policy]")
	dev.kubectl("delete", "events", "--field-selector=involvedObject.name=kept")
	dev.kubectl("delete", "store/kept", "--wait=false")
	dev.awaitEvent("store/kept", "Refused: metadata.annotations[keeper.test/deletion-policy]")
	dev.awaitStore("kept", "{.status.conditions[*].reason}", "Refused") // A namespace that is being deleted takes no Event.
	dev.Expect(dev.onHost().storeIdentity("kept")).To(gomega.Equal(copied))
	dev.kubectl("annotate", "store/kept", "keeper.test/deletion-policy-")
	dev.awaitOutput("", "get", "store/kept", "--ignore-not-found")
}

func testWithdrawnField(dev nested) {
	const (
		spec  = "size: %d, class: fast, users: [{name: anna, role: reader}], mounts: [{path: /a, readOnly: true}]"
		shown = "{.spec.size} {.spec.class} {.spec.users[*].name} {.spec.users[*].role} {.spec.mounts[*].path} {.spec.mounts[*].readOnly}"
	)
	operator := dev.onHost()
	dev.putStore("fields", fmt.Sprintf(spec, 1))
	dev.home.offerStores("", "")
	dev.Eventually(func() error { return dev.submit(storeNamed("new", "class: slow"), "--dry-run=server") }).
		Should(failWith("spec.class", "no longer publishes"))
	dev.Expect(dev.patchStore("fields", `{"spec": {"class": "slow"}}`)).To(failWith("spec.class", "no longer publishes"))

	dev.Expect(dev.submit(storeNamed("fields", fmt.Sprintf(spec, 2)))).To(gomega.Succeed(), "the manifest that the team has")
	operator.awaitStore("fields", shown, "2 fast anna reader /a true")
	dev.Expect(dev.submit(storeNamed("fields", "size: 3, users: [{name: bob}, {name: anna}], mounts: [{path: /b}, {path: /a}]"))).
		To(gomega.Succeed())
	operator.awaitStore("fields", shown, "3 fast bob anna reader /b /a true")

	asAgent := []string{"--dry-run=server", "--as=system:serviceaccount:" + dev.home.namespace + ":dev-vn-agent"}
	current := operator.kubectl("get", "store/fields", "-o", "json")
	replace := func(spec string) error {
		changed := operator.output(current, host.Kubectl,
			"patch", "--local", "-f", "-", "--type=merge", "-p", `{"spec": `+spec+`}`, "-o", "json")
		_, err := operator.run(changed, host.Kubectl, append([]string{"replace", "-f", "-"}, asAgent...)...)
		return err
	}
	dev.Expect(replace(`{"size": 4}`)).To(gomega.Succeed())
	dev.Expect(replace(`{"users": [{"name": "bob", "role": "reader"}]}`)).To(failWith("spec.users[] has a field that is not published"))
	dev.Expect(replace(`{"mounts": [{"path": "/b", "readOnly": true}]}`)).To(failWith("spec.mounts[] has a field that is not published"))
	dev.kubectl("delete", "store/fields")
}

func testPublishedWhilePaused(dev nested) {
	home, operator := dev.home, dev.onHost()
	home.offerStores("", ", spec.class")
	dev.Eventually(func() error { return dev.submit(storeNamed("new", "users: [{name: a, role: b}]"), "--dry-run=server") }).
		Should(failWith("role"))
	dev.putStore("paused", "size: 1, class: fast")
	dev.putStore("orphaned", "size: 1")
	operator.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: orphan, ownerReferences: [%s]}}",
		"{apiVersion: keeper.test/v1, kind: Store, name: orphaned, uid: "+operator.storeIdentity("orphaned")+"}")
	home.patch(capiCluster, "{spec: {paused: true}}")
	defer home.patch(capiCluster, "{spec: {paused: false}}")
	home.awaitCondition(infra, "Paused", "True/")

	home.offerStores("", ", 'spec.users[].role'")
	dev.Eventually(func() error { return dev.patchStore("paused", `{"spec": {"class": "slow"}}`, "--dry-run=server") }).
		Should(failWith("no longer publishes"))
	dev.Expect(dev.patchStore("paused", `{"spec": {"users": [{"name": "a", "role": "b"}]}}`)).To(failWith("role"))
	dev.Expect(dev.patchStore("paused", `{"spec": {"size": 2}}`)).To(gomega.Succeed())
	operator.awaitStore("paused", "{.spec.size} {.spec.class}", "2 fast")
	dev.kubectl("delete", "store/paused")
	dev.Expect(operator.try("get", "store/paused")).To(failWith("NotFound"))

	agent := dev.agentPod()
	home.patch("deployment/dev-vn-agent", "{spec: {replicas: 0}}")
	home.awaitGone(agent)
	dev.kubectl("delete", "store/orphaned", "--cascade=orphan", "--wait=false")
	asTheCollector := `{"metadata": {"finalizers": ["` + tenant.Domain + `/host"]}}`
	dev.Expect(dev.patchStore("orphaned", asTheCollector)).To(failWith("until Nestling's agent has seen it"))
	home.patch("deployment/dev-vn-agent", "{spec: {replicas: 1}}")
	dev.awaitOutput("", "get", "store/orphaned", "--ignore-not-found")
	dev.Expect(operator.get("configmap/orphan", "{.metadata.name}{.metadata.ownerReferences}")).To(gomega.Equal("orphan"))
}

func testNewVersion(dev nested) {
	const served = "{.spec.versions[?(@.served==true)].name}"
	home, operator := dev.home, dev.onHost()
	copied := operator.storeIdentity("first")
	home.putStoreKind("v2", "v1", "v2")
	share := home.offerStores("", withdrawable)

	home.delete(share)
	dev.awaitEvent("store/first", "Withdrawn")
	home.awaitCondition(infra, "SharesAvailable", "of stores.keeper.test, which is no longer offered")
	home.offerStores("", withdrawable)
	dev.Eventually(func() error { return dev.submit(storeNamed("first", "size: 2"), "--warnings-as-errors") }).Should(gomega.Succeed())
	operator.awaitStore("first", "{.spec.size}", "2")
	dev.Expect(dev.get(storeCRD, served)).To(gomega.Equal("v1"))

	dev.t.Log("a cluster that is made from a backup or from retained data has no record of its versions on the host")
	const config = "configmap/dev-vn-agent"
	home.delete(config)
	home.awaitContaining(ledger, "{.data}", "stores.keeper.test/v1")
	dev.Expect(dev.patchStore("first", `{"spec": {"size": 4}}`, "--warnings-as-errors")).To(gomega.Succeed())
	operator.awaitStore("first", "{.metadata.uid} {.spec.size}", copied+" 4")
	dev.Expect(dev.get(storeCRD, served)).To(gomega.Equal("v1"))

	home.offerStores("version: v2,", withdrawable)
	dev.awaitEvent("store/first", "the host now offers this kind as v2")
	dev.Expect(dev.get(storeCRD, served)).To(gomega.Equal("v1"))
	dev.awaitStore("first", "{.metadata.finalizers}", "")
	dev.kubectl("delete", "stores", "--all")
	dev.await(storeCRD, served, "v2")
	dev.Eventually(func() error {
		return dev.submit("{apiVersion: keeper.test/v2, kind: Store, metadata: {name: first}, spec: {size: 3}}")
	}).Should(gomega.Succeed())
	operator.awaitStore("first", "{.metadata.uid} {.spec.size}", copied+" 3")
}

func testUnsharedSecret(dev nested) {
	home, carriers := dev.home, dev.home.in(dev.id.HostNamespace(tenant.CarrierNamespace))
	const secret = "secrets: [{namespace: %s, name: shared-login, targetNamespace: default}]"
	home.kubectl("create", "secret", "generic", "shared-login")
	dev.Expect(home.submit(fmt.Sprintf(`{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedShare, metadata: {name: all},
		spec: {namespaceSelector: {matchLabels: {}}, `+secret+"}}", home.namespace), "--dry-run=server")).
		To(failWith("spec.namespaceSelector", "every cluster"))

	carriers.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: no-secrets}, spec: {hard: {secrets: 0}}}")
	carriers.await("resourcequota/no-secrets", "{.status.hard.secrets}", "0")
	home.offer(secret, home.namespace)
	home.awaitCondition(infra, "SharesAvailable", "exceeded quota: no-secrets")
	carriers.delete("resourcequota/no-secrets")
	dev.awaitExists("secret/shared-login")

	dev.patch("secret/shared-login", "{immutable: true}")
	home.patch("secret/shared-login", "{data: {password: bmV3}}")
	dev.await("secret/shared-login", "{.data.password}", "bmV3")
	dev.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: no-secrets}, spec: {hard: {secrets: 0}}}")
	dev.await("resourcequota/no-secrets", "{.status.hard.secrets}", "0")
	dev.delete("secret/shared-login")
	dev.awaitEvent("secret/shared-login", "Refused: the host offers this Secret")
	dev.delete("resourcequota/no-secrets")
}
