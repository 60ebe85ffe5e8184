package translate

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"nestling.example/nestling/tenant"
	_ "nestling.example/nestling/test/seeded"
)

var dev = Tenant{ID: "dev-aaaaaaaaaaaa", Config: tenant.Config{
	APIServerIP: "10.96.0.7", AgentIP: "10.96.0.8", ServiceDomain: "cluster.local", AgentHost: "dev-vn-agent.team.svc",
	Limits: tenant.Limits{Source: `NestedPolicy "strict"`, Images: anything, ServiceTypes: anything, StorageClasses: anything},
}}

var anything = tenant.Allowed{"*"}

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	var parsed T
	if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", "")), &parsed); err != nil {
		t.Fatal(err)
	}
	return &parsed
}

func podWith(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "uid-1", Labels: map[string]string{"app": "web"}},
		Spec:       *parse[corev1.PodSpec](t, spec),
	}
}

func translated(t *testing.T, source *corev1.Pod, around Surroundings) *corev1.Pod {
	t.Helper()
	before := source.DeepCopy()
	pod, err := dev.Pod(source, around)
	if err != nil {
		t.Fatal(err)
	}
	same(t, "the source afterwards", source, before)
	return pod
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !equality.Semantic.DeepEqual(got, want) {
		gotText, _ := yaml.Marshal(got)
		wantText, _ := yaml.Marshal(want)
		t.Errorf("%s:\n%s\nwant:\n%s", what, gotText, wantText)
	}
}

// This fails when a Kubernetes upgrade adds a field. Decide on it in allowlist.go.
func TestEveryFieldIsAllowedDroppedOrRefused(t *testing.T) {
	reached := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(current reflect.Type) {
		for current.Kind() == reflect.Pointer || current.Kind() == reflect.Slice {
			current = current.Elem()
		}
		if current.Kind() != reflect.Struct || isScalar(current) || reached[current] {
			return
		}
		reached[current] = true
		if _, listed := rules()[current]; !listed {
			t.Errorf("%v is not in the allowlist", current)
		}
		for i, rule := range rules()[current] {
			switch rule.verdict {
			case unlisted:
				t.Errorf("%v.%s is neither allowed nor refused", current, rule.name)
			case allowed:
				visit(current.Field(i).Type)
			}
		}
	}
	visit(of[corev1.PodSpec]())
	visit(of[networkingv1.IngressSpec]())
	visit(of[corev1.ServiceSpec]())
	visit(of[corev1.PersistentVolumeClaimSpec]())
	visit(of[gatewayv1.HTTPRouteSpec]())
	visit(of[gatewayv1.GRPCRouteSpec]())
	visit(of[gatewayv1.TLSRouteSpec]())
	for listed := range rules() {
		if !reached[listed] {
			t.Errorf("no allowed field leads to %v", listed)
		}
	}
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
		_, err := dev.Pod(podWith(t, spec), Surroundings{})
		if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Field != want {
			t.Errorf("%s: got %v, want a refusal of %s", spec, err, want)
		}
	}
}

