package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nestling.example/nestling/test/harness"
)

func TestTheGuidesWorkAsWritten(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	dir := t.TempDir()
	path := strings.Join([]string{filepath.Dir(suite.Nestling), filepath.Dir(suite.Kubectl), os.Getenv("PATH")}, ":")
	user := shell{dir, []string{"PATH=" + path, "KUBECONFIG=" + host.Kubeconfig, "KUBECACHEDIR=" + dir}}
	t.Cleanup(func() {
		_, _ = host.Try("delete", "--wait=false", "namespace/team-a", "namespace/gateways", "nestedpolicy/team-a")
	})
	forSandbox := strings.NewReplacer("k8s.example.com", "sandbox.test", "v1.34.3", kubernetes)
	follow := func(guide string) string {
		t.Helper()
		return user.run(t, forSandbox.Replace(strings.Join(harness.Examples(t, "guides/"+guide, "sh"), "")))
	}

	contains(t, follow("team.md"), "kube-system", "team-a")
	host.in("team-a").AwaitField(t, "nestedcluster/dev", "{.status.policyName} {.status.quota.hard.pods}", "team-a 50")
	contains(t, user.run(t, "nestling list --namespace team-a --as anna --as-group team-a"), "dev")
	contains(t, follow("baseline.md"), "ClusterRole/view")
	contains(t, follow("gateway.md"), "is running at https://dev.sandbox.test:8443")
	contains(t, follow("vcluster.md"), "kube-system")
	host.in("team-a").awaitNone(t, "clusters")

	contains(t, follow("ci.md"), "kube-system")
	lacks(t, host.Kubectl(t, "get", "clusters", "-o", "name"), "/ci-")
}
