package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/tenant"
)

// Each object goes to the tenant's API as its admin, and to the host with the agent's token.
func TestNeitherTheTenantNorItsAgentsTokenGetsPastTheAllowlist(t *testing.T) {
	t.Parallel()
	dev, other := sharedTenant(t).newOpenNamespace(), newHollowTenant(t, "", "")
	thief := dev.home.withToken(dev.home.kubectl("create", "token", "dev-vn-agent")).in(dev.onHost().namespace)
	mark := tenant.Label + ": " + string(dev.id)
	const asAgent = "serviceAccountName: nestling-workload, automountServiceAccountToken: false, priorityClassName: nestling-workload, "
	pod := func(name, labels, spec, container string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {%s}}, "+
			"spec: {%s containers: [{name: c, image: app.test/app, %s}]}}", name, labels, spec, container)
	}
	steal := func(text string) error {
		objects, err := manifest.Decode("the test", []byte(text))
		dev.Expect(err).NotTo(gomega.HaveOccurred())
		objects[0].SetNamespace(thief.namespace)
		return thief.api.Create(t.Context(), objects[0].Unstructured, client.DryRunAll)
	}
	dev.Eventually(steal).WithArguments(pod("control", mark, asAgent, "")).Should(gomega.Succeed())

	for name, c := range map[string]struct{ spec, container, field, byHost string }{
		"host-path":    {"volumes: [{name: v, hostPath: {path: /}}],", "", "spec.volumes[0].hostPath", "hostPath"},
		"nfs":          {"volumes: [{name: v, nfs: {server: a.test, path: /}}],", "", "spec.volumes[0].nfs", "spec.volumes"},
		"csi":          {"volumes: [{name: v, csi: {driver: a.test}}],", "", "spec.volumes[0].csi", "spec.volumes"},
		"host-network": {"hostNetwork: true,", "", "spec.hostNetwork", "hostNetwork"},
		"host-pid":     {"hostPID: true,", "", "spec.hostPID", "hostPID"},
		"host-port":    {"", "ports: [{containerPort: 80, hostPort: 80}]", "hostPort", "hostPort"},
		"probe":        {"", "livenessProbe: {tcpSocket: {host: a.test, port: 80}}", "tcpSocket.host", "host"},
		"privileged":   {"", "securityContext: {privileged: true}", "privileged", "privileged"},
		"scheduler":    {"schedulerName: mine,", "", "WaitingForScheduler", "spec.schedulerName"},
	} {
		dev.apply("%s", pod(name, "", c.spec, c.container))
		dev.awaitCondition("pod/"+name, synced, c.field)
		dev.Expect(steal(pod(name, mark, asAgent+c.spec, c.container))).To(failWith(c.byHost))
	}

	// The agent makes these harmless, and the host refuses them as they are.
	const (
		repel = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {a: b}}, %s}]}},"
		hostToken = "volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: t}}]}}],"
		tolerant  = "tolerations: [{operator: Exists}],"
	)
	dangerous := fmt.Sprintf(repel, "namespaceSelector: {}") + hostToken + tolerant + "priorityClassName: system-node-critical,"
	dev.apply("%s", pod("harmless", "sidecar.istio.io/inject: 'true'", dangerous, ""))
	dev.awaitCondition("pod/harmless", "Ready", "True/")
	onHost := dev.onHost().kubectl("get", "pod/harmless", "-o", "yaml")
	dev.Expect(squeezed(onHost)).To(hold("priorityClassName: nestling-workload", "namespaceSelector: matchLabels: "+mark))
	for _, leftOut := range []string{"serviceAccountToken:", "\n    sidecar.istio.io/inject", "\n  - operator: Exists\n"} {
		dev.Expect(onHost).NotTo(hold(leftOut))
	}
	object := func(kind, metadata, rest string) string {
		return fmt.Sprintf("{%s, metadata: {name: x, labels: {%s}, %s}, %s}", kind, mark, metadata, rest)
	}
	const (
		service, ports = "apiVersion: v1, kind: Service", "ports: [{port: 80}]"
		claim          = "apiVersion: v1, kind: PersistentVolumeClaim"
		size           = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}"
		secret         = "apiVersion: v1, kind: Secret"
	)
	for _, control := range []string{
		object(service, "", "spec: {"+ports+"}"), object(claim, "", "spec: {"+size+"}"), object(secret, "", "type: Opaque"),
	} {
		dev.Expect(steal(control)).To(gomega.Succeed())
	}
	agentPod := func(spec string) string { return pod("x", mark, asAgent+spec, "") }
	automounting := strings.Replace(asAgent, "false", "true", 1)
	critical := strings.Replace(asAgent, "ClassName: nestling-workload", "ClassName: system-node-critical", 1)
	tokenSecret := object(secret, "annotations: {kubernetes.io/service-account.name: default}",
		"type: kubernetes.io/service-account-token")
	for stolen, field := range map[string]string{
		agentPod(fmt.Sprintf(repel, "namespaceSelector: {}")):     "spec.affinity",
		agentPod(fmt.Sprintf(repel, "namespaces: [kube-system]")): "spec.affinity",
		agentPod(hostToken): "spec.volumes",
		agentPod("terminationGracePeriodSeconds: 3601,"): "spec.terminationGracePeriodSeconds",
		agentPod(tolerant):                                              "spec.tolerations",
		agentPod("nodeName: another,"):                                  "spec.nodeName",
		pod("x", mark, automounting, ""):                                "automountServiceAccountToken",
		pod("x", mark, critical, ""):                                    "spec.priorityClassName",
		pod("x", mark+", sidecar.istio.io/inject: 'true'", asAgent, ""): "metadata.labels",
		pod("x", tenant.Label+": "+string(other.id), asAgent, ""):       "the tenant's mark",

		object(service, "", "spec: {externalIPs: [203.0.113.1], "+ports+"}"):                              "spec.externalIPs",
		object(service, "", "spec: {type: ExternalName, externalName: a.test}"):                           "spec.externalName",
		object(service, "annotations: {dns.test/name: bank}", "spec: {"+ports+"}"):                        "metadata.annotations",
		object(claim, "", "spec: {volumeName: anothers, "+size+"}"):                                       "spec.volumeName",
		object(claim, "", "spec: {storageClassName: '', "+size+"}"):                                       "spec.storageClassName",
		object(claim, "", "spec: {dataSourceRef: {apiGroup: a.test, kind: Importer, name: x}, "+size+"}"): "spec.dataSourceRef",

		object(secret, "finalizers: [a.test/forever]", "type: Opaque"): "metadata.finalizers",

		tokenSecret: "nestling-agent-",
		object("apiVersion: networking.k8s.io/v1, kind: Ingress", "", "spec: {rules: [{host: bank.test}]}"):          "spec.rules",
		object("apiVersion: networking.k8s.io/v1, kind: NetworkPolicy", "", "spec: {podSelector: {}, egress: [{}]}"): "cannot create",
	} {
		dev.Expect(steal(stolen)).To(failWith(field))
	}
	dev.Expect(dev.tryApply("%s", object(service, "", "spec: {externalIPs: [203.0.113.1], "+ports+"}"))).To(failWith("spec.externalIPs"))
	dev.apply("%s", object(claim, "", "spec: {volumeName: anothers, "+size+"}"))
	dev.awaitEvent("persistentvolumeclaim/x", "spec.volumeName is not allowed")

	t.Log("the token stays in its namespaces and cannot change their NetworkPolicies")
	thief.kubectl("annotate", "pod/harmless", tenant.Domain+"/refreshed=now")
	setStatus := func(status string) error {
		target := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: thief.namespace, Name: "harmless"}}
		patch := client.RawPatch(types.StrategicMergePatchType, []byte(`{"status": `+status+`}`))
		return thief.api.Status().Patch(t.Context(), target, patch)
	}
	dev.Expect(setStatus(`{"conditions": [{"type": "a.test/gate", "status": "True"}]}`)).To(gomega.Succeed())
	refusal := setStatus(`{"podIP": "10.244.0.1", "podIPs": [{"ip": "10.244.0.1"}, {"$patch": "replace"}]}`)
	dev.Expect(refusal).To(failWith("status.podIP is the kubelet's"))
	for _, command := range []string{
		"delete networkpolicy nestling-closed", "delete resourcequota nestling",
		"label namespace " + thief.namespace + " a=b", "create token nestling-workload",
		"get secrets -n " + dev.home.namespace, "get pods -n " + other.onHost().namespace,
		"get pods -A", "get --raw /api/v1/nodes/any/proxy/pods",
	} {
		dev.Expect(thief.try(strings.Fields(command)...)).To(failWith("forbidden"))
	}

	t.Log("its requests have a queue of their own on the host")
	config := thief.connection.Config
	asThief, err := rest.HTTPClientFor(config)
	dev.Expect(err).NotTo(gomega.HaveOccurred())
	response, err := asThief.Get(strings.TrimSuffix(config.Host, "/") + "/api/v1/namespaces/" + thief.namespace)
	dev.Expect(err).NotTo(gomega.HaveOccurred())
	defer response.Body.Close()
	dev.Expect(response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID)).
		To(gomega.Equal(dev.home.get("prioritylevelconfiguration/nestling-agents", "{.metadata.uid}")))
}
