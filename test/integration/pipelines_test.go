package integration

import (
	"bufio"
	"encoding/json"
	"testing"
	"time"

	"github.com/onsi/gomega"

	testhost "nestling.example/nestling/test/integration/internal/host"
)

func TestAClusterExpiresOnlyAfterAWarning(t *testing.T) {
	t.Parallel()
	dev := newHollowTenant(t, "deletionPolicy: Retain, lifecycle: {deleteAfterSeconds: 86400}", "")
	home := dev.home
	timeOf := func(text string) time.Time {
		parsed, err := time.Parse(time.RFC3339, text)
		home.Expect(err).NotTo(gomega.HaveOccurred())
		return parsed
	}
	end, data := home.get(infra, "{.status.expirationTime}"), dev.data()
	home.Expect(timeOf(end).Sub(timeOf(home.get(capiCluster, "{.metadata.creationTimestamp}")))).To(gomega.Equal(24 * time.Hour))
	home.Expect(home.nestling("list")).To(hold("EXPIRES", end))

	home.setPolicy("deleteAfterSeconds: 3600")
	home.awaitCondition(infra, "WithinPolicy", "spec.lifecycle.deleteAfterSeconds")
	home.Expect(home.tryNestling("create", "more", "--dry-run=server")).To(failWith("spec.lifecycle.deleteAfterSeconds"))
	home.nestling("create", "more", "--dry-run=server", "--expires-after=1h")

	t.Log("a lifetime that ran out during a pause")
	home.patch(capiCluster, "{spec: {paused: true}}")
	home.awaitCondition(infra, "Paused", "True/")
	home.endSoon()
	home.awaitCondition(infra, "Ready", "False/Expired")
	home.patch(capiCluster, "{metadata: {finalizers: [a.test/hold, cluster.cluster.x-k8s.io, nestling.cluster.x-k8s.io/cleanup]}}")
	resumed := time.Now().Truncate(time.Second)
	home.patch(capiCluster, "{spec: {paused: false}}")
	home.awaitEvent(infra, "Expiring: It will be deleted at ")
	home.awaitContaining(capiCluster, "{.metadata.deletionTimestamp}", "Z")
	home.Expect(timeOf(home.get(capiCluster, "{.metadata.deletionTimestamp}")).Sub(resumed)).To(gomega.BeNumerically(">=", 3*time.Second))
	home.kubectl("patch", capiCluster, "--type=json", "-p", `[{"op": "remove", "path": "/metadata/finalizers/0"}]`)
	dev.expectDeleted("Retain", data)
}

func TestAPipelineCanRepeatItsCommands(t *testing.T) {
	t.Parallel()
	home := newHome(t, testhost.HollowLabel+": yes-it-is")
	watch := home.view().Program(t.Context(), nestling, "list", "--watch", "--namespace", home.namespace)
	printed, err := watch.StdoutPipe()
	home.Expect(err).NotTo(gomega.HaveOccurred())
	home.Expect(watch.Start()).To(gomega.Succeed())
	t.Cleanup(func() { _ = watch.Wait() })
	rows := make(chan string, 100)
	go func() {
		for lines := bufio.NewScanner(printed); lines.Scan(); {
			rows <- squeezed(lines.Text())
		}
	}()

	create := []string{"create", "dev", "--labels=pr=42,team=shop", "--size=medium", "--ephemeral", "--expires-after=2h"}
	home.Expect(home.nestling(create...)).To(hold("created"))
	home.Expect(home.get(capiCluster, "{.metadata.labels.pr} {.metadata.labels.team}")).To(gomega.Equal("42 shop"))
	home.Expect(home.get(controlPlane, "{.spec.etcd.storage.type} {.spec.apiServer.resources.requests.memory}")).
		To(gomega.Equal("Ephemeral 1Gi"))
	home.Expect(home.nestling(create...)).To(hold("unchanged"))
	home.Expect(home.tryNestling(create[:4]...)).To(failWith("other flags", "--ephemeral=true"))
	home.delete(infra)
	home.awaitGone(infra)
	home.nestling(create...)
	home.Expect(home.get(infra, "{.spec.lifecycle.deleteAfterSeconds}")).To(gomega.Equal("7200"))
	for flag, advice := range map[string]string{"--size=huge": "Medium", "--labels=a=b c": "--labels", "--expires-after=1s": "10s"} {
		home.Expect(home.tryNestling("create", "x", flag)).To(failWith(advice))
	}
	home.Expect(home.tryNestling("sleep", "dev")).To(failWith("replicas"))
	home.Expect(home.tryNestling("describe", "dve")).To(failWith(`did you mean "dev"?`))
	home.Expect(home.submit("{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedCluster, metadata: {name: x}, "+
		"spec: {expose: {type: Gateway, hostname: a.test, parentRef: {name: wbe}}}}", "--dry-run=server", "--warnings-as-errors")).
		To(failWith("the host has no Gateway " + home.namespace + "/wbe"))

	home.awaitCondition(controlPlane, "Available", "True/")
	var described struct {
		Name         string
		ControlPlane struct{ Mode string }
	}
	home.Expect(json.Unmarshal([]byte(home.nestling("describe", "dev", "-o", "json")), &described)).To(gomega.Succeed())
	home.Expect(described.Name + " " + described.ControlPlane.Mode).To(gomega.Equal("dev Running"))
	home.Eventually(rows).Should(gomega.Receive(gomega.HavePrefix("dev ")))
	for range 2 {
		home.nestling("delete", "dev", "--ignore-not-found")
	}
	home.Expect(home.tryNestling("delete", "dev")).To(failWith("there is no cluster"))
	home.Eventually(rows).Should(gomega.Receive(gomega.HavePrefix("dev Deleted")))
}
