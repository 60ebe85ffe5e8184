package translate_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
	_ "nestling.example/nestling/test/seeded"
)

var dev = fixture.Tenant()

func TestASelectorPicksTheSamePodsOnBothSides(t *testing.T) {
	keys := rapid.SampledFrom([]string{
		"a", "b", "x/a", "x.y/a", "label/a", translate.LabelKey("a"), tenant.Label, strings.Repeat("long.", 50) + "x/a",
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
		hostLabels := labels.Merge(translate.HostLabels(source.Labels), dev.Meta(source, "web").Labels)
		inTenant, _ := metav1.LabelSelectorAsSelector(selector)
		onHost, err := metav1.LabelSelectorAsSelector(dev.Selector(selector))
		if err != nil || inTenant.Matches(labels.Set(source.Labels)) != onHost.Matches(hostLabels) {
			t.Fatalf("%v and %v disagree: %v", inTenant, onHost, err)
		}
	})
}

func TestNoTenantNameSpellsAReservedOne(t *testing.T) {
	taken := []string{"plain", "kube-root-ca.crt", translate.TokenSecretName("web")}
	names := slices.Concat(taken, []string{translate.CopyName("plain"), translate.CopyName("kube-root-ca.crt"), strings.Repeat("n", 253)})
	for _, name := range names {
		onHost := translate.CopyName(name)
		if slices.Contains(taken, onHost) || len(validation.IsDNS1123Subdomain(onHost)) > 0 {
			t.Errorf("%q becomes %q", name, onHost)
		}
		taken = append(taken, onHost)
	}
}

func TestOnlyKeysInNestlingsDomainAreOurs(t *testing.T) {
	for key, want := range map[string]bool{
		tenant.Label: true, translate.LabelKey("app"): true, translate.LabelKey("example.com/app"): true,
		"app": false, "not" + tenant.Domain + "/app": false, tenant.Domain + ".example.com/app": false,
	} {
		fixture.Same(t, key, translate.IsOurs(key), want)
	}
}

func TestACopyOfASecretKeepsOnlyATypeThatTheKubeletNeeds(t *testing.T) {
	for asked, want := range map[corev1.SecretType]corev1.SecretType{
		corev1.SecretTypeDockerConfigJson: corev1.SecretTypeDockerConfigJson, corev1.SecretTypeDockercfg: corev1.SecretTypeDockercfg,
		corev1.SecretTypeServiceAccountToken: corev1.SecretTypeOpaque, corev1.SecretTypeTLS: corev1.SecretTypeOpaque,
	} {
		source := fixture.Parse[corev1.Secret](t, "{metadata: {namespace: shop, name: key, uid: u, annotations: {a: b}}, data: {k: dg==}}")
		source.Type = asked
		fixture.Same(t, string(asked), dev.Secret(source),
			&corev1.Secret{ObjectMeta: dev.Meta(source, translate.CopyName("key")), Type: want, Data: source.Data})
	}
}
