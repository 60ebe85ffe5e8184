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
	dev := newHollowTenant(t, "deletionPolicy: Retain, lifecycle: {deleteAfterSeconds: 86400}", "")
	home := dev.home
	created := home.timeIn(capiCluster, "{.metadata.creationTimestamp}")
	end, data := home.get(infra, "{.status.expirationTime}"), dev.data()
	home.Expect(home.timeIn(infra, "{.status.expirationTime}").Sub(created)).To(gomega.Equal(24 * time.Hour))
	home.Expect(home.nestling("list")).To(hold("EXPIRES", end))

	home.setPolicy("deleteAfterSeconds: 3600")
	home.awaitCondition(infra, "WithinPolicy", "spec.lifecycle.deleteAfterSeconds")
	home.Expect(home.tryNestling("create", "more", "--dry-run=server")).To(failWith("spec.lifecycle.deleteAfterSeconds"))
	home.nestling("create", "more", "--dry-run=server", "--expires-after=1h")

	t.Log("a lifetime that ran out during a pause")
	home.patch(capiCluster, "{spec: {paused: true}}")
	home.awaitCondition(infra, "Paused", "True/")
	home.patch(infra, "{spec: {lifecycle: {deleteAfterSeconds: 600}}}")
	home.stepClock(created.Add(599*time.Second), infra)
	home.awaitCondition(infra, "Ready", "False/Expired")
	home.patch(capiCluster, "{metadata: {finalizers: [a.test/hold, cluster.cluster.x-k8s.io, nestling.cluster.x-k8s.io/cleanup]}}")
	resumed := host.Clock.Now().Truncate(time.Second)
	home.patch(capiCluster, "{spec: {paused: false}}")
	home.awaitEvent(infra, "Expiring: It will be deleted at ")
	home.awaitCondition(infra, "Expiring", "True/")
	home.Expect(home.get(capiCluster, "{.metadata.deletionTimestamp}")).To(gomega.BeEmpty())
	home.stepClock(resumed.Add(notice-time.Second), infra)
	home.awaitContaining(capiCluster, "{.metadata.deletionTimestamp}", "Z")
	home.Expect(host.Clock.Since(resumed)).To(gomega.BeNumerically(">=", notice))
	home.stepClock(time.Now())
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
