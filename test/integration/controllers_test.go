package integration

import (
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/tenant"
)

func TestAControllerManagerThatDoesNotStartTakesNothingDown(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	home.setPolicy(`extraArgs: ["*"]`)
	dev := home.declare("", "").open()
	apiServers := tenant.Cluster{Namespace: home.namespace, Name: "dev"}.Selector(tenant.APIServer)
	old := "pod/" + home.pods(apiServers)[0].Name
	dev.Expect(home.get(old, "{.spec.initContainers[*].volumeMounts[*].name}")).To(gomega.Equal("files"))
	dev.Expect(home.get(old, `{.spec.volumes[?(@.name=="files")]..secret.name}`)).NotTo(gomega.MatchRegexp(`\bdev-ca\b`))

	t.Log("the old pod serves on, and the status names the new one")
	home.patch(controlPlane, "{spec: {controllerManager: {extraArgs: [{name: no-such-flag, value: '1'}]}}}")
	home.awaitCondition(controlPlane, "VersionCurrent", "False/Crashing")
	dev.kubectl("create", "deployment", "shop", "--image=app.test/app")
	dev.awaitNewPod("app", "shop", "")

	t.Log("without the old pod, the API still answers, also during a pause")
	home.patch(capiCluster, "{spec: {paused: true}}")
	home.awaitCondition(controlPlane, "Paused", "True/")
	home.kubectl("delete", "replicaset", home.get(old, "{.metadata.ownerReferences[0].name}"))
	home.awaitGone(old)
	dev.write("during")
	home.patch(capiCluster, "{spec: {paused: false}}")
	home.awaitCondition(controlPlane, "ControllerManagerAvailable", "False/Crashing")
	home.awaitCondition(controlPlane, "APIServerAvailable", "True/")
}
