package integration

import (
	"encoding/base64"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/tenant"
)

func TestAPodWhoseHostPodIsGoneNeverRunsAgain(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	dev.startPod("once")
	dev.onHost().kubectl("delete", "pod", "once")
	dev.await("pod/once", "{.status.phase}/{.status.reason}", "Failed/RemovedFromHost")
	dev.startPod("later")
	dev.Expect(dev.onHost().kubectl("get", "pods", "-o", "name")).To(gomega.Equal("pod/later"), "the host's pods")
}

// copyOf names the host's copy of a Secret or a ConfigMap.
func copyOf(name string) string { return "nestling.tenant." + name }

func TestAPodNeverGetsAForeignSecretOfTheHost(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	dev.onHost().awaitExists("serviceaccount/" + tenant.WorkloadAccount)
	dev.onHost().kubectl("create", "secret", "generic", copyOf("taken"), "--from-literal=OWNER=host")
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: %s}, " +
		"spec: {containers: [{name: c, image: app.test/app, envFrom: [{secretRef: {name: %[1]s, optional: true}}]}]}}"
	dev.apply(pod, "taken")
	dev.awaitCondition("pod/taken", synced, `False/NameTaken/the host has a Secret "taken"`)

	t.Log("one that the host puts into every namespace comes after the pod")
	dev.apply(pod, "replicated")
	dev.awaitCondition("pod/replicated", "Ready", "True/")
	dev.onHost().kubectl("create", "secret", "generic", "replicated", "--from-literal=OWNER=host")
	dev.kubectl("create", "secret", "generic", "replicated", "--from-literal=OWNER=tenant")
	used := dev.onHost().get("pod/replicated", "{..secretRef.name}")
	dev.Expect(dev.onHost().secret(used, "OWNER")).To(gomega.Equal("tenant"), "the pod's Secret")
	dev.Expect(dev.onHost().secret("replicated", "OWNER")).To(gomega.Equal("host"), "the host's Secret")
}

func TestAPodOfFormatV1KeepsItsCopyUnderThePlainName(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newOpenNamespace()
	dev.kubectl("create", "secret", "generic", "password", "--from-literal=value=old")
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: web, %s}, spec: {%s, " +
		"volumes: [{name: v, secret: {secretName: password}}], containers: [{name: c, image: app.test/app}]}}"
	marks := func(source string) string {
		return fmt.Sprintf("labels: {%s: %s}, annotations: {%s: %s, %s/source-name: %s}", tenant.Label, dev.id,
			tenant.SourceUIDAnnotation, dev.get(source, "{.metadata.uid}"), tenant.Domain, path.Base(source))
	}
	// The gate keeps the agent from sending the pod, so that the test can put there what that release did.
	dev.apply(pod, "", "schedulingGates: [{name: test/wait}]")
	dev.onHost().apply(pod, marks("pod/web"), "serviceAccountName: nestling-workload, automountServiceAccountToken: false")
	dev.patch("pod/web", "{spec: {schedulingGates: null}}")
	dev.awaitCondition("pod/web", "Ready", "True/")
	dev.patch("secret/password", "{stringData: {value: new}}")
	dev.Eventually(func() string { return dev.onHost().secret("password", "value") }).Should(gomega.Equal("new"))
	dev.delete("pod/web")
	dev.onHost().awaitGone("secret/password")
}

func TestASchedulerInTheTenantPlacesItsPodsAndATokenNamesTheNode(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	dev.apply("{apiVersion: v1, kind: Pod, metadata: {name: own}, " +
		"spec: {schedulerName: mine, containers: [{name: c, image: app.test/app}]}}")
	dev.awaitCondition("pod/own", synced, "False/WaitingForScheduler")
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: dev.namespace, Name: "own"}}
	binding := &corev1.Binding{ObjectMeta: pod.ObjectMeta, Target: corev1.ObjectReference{Name: "node"}}
	dev.Expect(dev.api.SubResource("binding").Create(t.Context(), pod, binding)).To(gomega.Succeed())
	dev.awaitCondition("pod/own", "Ready", "True/")

	dev.startPod("usual")
	dev.Eventually(func() ([]byte, error) {
		token := dev.onHost().secret("nestling.token."+tenant.Hash("usual"), "0")
		return base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])
	}).Should(gomega.ContainSubstring(`"node":{"name":"node"`))
}

func TestRefusalsShowOnThePod(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	const (
		hostPath           = `--overrides={"spec": {"volumes": [{"name": "root", "hostPath": {"path": "/"}}]}}`
		shortContainerName = `--overrides={"spec": {"containers": [{"name": "c", "image": "app.test/app"}]}}`
	)
	for pod, c := range map[string]struct{ flag, want string }{
		"disk":                   {hostPath, "spec.volumes[0].hostPath is not allowed"},
		"network":                {`--overrides={"spec": {"hostNetwork": true}}`, "spec.hostNetwork is not allowed"},
		"privileged":             {"--privileged", "securityContext.privileged=true"},
		strings.Repeat("n", 200): {shortContainerName, "metadata.name is not allowed"},
	} {
		run := []string{"run", pod, "--image=app.test/app", "--labels=app=refused", c.flag}
		// The API server does without a warning that takes the agent too long.
		warning := func() error { return dev.try(append(run, "--dry-run=server", "--warnings-as-errors")...) }
		dev.Eventually(warning).Should(failWith("created", "Warning: ", c.want))
		dev.kubectl(run...)
		dev.awaitCondition("pod/"+pod, synced, c.want)
		dev.awaitEvent("pod/"+pod, c.want)
	}
	dev.Expect(dev.onHost().kubectl("get", "pods", "-o", "name")).To(gomega.BeEmpty(), "the host's pods")
}

