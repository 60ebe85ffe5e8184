package integration

import (
	"testing"
	"time"

	"github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestAPoolIsNoWayPastADemandedSleep(t *testing.T) {
	const pool, build = "nestedpool/ci", "nestedcheckout/build"
	home := newHome(t, "")
	home.setPolicy("sleepAfterIdleSeconds: 3600")
	home.putPool("size: 1, template: {cluster: {lifecycle: {sleepAfterIdleSeconds: 600, deleteAfterIdleSeconds: 7200}}}")
	home.awaitCondition(pool, "Ready", "True/")
	spare := home.spares()
	infrastructure, plane := "nestedcluster/"+spare, "nestedcontrolplane/"+spare
	home.stepClock(time.Now().Add(11*time.Minute), plane)
	home.awaitCondition(infrastructure, "NamespacesReady", "False/Asleep/it is idle")
	home.stepClock(time.Now()) // Its agent would be told of a wake in the future.
	// So that it starts no other.
	home.patch(pool, "{metadata: {annotations: {%s: ''}}}", clusterv1.PausedAnnotation)
	home.awaitCondition(pool, "Paused", "True/")
	home.Expect(home.get(pool, "{.status.readyClusters}")).To(gomega.Equal("1"))

	t.Log("a checkout that the idle expiry could end early is refused")
	home.apply("%s", checkout("build", "lifetimeSeconds: 7201"))
	home.awaitCondition(build, "Ready", "False/LifetimeTooLong")
	home.Expect(home.get(plane, "{.status.mode}")).To(gomega.Equal("Asleep"))

	t.Log("another wakes the cluster, and has all of the idle time")
	home.apply("%s", checkout("build", "lifetimeSeconds: 7200"))
	home.awaitCondition(build, "Ready", "True/")
	home.Expect(home.get(build, "{.status.clusterName}")).To(gomega.Equal(spare))
	own := home.using(home.secret("build-kubeconfig", "value"))
	home.Expect(own.get("service/kubernetes", "{.spec.type}")).To(gomega.Equal("ClusterIP"))
	home.Expect(home.get(plane, "{.status.lastActivity.time}") >= home.get(build, "{.metadata.creationTimestamp}")).To(gomega.BeTrue())
	home.Expect(home.try("patch", build, "--type=merge", "-p", `{"spec": {"lifetimeSeconds": 86400}}`)).
		To(failWith("spec.lifetimeSeconds", "unless it is used"))
	home.patch(pool, "{metadata: {annotations: null}, spec: {size: 0}}")
}
