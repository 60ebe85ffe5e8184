package hostpod

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

var dev = fixture.Tenant()

func translated(t *testing.T, source *corev1.Pod, around Surroundings) *corev1.Pod {
	t.Helper()
	before := source.DeepCopy()
	pod, err := For(dev, source, around)
	if err != nil {
		t.Fatal(err)
	}
	fixture.Same(t, "the source afterwards", source, before)
	return pod
}

func TestRefusalsNameTheField(t *testing.T) {
	for spec, want := range map[string]string{
		"hostPID: true": "spec.hostPID",
		"volumes: [{name: a, emptyDir: {}}, {name: b, nfs: {server: s, path: /}}]": "spec.volumes[1].nfs",
		"initContainers: [{name: a, ports: [{containerPort: 1, hostPort: 1}]}]":    "spec.initContainers[0].ports[0].hostPort",
		"containers: [{name: a, livenessProbe: {httpGet: {port: 1, host: elsewhere.test}}}]": "spec.containers[0]." +
			"livenessProbe.httpGet.host",
		"volumes: [{name: a, projected: {sources: [{clusterTrustBundle: {path: p}}]}}]": "spec.volumes[0]." +
			"projected.sources[0].clusterTrustBundle",
	} {
		_, err := For(dev, fixture.Pod(t, spec), Surroundings{})
		if refusal, ok := errors.AsType[*translate.Refusal](err); !ok || refusal.Field != want {
			t.Errorf("%s: got %v, want a refusal of %s", spec, err, want)
		}
	}
}

func TestAHostPodHasNothingThatSpeaksToTheHost(t *testing.T) {
	source := fixture.Pod(t, `
		serviceAccountName: admin
		priorityClassName: system-node-critical
		priority: 2000001000
		nodeName: node-1
		tolerations: [{operator: Exists}, {key: node.kubernetes.io/not-ready, effect: NoExecute, operator: Exists}]
		volumes: [{name: token, projected: {sources: [{serviceAccountToken: {path: token}}, {configMap: {name: kube-root-ca.crt}}]}}]
		containers: [{name: web, env: [{name: KUBERNETES_SERVICE_PORT, value: "8443"}]}]`)
	source.Labels[tenant.Label] = "another-tenant"
	source.Annotations = map[string]string{"sidecar.istio.io/inject": "true", tenant.SourceUIDAnnotation: "forged"}
	pod := translated(t, source, Surroundings{})

	fixture.Same(t, "identity", []string{pod.Namespace, pod.Name, pod.Labels[tenant.Label], string(tenant.SourceUID(pod))},
		[]string{"dev-aaaaaaaaaaaa--shop", "web", "dev-aaaaaaaaaaaa", "uid-1"})
	fixture.Same(t, "account, priority and node", []string{pod.Spec.ServiceAccountName, pod.Spec.PriorityClassName, pod.Spec.NodeName},
		[]string{tenant.WorkloadAccount, tenant.WorkloadPriority, ""})
	fixture.Same(t, "tolerations", pod.Spec.Tolerations, source.Spec.Tolerations[1:])
	fixture.Same(t, "affinity", pod.Spec.Affinity.NodeAffinity, fixture.Parse[corev1.NodeAffinity](t,
		"requiredDuringSchedulingIgnoredDuringExecution: "+
			"{nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [node-1]}]}]}"))
	fixture.Same(t, "the token volume", pod.Spec.Volumes[0].Projected, fixture.Parse[corev1.ProjectedVolumeSource](t,
		"sources: [{secret: {name: "+translate.TokenSecretName("web")+", items: [{key: '0', path: token}]}}, "+
			"{configMap: {name: "+translate.CopyName("kube-root-ca.crt")+"}}]"))
	for _, keys := range []map[string]string{pod.Labels, pod.Annotations} {
		for key := range keys {
			if !translate.IsOurs(key) {
				t.Errorf("%s reaches the host as it is", key)
			}
		}
	}
	fixture.Same(t, "its own variables", pod.Spec.Containers[0].Env, source.Spec.Containers[0].Env)
	fixture.Same(t, "the API's", pod.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name, ServiceVariables)
}

