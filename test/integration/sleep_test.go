package integration

import (
	"context"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/kubeconfig"
)

// The agent stamps each use with the real time, so a stepped clock would put the ignored user's requests in the past.
func TestATenantSleepsWhenOnlyIgnoredUsersAreLeft(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	home.kubectl("create", "configmap", "audit",
		"--from-literal=policy={apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None}]}")
	dev := home.declare(`lifecycle: {sleepAfterIdleSeconds: 3600, ignoredUsers: ["*:robot"]}`,
		"apiServer: {audit: {configMapKeyRef: {name: audit, key: policy}}}").open()
	const lastUse = "{.status.lastActivity.cause}"
	setLifecycle := func(fields string) { home.patch(infra, "{spec: {lifecycle: {%s}}}", fields) }
	home.Expect(home.submit("{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedCluster, metadata: {name: x}, " +
		"spec: {lifecycle: {sleepSchedule: {sleepAt: '19:00', wakeAt: '0 7 * * *'}}}}")).
		To(failWith("spec.lifecycle.sleepSchedule.sleepAt"))
	home.installAddon("settings", configMap("default", "settings", "one"))
	dev.kubectl("create", "service", "nodeport", "shop", "--tcp=80")
	dev.kubectl("create", "serviceaccount", "robot")
	dev.kubectl("create", "rolebinding", "robot", "--clusterrole=view", "--serviceaccount=default:robot")
	robot := dev.withToken(dev.kubectl("create", "token", "robot"))
	go wait.UntilWithContext(t.Context(), func(ctx context.Context) {
		_ = robot.api.List(ctx, &corev1.PodList{}, client.InNamespace("default"))
	}, time.Second)

	t.Log("a running Job keeps it awake")
	dev.kubectl("create", "job", "work", "--image=app.test/app")
	dev.await("job/work", "{.status.ready}", "1")
	setLifecycle("sleepAfterIdleSeconds: 10")
	home.awaitCondition(controlPlane, "CanSleep", "False/InUse/a sleep would end the pod default/work-")
	home.awaitContaining(controlPlane, lastUse, "the pod default/work-")
	home.awaitUseAfter(time.Now().Add(10 * time.Second))
	home.Expect(home.get(controlPlane, "{.status.mode}{.status.lastWakeTime}")).To(gomega.Equal("Running"))

	t.Log("an ignored user, Cluster API and an addon's checks do not")
	dev.kubectl("delete", "job", "work")
	home.awaitCondition(infra, "NamespacesReady", "False/Asleep/it is idle")
	home.Expect(home.get(controlPlane, "{.spec.replicas}")).To(gomega.Equal("1"))
	home.Eventually(func() string { return home.kubectl("get", "pods", "-o", "name") }).Should(gomega.BeEmpty())
	home.Expect(home.kubectl("get", "endpointslices", "-A", "-l", "nestling.cluster.x-k8s.io/sleeping-tenant="+string(dev.id),
		"-o", `jsonpath={.items[*].metadata.labels.kubernetes\.io/service-name}`)).To(hold("dev-apiserver", "shop"))
	setLifecycle("sleepAfterIdleSeconds: 3600")
	home.nestling("wake", "dev")
}

func TestAnIdleTenantIsDeletedUnlessItMayHaveVisitors(t *testing.T) {
	home := newHome(t, "")
	dev := home.declare("lifecycle: {deleteAfterIdleSeconds: 600}", "").open()
	home.awaitCondition(infra, "IdleTimeCounted", "True/")
	dev.kubectl("create", "service", "nodeport", "shop", "--tcp=80")
	home.awaitCondition(infra, "IdleTimeCounted", "False/ServesVisitors")
	home.Expect(home.get(infra, "{.status.expirationTime}")).To(gomega.BeEmpty())

	used := time.Now().Truncate(time.Second)
	dev.kubectl("delete", "service", "shop", "--wait=false")
	home.awaitCondition(infra, "IdleTimeCounted", "True/")
	home.Eventually(func() time.Time {
		home.stepClock(host.Clock.Now().Add(time.Minute), controlPlane) // The manager asks the agent once a minute.
		return home.timeIn(controlPlane, "{.status.lastActivity.time}")
	}).WithPolling(time.Second).Should(gomega.BeTemporally(">=", used))
	home.Expect(home.get(controlPlane, "{.status.lastActivity.cause}")).To(gomega.Equal("a request by kubernetes-admin"))
	home.stepToExpiry(infra)
	home.awaitEvent(infra, "unless it is used")
	home.awaitGone(capiCluster)
	home.Expect(host.Clock.Since(used)).To(gomega.BeNumerically(">=", 10*time.Minute))
}

func (c cluster) awaitUseAfter(moment time.Time) {
	c.t.Helper()
	c.Eventually(func() (time.Time, error) {
		return time.Parse(time.RFC3339, c.get(controlPlane, "{.status.lastActivity.time}"))
	}).Should(gomega.BeTemporally(">", moment))
}

// withToken returns the cluster as the holder of a token sees it.
func (c cluster) withToken(token string) cluster {
	c.t.Helper()
	admin, err := clientcmd.LoadFromFile(c.kubeconfig)
	c.Expect(err).NotTo(gomega.HaveOccurred())
	config, err := kubeconfig.Write("dev", "holder", kubeconfig.Endpoint(admin), clientcmdapi.AuthInfo{Token: token})
	c.Expect(err).NotTo(gomega.HaveOccurred())
	return c.using(string(config))
}