func TestAPodWhoseAccountIsGoneSaysSoAndStartsWhenItIsBack(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	dev.kubectl("create", "serviceaccount", "robot")
	dev.apply(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {serviceAccountName: robot, schedulingGates: [{name: test/wait}],
		containers: [{name: c, image: app.test/app}]}}`)
	dev.kubectl("delete", "serviceaccount", "robot")
	dev.patch("pod/web", `{"spec": {"schedulingGates": null}}`)
	dev.awaitCondition("pod/web", synced, `False/NoToken/cannot get a token for the ServiceAccount "robot"`)
	dev.kubectl("create", "serviceaccount", "robot")
	dev.awaitCondition("pod/web", "Ready", "True/")
	dev.Expect(dev.get("pod/web", "{.status.conditions}")).NotTo(hold("NoToken"))
}

func TestTheAutoscalerIsToldWhatItWouldHaveMadeOfTheTenantsPod(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	const safeToEvictField = `{.metadata.annotations.cluster-autoscaler\.kubernetes\.io/safe-to-evict}`
	dev.startPod("bare")
	dev.kubectl("create", "deployment", "web", "--image=app.test/app")
	replica := "pod/" + dev.awaitNewPod("app", "web", "")
	evictable := dev.onHost().get("pod/bare", safeToEvictField) + "/" + dev.onHost().get(replica, safeToEvictField)
	dev.Expect(evictable).To(gomega.Equal("/true"), "a bare pod and a replica")
	dev.kubectl("annotate", replica, safeToEvict+"=false")
	dev.onHost().await(replica, safeToEvictField, "false")
}

func TestAClaimsDataIsNeverSilentlyLost(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	claim := func(name, spec string) string {
		return "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name + "}, " +
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}, " + spec + "}}\n"
	}
	dev.apply("%s", claim("lost", "")+claim("kept", "")+claim("freed", "")+claim("thief", "volumeName: anything")+`
		---
		apiVersion: v1
		kind: Pod
		metadata: {name: user}
		spec:
		  containers: [{name: c, image: app.test/app,
		      volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}, {name: c, mountPath: /c}]}]
		  volumes:
		  - {name: a, persistentVolumeClaim: {claimName: lost}}
		  - {name: b, persistentVolumeClaim: {claimName: kept}}
		  - {name: c, persistentVolumeClaim: {claimName: freed}}`)
	dev.awaitCondition("pod/user", "Ready", "True/")
	dev.awaitEvent("persistentvolumeclaim/thief", "spec.volumeName is not allowed")
	for _, name := range []string{"lost", "kept"} {
		dev.await("persistentvolumeclaim/"+name, "{.status.phase}", "Bound")
	}
	volume := "persistentvolume/" + dev.get("persistentvolumeclaim/kept", "{.spec.volumeName}")
	dev.Expect(dev.get(volume, "{.spec.hostPath}{.spec.nodeAffinity}")).To(gomega.BeEmpty(), "the host's details of the volume")
	dev.patch(volume, `{"spec": {"persistentVolumeReclaimPolicy": "Retain"}}`)

	dev.kubectl("delete", "pod/user", "persistentvolumeclaim/kept", "persistentvolumeclaim/freed")
	dev.onHost().kubectl("delete", "persistentvolumeclaim/lost", "--wait=false")
	dev.await("persistentvolumeclaim/lost", "{.status.phase}", "Lost")
	dev.onHost().awaitGone("persistentvolumeclaim/freed")
	dev.awaitOutputContaining(`the host keeps the volume of an earlier claim "kept"`, "events")
	hostClaims := dev.onHost().kubectl("get", "persistentvolumeclaims", "-o", "name")
	dev.Expect(hostClaims).To(gomega.Equal("persistentvolumeclaim/kept"), "the host's claims")
}

func TestAPodWhoseRuntimeTheHostWouldNotUseGetsANodeAndDoesNotRun(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	for _, handler := range []string{"runsc", "runc"} {
		class := dev.namespace + "-" + handler
		dev.apply("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: %s}, handler: %s}", class, handler)
		dev.putPodWith(handler, "", "nodeSelector: {kubernetes.io/hostname: node}, runtimeClassName: "+class, "")
	}
	dev.awaitCondition("pod/runsc", synced,
		`False/Refused/spec.runtimeClassName is not allowed: the host would not use the handler "runsc"`)
	dev.await("pod/runsc", "{.spec.nodeName} {.status.phase}", "node Pending")
	dev.awaitCondition("pod/runc", "Ready", "True/")
	dev.Expect(dev.onHost().kubectl("get", "pods", "-o", "name")).To(gomega.Equal("pod/runc"), "the host's pods")
	dev.delete("pod/runsc")
	dev.awaitGone("pod/runsc")
}

func TestATenantPublishesItsSigningKeysUnderItsIssuer(t *testing.T) {
	t.Parallel()
	discovery := sharedTenant(t).kubectl("get", "--raw", "/.well-known/openid-configuration")
	gomega.NewWithT(t).Expect(discovery).To(hold(`"jwks_uri":"https://kubernetes.default.svc.cluster.local/openid/v1/jwks"`))
}
