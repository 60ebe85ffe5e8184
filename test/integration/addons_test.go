package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onsi/gomega"
)

// setFile makes a ConfigMap or a shareable Secret hold one file.
func (c cluster) setFile(kind, name, key, content string) {
	c.t.Helper()
	data := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
	c.apply(`{apiVersion: v1, kind: %s, metadata: {name: %s, labels: {addons.cluster.x-k8s.io/shareable: "true"}}, %s: {%s: %q}}`,
		kind, name, data, key, strings.ReplaceAll(content, "\t", ""))
}

func (c cluster) setSource(name, content string) {
	c.t.Helper()
	c.setFile("ConfigMap", name, "all.yaml", content)
}

func addon(name, spec string) string {
	return fmt.Sprintf("{apiVersion: addons.cluster.x-k8s.io/v1beta1, kind: NestedAddon, metadata: {name: %s}, spec: {%s}}", name, spec)
}

// installManifest asks for an addon whose source is a ConfigMap of the same name.
func (c cluster) installManifest(name, content, moreSpec string) string {
	c.t.Helper()
	c.setSource(name, content)
	c.apply("%s", addon(name, "clusterRef: {name: dev}, manifests: [{configMapRef: {name: "+name+"}}], "+moreSpec))
	return "nestedaddon/" + name
}

func (c cluster) installAddon(name, content string) string {
	c.t.Helper()
	installed := c.installManifest(name, content, "")
	c.awaitCondition(installed, "Ready", "True/")
	return installed
}

func configMap(namespace, name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s}\ndata: {k: %s}\n", name, namespace, value)
}

func TestAnAddonRemovesWhatItMadeAndNothingElse(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	home := dev.home

	t.Log("an empty source prunes nothing")
	shop := home.installAddon("shop", configMap("default", "first", "addon")+configMap("default", "second", "addon"))
	first := dev.identity("configmap/first")
	home.setSource("shop", "# nothing\n")
	home.awaitCondition(shop, "Ready", "False/EmptySource/cluster dev: ConfigMap shop, key all.yaml holds no object")
	dev.Expect(dev.exists("configmap/second")).To(gomega.BeTrue())
	home.setSource("shop", configMap("default", "first", "addon"))
	dev.awaitGone("configmap/second")
	home.awaitEvent(shop, "Pruned: Deleted ConfigMap default/second in the cluster dev")
	dev.Expect(dev.identity("configmap/first")).To(gomega.Equal(first))

	t.Log("what was there before stays")
	dev.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: earlier}, data: {k: hand}}")
	earlier := dev.identity("configmap/earlier")
	taker := home.installAddon("taker", configMap("default", "earlier", "addon")+configMap("default", "own", "addon"))
	dev.Expect(dev.get("configmap/earlier", "{.data.k}")).To(gomega.Equal("addon"))
	home.delete(taker)
	home.awaitGone(taker)
	dev.Expect(dev.exists("configmap/own")).To(gomega.BeFalse())
	dev.Expect(dev.identity("configmap/earlier")).To(gomega.Equal(earlier))

	t.Log("what is deleted during a sleep goes at the waking")
	const credential, binding = "nestedcredential/ci", "clusterrolebinding/nestling-credential-ci"
	home.apply("{apiVersion: addons.cluster.x-k8s.io/v1beta1, kind: NestedCredential, metadata: {name: ci}, " +
		"spec: {clusterRef: {name: dev}, clusterRoleName: view}}")
	home.awaitCondition(credential, "Ready", "True/")
	home.patch(controlPlane, "{spec: {replicas: 0}}")
	home.awaitCondition(infra, "NamespacesReady", "False/Asleep")
	home.awaitGone("pod/dev-etcd-0")
	home.awaitEvent(controlPlane, "Sleeping: ")
	home.Expect(home.get(controlPlane, "{.status.mode}")).To(gomega.Equal("Asleep"))
	// Its token has expired.
	home.patch(credential, `{metadata: {annotations: {nestling.cluster.x-k8s.io/valid-until: "2020-01-01T00:00:00Z"}}}`)
	for _, object := range []string{shop, credential} {
		home.delete(object)
		home.awaitCondition(object, "Ready", "False/WaitingForCluster")
	}
	home.patch(controlPlane, "{spec: {replicas: 1}}")
	home.awaitGone(shop, credential)
	dev.Expect(dev.exists("configmap/first")).To(gomega.BeFalse())
	dev.Expect(dev.exists(binding)).To(gomega.BeFalse())
}

