package integration

import (
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/test/harness"
)

// The guides are pasted one after another, and none may undo an earlier one's policy. The end-to-end suite follows
// those that need a Gateway, machines or cert-manager.
func TestTheHostTakesTheGuidesManifests(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	team := "nestedpolicy/" + home.namespace
	defer home.delete(team)
	defer home.delete("nestedpolicy/" + home.namespace + "-facts")
	own := strings.NewReplacer("team-a", home.namespace, "namespace: platform", "namespace: "+home.namespace,
		"nestling-system", home.namespace, "cluster-facts", home.namespace+"-facts", "kubectl ", host.Kubectl+" ")
	for _, guide := range []string{"team", "baseline", "cost", "dedicated", "gitops", "identity", "resources", "routes", "share"} {
		for _, block := range harness.Examples(t, "guides/"+guide+".md", "sh") {
			if strings.Contains(strings.ToLower(block), "nestedpolicy") {
				_, err := harness.Output(home.view().Program(t.Context(), "sh", "-ec", own.Replace(block)))
				home.Expect(err).NotTo(gomega.HaveOccurred(), guide)
			}
		}
		for _, block := range harness.Examples(t, "guides/"+guide+".md", "yaml") {
			for document := range strings.SplitSeq(own.Replace(block), "\n---\n") {
				switch {
				case strings.Contains(document, "kind: NestedPolicy"):
					home.Expect(home.submit(document)).To(gomega.Succeed(), guide)
				case guide == "dedicated" || guide == "routes":
				case strings.HasPrefix(block, "# In the tenant") || strings.Contains(document, "toolkit.fluxcd.io"):
				default:
					home.Expect(home.submit(document, "--dry-run=server")).To(gomega.Succeed(), guide)
				}
			}
		}
	}
	home.Expect(home.get(team, "{.spec.limits}")).To(hold("clusters", "nodeTypes", "argoCD", "issuerURLs", "gateways", "exportNamespaces"))
	home.Expect(home.submit("{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedCluster, metadata: {name: x}, " +
		"spec: {workloads: {quota: {pods: 51}}}}")).To(failWith("limits.quota is: 50"))
}
