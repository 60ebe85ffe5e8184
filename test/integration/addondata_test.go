package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// serveChart returns the address of a repository with the chart shop 1.0.0, which has this one template.
func (c cluster) serveChart(template string) string {
	c.t.Helper()
	dir := c.t.TempDir()
	_, err := chartutil.Save(&chartv2.Chart{
		Metadata:  &chartv2.Metadata{APIVersion: "v2", Name: "shop", Version: "1.0.0"},
		Templates: []*common.File{{Name: "templates/all.yaml", Data: []byte(template)}},
	}, dir)
	c.Expect(err).NotTo(gomega.HaveOccurred())
	index := `{"apiVersion": "v1", "entries": {"shop": [{"name": "shop", "version": "1.0.0", "urls": ["shop-1.0.0.tgz"]}]}}`
	c.Expect(os.WriteFile(filepath.Join(dir, "index.yaml"), []byte(index), 0o600)).To(gomega.Succeed())
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	c.t.Cleanup(server.Close)
	return server.URL
}

func namespaceDocument(name string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Namespace\nmetadata: {name: %s}\n", name)
}

func claimDocument(namespace, name string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: %q, namespace: %s}\n"+
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}\n", name, namespace)
}

func crdDocument(group string) string {
	return fmt.Sprintf("---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: notes.%s}\n"+
		"spec: {group: %[1]s, scope: Cluster, names: {plural: notes, kind: Note}, "+
		"versions: [{name: v1, served: true, storage: true, %s}]}\n",
		group, anySchema)
}

// addonForms return the fields of a spec that install these objects, in each way that there is.
var addonForms = map[string]func(home cluster, objects string) string{
	"manifests": func(home cluster, objects string) string {
		name := unique("source")
		home.setSource(name, objects)
		return "manifests: [{configMapRef: {name: " + name + "}}]"
	},
	"a chart": func(home cluster, objects string) string {
		return fmt.Sprintf("helm: {repository: %q, chart: shop, version: 1.0.0}", home.serveChart(objects))
	},
}

// awaitInstalled waits for an addon that picks its cluster by a label, and is therefore also ready without it.
func (c cluster) awaitInstalled(name string) {
	c.t.Helper()
	c.await("nestedaddon/"+name, "{.status.clusters[*].state}", "Ready")
}

func TestAnAddonLeavesTheNamespacesAndCRDsThatOthersUse(t *testing.T) {
	t.Parallel()
	for form, install := range addonForms {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			dev := sharedTenant(t)
			home, name, used, unused := dev.home, unique("tools"), unique("used"), unique("unused")
			home.apply("%s", addon(name, "clusterRef: {name: dev}, "+install(home, namespaceDocument(used)+namespaceDocument(unused)+
				crdDocument(used+".test")+crdDocument(unused+".test")+configMap(used, "own", "v")+claimDocument(unused, "own")+
				"---\n{apiVersion: v1, kind: Service, metadata: {name: own, namespace: "+unused+"}, "+
				"spec: {selector: {a: b}, clusterIP: None}}")))
			home.awaitInstalled(name)
			inside := dev.in(used)
			inside.bindClaim("data", "")
			dev.Eventually(func() error {
				return dev.tryApply("{apiVersion: %s.test/v1, kind: Note, metadata: {name: mine}}", used)
			}).
				Should(gomega.Succeed())
			kept := func() []string {
				return []string{
					inside.identity("persistentvolumeclaim/data"), dev.identity("namespace/" + used),
					dev.identity("customresourcedefinition/notes." + used + ".test"),
				}
			}
			before := kept()

			home.delete("nestedaddon/" + name)
			home.awaitGone("nestedaddon/" + name)
			dev.Expect(kept()).To(gomega.Equal(before))
			dev.Expect(inside.exists("configmap/own")).To(gomega.BeFalse())
			dev.awaitGone("namespace/"+unused, "customresourcedefinition/notes."+unused+".test")
			why := fmt.Sprintf("Left Namespace %s in the cluster dev, because it holds PersistentVolumeClaim %[1]s/data", used)
			home.awaitOutputContaining(why, "get", "events", "--field-selector=reason=Kept")
		})
	}
}

