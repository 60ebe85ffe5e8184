package integration

import (
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/test/harness"
)

func TestListAndDescribeExplainATenant(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t)
	home, broken := dev.home, unique("broken")
	home.installManifest(broken, "kind: [", "")
	defer home.delete("nestedaddon/" + broken)
	home.awaitCondition("nestedaddon/"+broken, "Ready", "InvalidSource")

	dev.Expect(squeezed(home.nestling("list"))).
		To(hold("NAME STATUS VERSION ENDPOINT AGE", "dev Ready "+version.Kubernetes+" dev-apiserver."))
	dev.Expect(squeezed(onHost(t).nestling("list", "-A", "-o", "wide"))).To(hold(home.namespace+" dev Ready", string(dev.id)))
	dev.Expect(home.nestling("list", "-o", "name")).To(hold("cluster.cluster.x-k8s.io/dev"))
	dev.Expect(home.nestling("list", "-o", "jsonpath={.items[*].kind}")).To(hold("Cluster"))
	dev.Expect(home.nestling("list", "-l", "none=such", "-o", "json")).To(hold(`"items": []`))
	dev.Expect(home.tryNestling("list", "-o", "xml")).To(failWith("allowed formats"))
	dev.Expect(squeezed(home.nestling("describe", "dev"))).
		To(hold("├─Components", "etcd ✓", "dev-vn-agent-cert expires in 8", broken+" ✗ InvalidSource: ConfigMap "+broken))
	dev.Expect(onHost(t).nestling("__complete", "describe", "-n", home.namespace, "de")).To(hold("dev\n"))
	dev.Expect(harness.Output(home.view().Program(t.Context(), nestling, "completion", "bash"))).To(hold("__start_nestling"))
}

func TestCreatePrintsManifestsAndExplainsAFailure(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	offline := home
	offline.kubeconfig = t.TempDir() + "/none"
	manifests := offline.nestling("create", "dev", "--expose=NodePort", "--dry-run", "-o", "yaml")
	home.Expect(manifests).To(hold("type: NodePort", "namespace: "+home.namespace))
	accepted := home.output(manifests, host.Kubectl, "apply", "-f", "-", "--dry-run=server")
	home.Expect(strings.Count(accepted, "created")).To(gomega.Equal(3), "the objects that the host accepts")
	home.Expect(offline.tryNestling("list")).To(failWith("no host is configured"))

	home.Expect(home.tryNestling("create", "dev", "--kubernetes-version=1.20.0")).To(failWith("spec.version"))
	home.Expect(home.kubectl("get", "clusters,nestedclusters", "-o", "name")).To(gomega.BeEmpty(), "what a refused create leaves")

	home.kubectl("create", "quota", "full", "--hard=pods=0")
	home.await("resourcequota/full", "{.status.hard.pods}", "0")
	home.Expect(home.tryNestling("create", "dev", "--wait")).
		To(failWith("✓ Endpoint", "etcd: the host refuses the etcd pod", "exceeded quota: full"))
}
