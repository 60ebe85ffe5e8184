package integration

import (
	"fmt"

	"github.com/onsi/gomega"
)

func bindingDocument(name string) string {
	return fmt.Sprintf("---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata: {name: %s}\n"+
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}\n"+
		"subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: %[1]s}]\n", name)
}

// installDepartingAddons comes before a backup. Its addons leave in each way that there is.
func (n nested) installDepartingAddons() {
	n.t.Helper()
	home := n.home
	home.patch(capiCluster, "{metadata: {labels: {picked: it-is}}}")
	home.installManifest("deleted", bindingDocument("deleted")+namespaceDocument("used")+namespaceDocument("unused"), "")
	home.installManifest("retained", bindingDocument("retained"), "")
	home.apply("%s", addon("chart", "clusterRef: {name: dev}, "+addonForms["a chart"](home, bindingDocument("chart"))))
	home.apply("%s", addon("deselected", "clusterSelector: {matchLabels: {picked: it-is}}, "+
		addonForms["manifests"](home, bindingDocument("deselected")+claimDocument("default", "deselected"))))
	for _, name := range []string{"deleted", "retained", "chart", "deselected"} {
		home.awaitInstalled(name)
	}
	n.in("used").kubectl("create", "secret", "generic", "mine")
}

// removeDepartingAddons comes between the backup and its restore, and returns the check for afterwards.
func (n nested) removeDepartingAddons() (check func(restored nested)) {
	n.t.Helper()
	home := n.home
	kept := func(n nested) []string {
		return []string{
			n.identity("clusterrolebinding/retained"), n.identity("persistentvolumeclaim/deselected"), n.identity("namespace/used"),
		}
	}
	before := kept(n)
	n.in("used").delete("secret/mine")
	home.patch("nestedaddon/retained", "{spec: {deletionPolicy: Retain}}")
	home.patch(capiCluster, "{metadata: {labels: {picked: null}}}")
	home.kubectl("delete", "nestedaddons", "deleted", "retained", "chart", "--wait=false")
	home.awaitGone("nestedaddon/deleted", "nestedaddon/retained", "nestedaddon/chart")
	home.await("nestedaddon/deselected", "{.status.clusters}", "")
	return func(restored nested) {
		n.t.Helper()
		for _, name := range []string{"deleted", "chart", "deselected"} {
			restored.in("kube-system").awaitGone("configmap/nestling-addon-" + name)
			n.Expect(restored.exists("clusterrolebinding/"+name)).To(gomega.BeFalse(), "the binding of the addon %s", name)
		}
		restored.awaitGone("namespace/unused", "secret/sh.helm.release.v1.chart.v1")
		n.Expect(kept(restored)).To(gomega.Equal(before))
	}
}
