package integration

import (
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/tenant"
)

func (n nested) awaitWatches(want string) {
	n.t.Helper()
	n.Eventually(func() string { return strings.Join(host.Watches.In(n.onHost().namespace), " ") }).Should(gomega.Equal(want))
}

func TestAKindIsWatchedOnlyWhereItIsUsed(t *testing.T) {
	t.Parallel()
	dev := newTenant(t).newNamespace("shop")
	dev.awaitWatches("events pods secrets")

	dev.onHost().kubectl("create", "poddisruptionbudget", "taken", "--selector=a=b", "--min-available=1")
	for _, name := range []string{"taken", "web"} {
		dev.kubectl("create", "poddisruptionbudget", name, "--selector=a=b", "--min-available=1")
	}
	dev.kubectl("create", "service", "clusterip", "web", "--tcp=80")
	dev.onHost().awaitExists("poddisruptionbudget/web")
	dev.awaitOutputContaining(`the host has a PodDisruptionBudget "taken"`, "events")
	dev.awaitWatches("events poddisruptionbudgets pods secrets services")

	// Nothing in the tenant leads a new agent to a copy whose source is gone.
	elsewhere := dev.newNamespace("empty")
	elsewhere.awaitWatches("events pods secrets")
	elsewhere.onHost().apply(`{apiVersion: v1, kind: Service, spec: {ports: [{port: 1}]}, metadata: {name: orphan,
		labels: {%s: %s}, annotations: {%s: gone}}}`, tenant.Label, dev.id, tenant.SourceUIDAnnotation)
	dev.home.delete(dev.agentPod())
	elsewhere.onHost().awaitGone("service/orphan")

	dev.kubectl("delete", "poddisruptionbudgets", "--all")
	dev.onHost().awaitGone("poddisruptionbudget/web")
	dev.awaitWatches("events pods secrets services")
	elsewhere.awaitWatches("events pods secrets")
	dev.Expect(dev.onHost().exists("poddisruptionbudget/taken")).To(gomega.BeTrue(), "the host's own budget stays")
}
