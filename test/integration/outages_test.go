package integration

import (
	"fmt"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

func (c cluster) pods(selector map[string]string) []corev1.Pod {
	var pods corev1.PodList
	_ = c.api.List(c.t.Context(), &pods, client.InNamespace(c.namespace), client.MatchingLabels(selector)) // Callers wait for some.
	return pods.Items
}

// awaitNewPod returns a ready pod with this label that has another name than the old one.
func (c cluster) awaitNewPod(key, value, old string) (name string) {
	c.t.Helper()
	c.Eventually(func() string {
		for _, pod := range c.pods(map[string]string{key: value}) {
			if pod.Name != old && workload.IsReady(&pod) {
				name = pod.Name
			}
		}
		return name
	}).ShouldNot(gomega.BeEmpty(), "a new pod with %s=%s", key, value)
	return name
}

func TestAWebhookOnItsOwnPodsDoesNotKeepATenantFromStartingAgain(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	dev := home.declare("", "backup: {"+home.backupStore()+"}").open()
	const hook = "validatingwebhookconfiguration/guard"
	dev.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")
	for _, name := range []string{"guard", "shop"} {
		dev.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, `+
			`spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}},
			spec: {containers: [{name: c, image: app.test/app, envFrom: [{configMapRef: {name: settings}}]}]}}}}`, name)
	}
	dev.apply("{apiVersion: v1, kind: Service, metadata: {name: guard}, spec: {selector: {app: guard}, ports: [{port: 443}]}}")
	guard, dns := dev.awaitNewPod("app", "guard", ""), dev.in("kube-system").awaitNewPod("k8s-app", "kube-dns", "")
	dev.awaitNewPod("app", "shop", "")
	dev.delete("configmap/settings") // Without it, the webhook's next pod does not start.
	dev.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard}, ` +
		`webhooks: [{name: guard.nestling.test,
		clientConfig: {service: {namespace: default, name: guard}}, failurePolicy: Fail, sideEffects: None, admissionReviewVersions: [v1],
		matchConditions: [{name: own, expression: "true"}],
		rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: [pods, "pods/*", leases]}]}]}`)

	t.Log("after a sleep nothing is admitted, so the webhook is left as it is")
	dev.sleep()
	home.patch(controlPlane, "{spec: {replicas: 1}}")
	home.in(dev.id.HostNamespace("kube-system")).awaitCondition("pod/"+dns, "Ready", "True/")
	dev.onHost().awaitExists("pod/" + guard)
	dev.Expect(dev.get(hook, "{..matchConditions[*].name}")).To(gomega.Equal("own"))

	t.Log("a move that is called off has ended the pods")
	home.patch(controlPlane, "{metadata: {annotations: {%s: now}}}", controlplanev1.PrepareMoveAnnotation)
	home.awaitCondition(controlPlane, "Movable", "True/")
	home.patch(controlPlane, "{metadata: {annotations: {%s: null}}}", controlplanev1.PrepareMoveAnnotation)
	dev.in("kube-system").awaitNewPod("k8s-app", "kube-dns", dns)
	dev.awaitCondition("deployment/shop", "ReplicaFailure", "guard.nestling.test")
	dev.Expect(dev.tryApply("{apiVersion: v1, kind: Pod, metadata: {name: other}, spec: {containers: [{name: c, image: app.test/app}]}}")).
		To(gomega.MatchError(gomega.ContainSubstring("guard.nestling.test")))

	dev.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")
	dev.awaitNewPod("app", "guard", guard)
	dev.Eventually(func() string { return dev.get(hook, "{..matchConditions[*].name}") }).Should(gomega.Equal("own"))
}

func TestOnlyOneControllerManagerAndOneAgentAct(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	home.setPolicy(`extraArgs: ["leader-elect-*"]`)
	// A starved machine must not cost the first its Lease.
	dev := home.declare("", "controllerManager: {extraArgs: "+
		"[{name: leader-elect-lease-duration, value: 5m}, {name: leader-elect-renew-deadline, value: 4m}]}").open()

	t.Log("a second controller manager is alive")
	first := home.pods(tenant.Cluster{Namespace: home.namespace, Name: "dev"}.Selector(tenant.APIServer))[0]
	second := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: home.namespace, Name: "second"}, Spec: first.Spec}
	second.Spec.NodeName = ""
	home.Expect(host.Create(t.Context(), second)).To(gomega.Succeed())
	home.awaitCondition("pod/second", "Ready", "True/")
	const jobs = 6
	for i := range jobs {
		dev.apply(`{apiVersion: batch/v1, kind: Job, metadata: {name: job-%d}, spec: {template: {metadata: {labels: {app: job}},
			spec: {restartPolicy: Never, containers: [{name: c, image: app.test/app}]}}}}`, i)
	}
	for i := range jobs {
		dev.await(fmt.Sprint("job/job-", i), "{.status.ready}", "1")
	}
	dev.Expect(dev.pods(map[string]string{"app": "job"})).To(gomega.HaveLen(jobs))
	dev.Expect(dev.in("kube-system").get("lease/kube-controller-manager", "{.spec.leaseTransitions}")).To(gomega.Equal("0"))
	home.delete("pod/second")

	t.Log("another agent has the Lease")
	const lease = "lease/dev-vn-agent"
	agent := dev.agentPod()
	home.Expect(home.get(lease, "{.spec.holderIdentity}")).To(gomega.Equal(home.get(agent, "{.status.podIP}")))
	home.patch(lease, "{spec: {holderIdentity: 192.0.2.1, leaseDurationSeconds: 3600}}")
	home.delete(agent)
	home.awaitGone(agent)
	home.awaitCondition(dev.agentPod(), "Ready", "True/")
	dev.putPod("web")
	dev.Consistently(func() bool { return dev.onHost().exists("pod/web") }, "3s").Should(gomega.BeFalse())
	home.patch(lease, "{spec: {holderIdentity: null}}")
	dev.awaitCondition("pod/web", "Ready", "True/")
}