func TestReferencesAreOptionalOnlyIfEveryUseIs(t *testing.T) {
	fixture.Same(t, "references", References(fixture.Pod(t, `
		imagePullSecrets: [{name: pull}, {name: ""}]
		volumes: [{name: a, secret: {secretName: both, optional: true}},
		  {name: b, projected: {sources: [{configMap: {name: both, optional: true}}]}}]
		initContainers: [{name: c, env: [{name: X, valueFrom: {secretKeyRef: {name: both, key: k}}}],
		  envFrom: [{configMapRef: {name: env}}]}]`)),
		[]Reference{
			{translate.Secret, "pull", true}, {translate.Secret, "both", false}, {translate.ConfigMap, "both", true},
			{translate.ConfigMap, "env", false},
		})
}

func TestAPodIsRefusedRatherThanRunWithoutWhatConfinesIt(t *testing.T) {
	racks := []*corev1.Node{fixture.Parse[corev1.Node](t, "metadata: {labels: {rack: a}}")}
	apart := "spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: KEY}]}}}"
	for pod, want := range map[string]string{
		"metadata: {annotations: {io.kubernetes.cri.untrusted-workload: 'true'}}":    "untrusted-workload]",
		"metadata: {annotations: {io.kubernetes.cri.untrusted-workload: 'false'}}":   "",
		"metadata: {annotations: {io.kubernetes.cri-o.userns-mode: auto}}":           "userns-mode]",
		"metadata: {annotations: {seccomp-profile.kubernetes.cri-o.io/POD: a.test}}": "POD]",
		strings.Replace(apart, "KEY", "rack", 1):                                     "[0].topologyKey",
		strings.Replace(apart, "KEY", corev1.LabelHostname, 1):                       "",
	} {
		_, err := For(dev, fixture.Parse[corev1.Pod](t, pod), Surroundings{Nodes: racks})
		refusal, refused := errors.AsType[*translate.Refusal](err)
		if refused != (want != "") || refused && !strings.HasSuffix(refusal.Field, want) {
			t.Errorf("%s: got %v, want a refusal of %q", pod, err, want)
		}
	}
	for _, spec := range []string{
		"hostUsers: false", "securityContext: {supplementalGroupsPolicy: Strict}", "volumes: [{name: v, emptyDir: {mode: 448}}]",
		"containers: [{name: c, volumeMounts: [{name: v, mountPath: /v, recursiveReadOnly: Enabled}]}]",
	} {
		sent := fixture.Pod(t, spec)
		fixture.Same(t, "refused if kept, and if dropped: "+spec,
			[]bool{CheckKept(sent, sent) != nil, CheckKept(sent, &corev1.Pod{}) != nil},
			[]bool{false, true})
	}
	for _, c := range []struct {
		imposed, class, handler string
		allowed                 bool
	}{
		{"", "gvisor", "runsc", false}, {"gvisor", "kata", "kata", false},
		{"gvisor", "gvisor", "runsc", true}, {"kata", "strong", "kata", true}, {"", "plain", "runc", true},
	} {
		served := dev
		served.Limits.RuntimeClassName = c.imposed
		err := CheckRuntime(served.Limits, &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: c.class}, Handler: c.handler})
		fixture.Same(t, c.class+" on "+c.imposed, err == nil, c.allowed)
	}
}

func TestOnlyAPodWithOneOfNestlingsImagesGetsItsPullSecret(t *testing.T) {
	private := dev
	private.Image, private.PrivateRepositories = "mirror.test/nestling:1", []string{"mirror.test/nestling", "mirror.test/coredns"}
	for spec, want := range map[string][]corev1.LocalObjectReference{
		"containers: [{name: c, image: 'mirror.test/app:1'}]":     nil,
		"containers: [{name: c, image: 'mirror.test/coredns:1'}]": {{Name: tenant.PullSecret}},
		"{subdomain: db, imagePullSecrets: [{name: own}]}":        {{Name: translate.CopyName("own")}, {Name: tenant.PullSecret}},
		"imagePullSecrets: [{name: " + tenant.PullSecret + "}]":   {{Name: translate.CopyName(tenant.PullSecret)}},
	} {
		pod, err := For(private, fixture.Pod(t, spec), Surroundings{})
		fixture.Same(t, spec, pod.Spec.ImagePullSecrets, want)
		fixture.Same(t, "the error", err, nil)
	}
	fixture.Same(t, "a tenant can name it", translate.CopyName(tenant.PullSecret) == tenant.PullSecret, false)
}