func TestAHostPodHasNothingThatSpeaksToTheHost(t *testing.T) {
	source := podWith(t, `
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

	same(t, "identity", []string{pod.Namespace, pod.Name, pod.Labels[tenant.Label], string(tenant.SourceUID(pod))},
		[]string{"dev-aaaaaaaaaaaa--shop", "web", "dev-aaaaaaaaaaaa", "uid-1"})
	same(t, "account, priority and node", []string{pod.Spec.ServiceAccountName, pod.Spec.PriorityClassName, pod.Spec.NodeName},
		[]string{tenant.WorkloadAccount, tenant.WorkloadPriority, ""})
	same(t, "tolerations", pod.Spec.Tolerations, source.Spec.Tolerations[1:])
	same(t, "affinity", pod.Spec.Affinity.NodeAffinity, parse[corev1.NodeAffinity](t,
		"requiredDuringSchedulingIgnoredDuringExecution: "+
			"{nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [node-1]}]}]}"))
	same(t, "the token volume", pod.Spec.Volumes[0].Projected, parse[corev1.ProjectedVolumeSource](t,
		"sources: [{secret: {name: "+TokenSecretName("web")+", items: [{key: '0', path: token}]}}, "+
			"{configMap: {name: "+CopyName("kube-root-ca.crt")+"}}]"))
	for _, keys := range []map[string]string{pod.Labels, pod.Annotations} {
		for key := range keys {
			if !IsOurs(key) {
				t.Errorf("%s reaches the host as it is", key)
			}
		}
	}
	same(t, "its own variables", pod.Spec.Containers[0].Env, source.Spec.Containers[0].Env)
	same(t, "the API's", pod.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name, ServiceVariables)
}

func TestAffinityCountsOnlyThisTenantsPods(t *testing.T) {
	around := Surroundings{Namespaces: []*corev1.Namespace{
		{ObjectMeta: metav1.ObjectMeta{Name: "db", Labels: map[string]string{"tier": "data"}}},
		{ObjectMeta: metav1.ObjectMeta{Name: "shop"}},
	}}
	const selector = "labelSelector: {matchLabels: " +
		"{label.nestling.cluster.x-k8s.io/app: web, nestling.cluster.x-k8s.io/tenant: dev-aaaaaaaaaaaa}}"
	for scope, want := range map[string]string{
		"namespaces: []":        selector,
		"namespaces: [db]":      selector + "\nnamespaces: [dev-aaaaaaaaaaaa--db]",
		"namespaceSelector: {}": selector + "\nnamespaceSelector: {matchLabels: {nestling.cluster.x-k8s.io/tenant: dev-aaaaaaaaaaaa}}",
		"namespaceSelector: {matchLabels: {tier: data}}": selector + "\nnamespaces: [dev-aaaaaaaaaaaa--db]",
		"namespaceSelector: {matchLabels: {tier: none}}": "{}",
	} {
		source := podWith(t, "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
			"[{labelSelector: {matchLabels: {app: web}}, "+scope+"}]}}")
		got := translated(t, source, around).Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
		same(t, scope, &got, parse[corev1.PodAffinityTerm](t, want))
	}
}

func TestReferencesAreOptionalOnlyIfEveryUseIs(t *testing.T) {
	same(t, "references", References(podWith(t, `
		imagePullSecrets: [{name: pull}, {name: ""}]
		volumes: [{name: a, secret: {secretName: both, optional: true}},
		  {name: b, projected: {sources: [{configMap: {name: both, optional: true}}]}}]
		initContainers: [{name: c, env: [{name: X, valueFrom: {secretKeyRef: {name: both, key: k}}}],
		  envFrom: [{configMapRef: {name: env}}]}]`)),
		[]Reference{{Secret, "pull", true}, {Secret, "both", false}, {ConfigMap, "both", true}, {ConfigMap, "env", false}})
}

func TestAnUpdateFollowsTheTenantAndKeepsWhatTheHostAdded(t *testing.T) {
	source := podWith(t, "containers: [{name: web, image: 'web:1'}]")
	host := translated(t, source, Surroundings{})
	host.Labels["added-by"], host.Spec.Containers[0].Image = "host", "mirror.test/web:1"
	same(t, "an unchanged pod", dev.UpdatedPod(source, dev.WithMetadata(source, host)), host)

	source.Labels, source.Spec.Containers[0].Image = map[string]string{"x.test/tier": "front"}, "web:2"
	same(t, "the spec beside new labels", dev.WithMetadata(source, host).Spec, host.Spec)
	updated := dev.UpdatedPod(source, dev.WithMetadata(source, host))
	same(t, "labels", updated.Labels,
		map[string]string{"added-by": "host", tenant.Label: string(dev.ID), "x.test." + labelDomain + "/tier": "front"})
	same(t, "image", updated.Spec.Containers[0].Image, "web:2")
}

func TestASelectorPicksTheSamePodsOnBothSides(t *testing.T) {
	keys := rapid.SampledFrom([]string{
		"a", "b", "x/a", "x.y/a", "label/a", labelDomain + "/a", tenant.Label, strings.Repeat("long.", 50) + "x/a",
	})
	sets := rapid.MapOfN(keys, rapid.SampledFrom([]string{"1", "2"}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		source := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: sets.Draw(t, "labels")}}
		selector := &metav1.LabelSelector{
			MatchLabels: sets.Draw(t, "wanted"),
			MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: keys.Draw(t, "absent"), Operator: metav1.LabelSelectorOpDoesNotExist},
			},
		}
		inTenant, _ := metav1.LabelSelectorAsSelector(selector)
		onHost, err := metav1.LabelSelectorAsSelector(dev.Selector(selector))
		if err != nil || inTenant.Matches(labels.Set(source.Labels)) != onHost.Matches(labels.Set(dev.podMeta(source).Labels)) {
			t.Fatalf("%v and %v disagree: %v", inTenant, onHost, err)
		}
	})
}

func TestNoTenantNameSpellsAReservedOne(t *testing.T) {
	names := []string{
		"plain", CopyName("plain"), "kube-root-ca.crt", CopyName("kube-root-ca.crt"), TokenSecretName("web"), strings.Repeat("n", 253),
	}
	taken := []string{"plain", "kube-root-ca.crt", TokenSecretName("web")}
	for _, name := range names {
		onHost := CopyName(name)
		if slices.Contains(taken, onHost) || len(validation.IsDNS1123Subdomain(onHost)) > 0 {
			t.Errorf("%q becomes %q", name, onHost)
		}
		taken = append(taken, onHost)
	}
}
