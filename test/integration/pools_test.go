package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/internal/kubeconfig"
)

func TestAPoolGivesEachClusterOutOnce(t *testing.T) {
	t.Parallel()
	const pool = "nestedpool/ci"
	home, pipeline, stranger, robot := newHome(t, ""), newHome(t, "runs: pipelines"), newHome(t, ""), unique("robot")
	pipeline.kubectl("create", "rolebinding", robot, "--clusterrole=nestling-checkout", "--user", robot)
	home.setSource("tools", configMap("default", "tools", "installed"))
	home.apply("%s", addon("tools", "clusterSelector: {matchLabels: {purpose: ci}}, manifests: [{configMapRef: {name: tools}}]"))
	manifest := example(t, "guides/pools.md", 0, "namespace: pools", "namespace: "+home.namespace, "LoadBalancer", "ClusterIP")
	for wrong, field := range map[string]string{
		"{type: NodePort, hostname: a.test}":                            "spec.template.cluster.expose.hostname",
		"{type: ClusterIP}\n      workloads: {podSecurity: Privileged}": "spec.template.cluster.workloads.podSecurity",
	} {
		home.Expect(home.submit(strings.Replace(manifest, "{type: ClusterIP}", wrong, 1))).To(failWith(field))
	}
	home.apply("%s", manifest)
	home.awaitCondition(pool, "Ready", "True/")
	first := strings.Fields(home.kubectl("get", "clusters", "-o", "jsonpath={.items[*].metadata.name}"))
	home.Expect(first).To(gomega.HaveLen(2))
	home.Expect(stranger.tryNestling("checkout", "x", "--pool", home.namespace+"/ci")).To(failWith("checkoutNamespaceSelector"))
	stranger.awaitGone("nestedcheckout/x")

	t.Log("twenty at once")
	home.patch(pool, "{metadata: {annotations: {%s: ''}}}", clusterv1.PausedAnnotation)
	home.awaitCondition(pool, "Paused", "True/")
	var rush strings.Builder
	for i := range 20 {
		fmt.Fprintf(&rush, "---\n{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedCheckout, metadata: {name: run-%d}, "+
			"spec: {poolRef: {namespace: %s, name: ci}}}\n", i, home.namespace)
	}
	pipeline.apply("%s", rush.String())
	of := func(path string) []string {
		return strings.Fields(pipeline.kubectl("get", "nestedcheckouts", "-o", "jsonpath={.items[*]"+path+"}"))
	}
	reasons := func() map[string]int {
		counts := map[string]int{}
		for _, reason := range of(`.status.conditions[?(@.type=="Ready")].reason`) {
			counts[reason]++
		}
		return counts
	}
	home.Eventually(reasons).Should(gomega.Equal(map[string]int{"Ready": 2, "WaitingForPool": 18}))
	home.Expect(of(".status.clusterName")).To(gomega.ConsistOf(first))
	pipeline.nestling("delete", "run-19", "--as", robot)
	pipeline.awaitGone("nestedcheckout/run-19")
	pipeline.kubectl("delete", "nestedcheckouts", "--all")
	home.awaitGone("cluster/"+first[0], "cluster/"+first[1])

	t.Log("one that has to wait says so, and gets a new cluster with its addons")
	checkOut := func(timeout string) (string, error) {
		return pipeline.run("", nestling, "checkout", "build", "--pool", home.namespace+"/ci", "--print",
			"--as", robot, "--timeout", timeout)
	}
	_, err := checkOut("3s")
	home.Expect(err).To(failWith("waiting for the pool"))
	home.setPolicy("clusters: 0")
	home.patch(pool, "{metadata: {annotations: null}, spec: {size: 1}}")
	pipeline.awaitCondition("nestedcheckout/build", "Ready", "limits.clusters")
	home.setPolicy("clusters: 2")
	printed, err := checkOut("6m")
	home.Expect(err).NotTo(gomega.HaveOccurred())
	own := home.using(printed)
	home.Expect(own.get("configmap/tools", "{.data.k}")).To(gomega.Equal("installed"))
	name := pipeline.get("nestedcheckout/build", "{.status.clusterName}")
	home.Expect(sets.New(first...).Has(name)).To(gomega.BeFalse())
	home.Expect(pipeline.secret("build-kubeconfig", "value")).To(gomega.Equal(home.secret(kubeconfig.SecretName(name), "value")))

	t.Log("a cluster that has lost its data is replaced")
	home.awaitCondition(pool, "Ready", "True/")
	spare := func() (string, error) {
		return home.run("", host.Kubectl, "get", "clusters", "-l", "!nestling.cluster.x-k8s.io/checkout",
			"-o", "jsonpath={..metadata.name}")
	}
	home.Eventually(spare).ShouldNot(gomega.BeEmpty())
	lost, _ := spare()
	home.awaitCondition("nestedcluster/"+lost, "Ready", "True/")
	home.delete("pod/" + lost + "-etcd-0")
	home.awaitGone("cluster/" + lost)

	t.Log("a checkout is not extended past its cluster's expiry")
	home.patch("nestedcluster/"+name, "{spec: {lifecycle: {deleteAfterSeconds: 7200}}}")
	extend := func(seconds int) error {
		patch := fmt.Sprintf(`{"spec": {"lifetimeSeconds": %d}}`, seconds)
		return pipeline.try("patch", "nestedcheckout/build", "--type=merge", "-p", patch)
	}
	home.await("nestedcluster/"+name, "{.status.observedGeneration}", home.get("nestedcluster/"+name, "{.metadata.generation}"))
	home.Expect(extend(86400)).To(failWith("spec.lifetimeSeconds", "its cluster expires at"))
	home.Expect(extend(3600)).To(gomega.Succeed())
	home.Eventually(func() error {
		return pipeline.try("patch", "nestedcheckout/build", "--dry-run=server", "--type=merge", "-p", `{"spec": {"lifetimeSeconds": 10}}`)
	}).Should(failWith("spec.lifetimeSeconds", "would be in the past"))

	t.Log("it outlasts its pool, and ends with its checkout")
	home.kubectl("delete", pool, "--cascade=foreground")
	living := func() string {
		return home.kubectl("get", "clusters", "-o", "jsonpath={range .items[*]}{.metadata.name}{.metadata.deletionTimestamp}{end}")
	}
	home.Eventually(living).Should(gomega.Equal(name))
	pipeline.delete("nestedcheckout/build")
	pipeline.awaitGone("nestedcheckout/build", "secret/build-kubeconfig")
	home.awaitGone("cluster/" + name)
}