func TestALabelHandsAClaimOverAndDeletesNone(t *testing.T) {
	t.Parallel()
	for form, install := range addonForms {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			dev := sharedTenant(t).newNamespace(unique("test"))
			home, label, blue, green := dev.home, unique("colour"), unique("blue"), unique("green")
			const claim = "persistentvolumeclaim/data"
			choose := func(name string) { home.patch(capiCluster, "{metadata: {labels: {%s: %s}}}", label, name) }
			declare := func(name, source string) {
				home.apply("%s", addon(name, fmt.Sprintf("clusterSelector: {matchLabels: {%s: %s}}, %s", label, name, source)))
			}
			objects := func(name string) string {
				return claimDocument(dev.namespace, "data") + configMap(dev.namespace, name, "v")
			}
			declare(blue, addonForms["manifests"](home, objects(blue)))
			declare(green, install(home, objects(green)))
			choose(blue)
			home.awaitInstalled(blue)
			identity := dev.identity(claim)

			t.Log("no addon picks the cluster, and then another does")
			choose("null")
			home.await("nestedaddon/"+blue, "{.status.clusters}", "")
			dev.Expect(dev.exists("configmap/" + blue)).To(gomega.BeFalse())
			choose(green)
			home.awaitInstalled(green)
			dev.Expect(dev.identity(claim)).To(gomega.Equal(identity))

			t.Log("one change moves it")
			choose(blue)
			home.awaitInstalled(blue)
			dev.awaitGone("configmap/" + green)
			dev.Expect(dev.identity(claim)).To(gomega.Equal(identity))

			t.Log("the claim goes with the addon that has it now")
			home.delete("nestedaddon/" + green)
			home.awaitGone("nestedaddon/" + green)
			dev.Expect(dev.identity(claim)).To(gomega.Equal(identity))
			home.delete("nestedaddon/" + blue)
			dev.awaitGone(claim)
		})
	}
}

func TestALabelInAVariableDeletesNoClaim(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	home, name := dev.home, unique("tier")
	variable := "$(cluster.labels." + name + ")"
	home.patch(capiCluster, "{metadata: {labels: {%s: gold}}}", name)
	objects := claimDocument(dev.namespace, variable) + configMap(dev.namespace, variable, "v")
	installed := home.installManifest(name, objects, "variables: Enabled")
	home.awaitCondition(installed, "Ready", "True/")
	gold := dev.identity("persistentvolumeclaim/gold")
	home.patch(capiCluster, "{metadata: {labels: {%s: iron}}}", name)
	home.awaitEvent(installed, "Kept: Left PersistentVolumeClaim "+dev.namespace+"/gold")
	dev.awaitGone("configmap/gold")

	home.setSource(name, configMap(dev.namespace, variable, "v"))
	dev.awaitGone("persistentvolumeclaim/iron")
	dev.Expect(dev.identity("persistentvolumeclaim/gold")).To(gomega.Equal(gold))
	home.kubectl("delete", installed)
}

func TestAChartsUpgradeLeavesANamespaceThatOthersUse(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t)
	home, name := dev.home, unique("shop")
	chart := configMap("default", name, "v") +
		"{{ if not .Values.small }}\n" + namespaceDocument(name) + claimDocument(name, "own") + "{{ end }}"
	home.apply("%s", addon(name, "clusterRef: {name: dev}, "+addonForms["a chart"](home, chart)))
	home.awaitInstalled(name)
	inside := dev.in(name)
	inside.kubectl("create", "secret", "generic", "mine")
	identity := dev.identity("namespace/" + name)
	home.patch("nestedaddon/"+name, "{spec: {helm: {values: {small: true}}}}")
	home.awaitEvent("nestedaddon/"+name, "Kept: Left Namespace "+name)
	inside.awaitGone("persistentvolumeclaim/own")
	dev.Expect(dev.identity("namespace/" + name)).To(gomega.Equal(identity))
	home.kubectl("delete", "nestedaddon/"+name)
}