func TestAnAddonIsAppliedRepairedPrunedAndRemoved(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t)
	home, inside, greeter := dev.home, dev.in("greeter"), "nestedaddon/greeter"
	home.apply("%s", example(t, "nestedaddon.md", 0))
	home.awaitCondition(greeter, "Ready", "True/")
	summary := home.get(greeter, `{.metadata.labels.cluster\.x-k8s\.io/cluster-name} {.metadata.generation} {.status.clusters[0].state}`)
	dev.Expect(summary).To(gomega.Equal("dev 1 Ready"), "label, generation and state")
	dev.Expect(dev.in("kube-system").get("configmap/nestling-addon-greeter", "{.data}")).To(hold("greeting"))

	inside.patch("configmap/greeting", `{"data": {"text": "drifted"}}`)
	greeting := func() string { return inside.get("configmap/greeting", "{.data.text}") }
	dev.Eventually(greeting).Should(gomega.Equal("hello"))

	const namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: greeter}}\n"
	const (
		badName  = "---\n{apiVersion: v1, kind: Service, metadata: {name: Bad_Name, namespace: greeter}}"
		typo     = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: typo, namespace: greeter}, dta: {a: b}}"
		portless = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: unborn}}\n" +
			"---\n{apiVersion: v1, kind: Service, metadata: {name: portless, namespace: unborn}}"
		unknownKind = "---\n{apiVersion: none.test/v1, kind: Thing, metadata: {name: x}}"
	)
	for broken, want := range map[string]string{
		"---\nkind: [": "InvalidSource/ConfigMap greeter, key greeter.yaml, document 3: not valid YAML",
		badName:        "ConfigMap greeter, key greeter.yaml, document 3: the cluster refuses Service greeter/Bad_Name",
		typo:           ".dta: field not declared",
		portless:       "the cluster refuses Service unborn/portless",
		unknownKind:    "UnknownKind",
	} {
		home.setFile("ConfigMap", "greeter", "greeter.yaml", namespace+configMap("greeter", "next", "v")+broken)
		home.awaitCondition(greeter, "Ready", want)
		present := inside.kubectl("get", "configmap", "greeting", "next", "--ignore-not-found", "-o", "name")
		dev.Expect(present).To(gomega.Equal("configmap/greeting"), "the objects after a broken update")
	}

	dev.Expect(dev.try("get", "namespace", "unborn")).To(failWith("NotFound"))

	home.setFile("ConfigMap", "greeter", "greeter.yaml", "\ufeff"+strings.ReplaceAll(`
		apiVersion: greeter.test/v1
		kind: Wave
		metadata: {name: first, namespace: greeter}
		---
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: waves.greeter.test}
		spec:
		  group: greeter.test
		  scope: Namespaced
		  names: {plural: waves, kind: Wave}
		  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
		`+namespace, "\n", "\r\n"))
	inside.awaitOutput("wave.greeter.test/first", "get", "waves.greeter.test", "-o", "name")
	inside.awaitGone("configmap/greeting")

	home.kubectl("delete", "configmap/greeter", greeter)
	dev.awaitGone("namespace/greeter", "customresourcedefinition/waves.greeter.test")
	dev.in("kube-system").awaitGone("configmap/nestling-addon-greeter")
}

