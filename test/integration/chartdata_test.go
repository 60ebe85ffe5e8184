package integration

import (
	"fmt"
	"testing"

	"github.com/onsi/gomega"
)

func TestAChartKeepsItsDataThroughARenameEmptyValuesAndWithoutPruning(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ spec, kind, patch string }{
		"the release is renamed":     {"", "nestedaddon", "{spec: {helm: {releaseName: other}}}"},
		"its values file is emptied": {"", "secret", `{data: {values: ""}}`},
		"pruning is disabled":        {"prune: Disabled, ", "secret", `{stringData: {values: "keeps: false"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dev := sharedTenant(t).newNamespace(unique("test"))
			home, shop := dev.home, unique("shop")
			dev.apply("%s", crdDocument(shop+".test"))
			dev.Eventually(func() error {
				return dev.tryApply("{apiVersion: %s.test/v1, kind: Note, metadata: {name: first}}", shop)
			}).
				Should(gomega.Succeed())
			// The note's finalizer stands for a database.
			chart := "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-{{ .Values.keeps | default false }}\n" +
				"{{ if .Values.keeps }}\n" + claimDocument(dev.namespace, "data") +
				fmt.Sprintf("---\napiVersion: %s.test/v1\nkind: Note\n", shop) +
				"metadata:\n  name: {{ .Release.Name }}\n  finalizers: [operator.test/data]\n{{ end }}"
			home.apply(`{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {addons.cluster.x-k8s.io/shareable: "true"}}, `+
				`stringData: {values: "keeps: true"}}`, shop)
			home.apply("%s", addon(shop, fmt.Sprintf("clusterRef: {name: dev}, %shelm: {repository: %q, chart: shop, version: 1.0.0, "+
				"namespace: %s, valuesFrom: [{secretKeyRef: {name: %s, key: values}}]}",
				test.spec, home.serveChart(chart), dev.namespace, shop)))
			home.awaitInstalled(shop)
			data := func() string {
				return dev.kubectl("get", "persistentvolumeclaim/data", "notes."+shop+".test/"+shop,
					"-o", "jsonpath={.items[*].metadata['uid', 'deletionTimestamp']}")
			}
			before := data()

			home.patch(test.kind+"/"+shop, "%s", test.patch)
			dev.awaitGone("configmap/" + shop + "-true")
			home.awaitInstalled(shop)
			dev.Expect(data()).To(gomega.Equal(before))
			home.delete("nestedaddon/" + shop)
		})
	}
}
