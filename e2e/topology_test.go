package e2e

import (
	"strings"
	"testing"

	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/templates"
)

func TestAClusterClassWorksWithGeneratedNames(t *testing.T) {
	t.Parallel()
	home := tempHome(t)
	home.Kubectl(t, "apply", "-f", "../templates/clusterclass-nested.yaml")
	home.Patch(t, "nestedclustertemplate/nested", `{"spec": {"template": {"spec": {"workloads": {"podSecurity": "Restricted"}}}}}`)
	home.Patch(t, "nestedcontrolplanetemplate/nested", `{"spec": {"template": {"spec": {"etcd": {"quota": "1Gi"}}}}}`)
	check(t, loadKubernetes(olderKubernetes))
	template := templates.Cluster{Namespace: home.Namespace, Name: "dev", KubernetesVersion: olderKubernetes, Flavor: "topology"}
	objects := must(template.Render())(t)
	home.apply(t, string(must(manifest.Encode(objects))(t)))
	home.AwaitCondition(t, "cluster/dev", "Available", "True/")
	infrastructure := "nestedcluster/" + home.Get(t, "cluster/dev", "{.spec.infrastructureRef.name}")
	plane := "nestedcontrolplane/" + home.Get(t, "cluster/dev", "{.spec.controlPlaneRef.name}")
	generated := strings.HasPrefix(infrastructure, "nestedcluster/dev-") && strings.HasPrefix(plane, "nestedcontrolplane/dev-")
	equal(t, "the names are generated", generated, true)

	home.Patch(t, "cluster/dev", `{"spec": {"topology": {"version": "`+kubernetes+`",
		"variables": [{"name": "size", "value": "Medium"}, {"name": "expose", "value": {"type": "NodePort"}},
		{"name": "quota", "value": {"pods": 20, "requests.memory": "4Gi"}}]}}}`)
	home.AwaitField(t, "deployment/dev-apiserver", "{.spec.template.spec.initContainers[0].resources.requests.memory}", "1Gi")
	home.AwaitField(t, "service/dev-apiserver", "{.spec.type}", "NodePort")
	home.AwaitExists(t, "secret/dev-kubeconfig-external")
	home.AwaitField(t, infrastructure, `{.status.quota.hard.pods} {.status.quota.hard.requests\.memory}`, "20 4Gi")
	home.AwaitField(t, plane, "{.status.version}", kubernetes)
	settings := home.Get(t, infrastructure, "{.spec.workloads.podSecurity}") + home.Get(t, plane, "{.spec.etcd.quota}")
	equal(t, "the templates' own settings", settings, "Restricted1Gi")
	generations := func() string {
		return home.Get(t, infrastructure, "{.metadata.generation} ") + home.Get(t, plane, "{.metadata.generation}")
	}
	before := generations()

	dev := must(openTenant(home, "dev"))(t)
	home.apply(t, dev.example(t, "providerserviceaccount.md", 0))
	home.AwaitCondition(t, "providerserviceaccount/dashboard", "Ready", "True/")
	home.Kubectl(t, "rollout", "status", "deployment/dev-apiserver")
	home.Kubectl(t, "annotate", "cluster/dev", "again=please")
	home.AwaitCondition(t, "cluster/dev", "TopologyReconciled", "True/")
	contains(t, home.Nestling(t, "connect", "dev", "--", suite.Kubectl, "get", "secrets", "-n", "dashboard"), "host-access")
	equal(t, "the generations, which a fight over a field would raise", generations(), before)
	home.Nestling(t, "delete", "dev")
}
