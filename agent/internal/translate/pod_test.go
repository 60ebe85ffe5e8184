package translate

import (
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
		hostLabels := labels.Merge(HostLabels(source.Labels), dev.Meta(source, "web").Labels)
		inTenant, _ := metav1.LabelSelectorAsSelector(selector)
		onHost, err := metav1.LabelSelectorAsSelector(dev.Selector(selector))
		if err != nil || inTenant.Matches(labels.Set(source.Labels)) != onHost.Matches(hostLabels) {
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