func TestAddonsWaitForHealthyDependenciesAndReportCycles(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	home, base, top := dev.home, unique("base"), unique("top")
	home.installManifest(top, configMap(dev.namespace, "top", "v"), "dependsOn: [{name: "+base+"}]")
	home.installManifest(base, `
		apiVersion: apps/v1
		kind: Deployment
		metadata: {name: base, namespace: `+dev.namespace+`}
		spec:
		  selector: {matchLabels: {app: base}}
		  template:
		    metadata: {labels: {app: base}}
		    spec:
		      containers: [{name: c, image: app.test/app, envFrom: [{configMapRef: {name: go-ahead}}]}]`, "")
	home.awaitCondition("nestedaddon/"+base, "Ready", "False/Progressing/cluster dev: Deployment "+dev.namespace+"/base is not ready")
	home.awaitCondition("nestedaddon/"+top, "Ready", `False/WaitingForDependency/cluster dev: waiting for the addon "`+base+`" to be ready`)
	dev.Expect(dev.try("get", "configmap", "top")).To(failWith("NotFound"))
	dev.kubectl("create", "configmap", "go-ahead")
	dev.awaitExists("configmap/top")

	home.patch("nestedaddon/"+base, "{spec: {dependsOn: [{name: %s}]}}", top)
	home.awaitCondition("nestedaddon/"+top, "Ready", "DependencyCycle/spec.dependsOn forms a cycle: "+top+" → "+base+" → "+top)
	home.kubectl("delete", "nestedaddon", base, top)
	dev.awaitGone("deployment/base", "configmap/top")
}

func TestTwoAddonsThatClaimOneObjectDoNotFight(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	home := dev.home
	first := home.installManifest(unique("first"), configMap(dev.namespace, "shared", "first"), "")
	home.awaitCondition(first, "Ready", "True/")
	const retained = "deletionPolicy: Retain, prune: Disabled"
	second := home.installManifest(unique("second"), configMap(dev.namespace, "shared", "second"), retained)
	home.awaitCondition(second, "Ready", "False/Conflict/cluster dev: ConfigMap "+dev.namespace+"/shared belongs to the addon")
	home.awaitCondition(first, "Exclusive", "False/Conflict")
	dev.Expect(dev.get("configmap/shared", "{.data.k}")).To(gomega.Equal("first"), "the object")

	uid := dev.get("configmap/shared", "{.metadata.uid}")
	home.kubectl("delete", first)
	dev.await("configmap/shared", "{.data.k} {.metadata.uid}", "second "+uid) // Handed over, and not deleted.
	home.setSource(strings.TrimPrefix(second, "nestedaddon/"), configMap(dev.namespace, "other", "v"))
	dev.awaitExists("configmap/other")
	home.kubectl("delete", second)
	dev.kubectl("get", "configmap", "shared", "other") // Neither pruned nor deleted.
}

func TestOnlyShareableSecretsAreReadAndNoValueShows(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t)
	home, inside, key := dev.home, dev.in("cloud-system"), "nestedaddon/cloud-key"
	home.apply("%s", example(t, "nestedaddon.md", 1))
	home.awaitCondition(key, "Ready", "True/")
	dev.Expect(inside.secret("cloud-key", "key")).To(gomega.Equal("first-key"), "the copy")
	home.patch("secret/cloud-key", `{"stringData": {"key": "second-key"}}`)
	inside.await("secret/cloud-key", "{.data.key}", "c2Vjb25kLWtleQ==")

	home.apply("%s", addon("thief", "clusterRef: {name: dev}, secrets: [{secretRef: {name: dev-ca}, targetNamespace: cloud-system}]"))
	home.awaitCondition("nestedaddon/thief", "Ready",
		`False/MissingSource/waiting for a Secret "dev-ca" with the label addons.cluster.x-k8s.io/shareable=true`)
	dev.Expect(inside.try("get", "secret", "dev-ca")).To(failWith("NotFound"))

	home.setFile("Secret", "leaky", "all.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: x, labels: {key: 'hunter2 !'}}}")
	home.apply("%s", addon("leaky", "clusterRef: {name: dev}, manifests: [{secretRef: {name: leaky}}]"))
	home.awaitCondition("nestedaddon/leaky", "Ready",
		"Secret leaky, key all.yaml, document 1: the cluster refuses ServiceAccount default/x: Invalid metadata.labels")
	shown := home.kubectl("get", "nestedaddons,events", "-o", "yaml") + managerLog(t)
	for _, value := range []string{"hunter2", "second-key", "c2Vjb25kLWtleQ"} {
		dev.Expect(shown).NotTo(hold(value))
	}
	home.kubectl("delete", key, "nestedaddon/thief", "nestedaddon/leaky")
	inside.awaitGone("secret/cloud-key")
}
