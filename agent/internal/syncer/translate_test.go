package syncer

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

func TestAHostBudgetHasTheNumberThatTheTenantHasWorkedOut(t *testing.T) {
	for spec, picks := range map[string]bool{"maxUnavailable: 1, selector: {}": true, "minAvailable: 50%, selector: {}": true, "": false} {
		source := fixture.Parse[policyv1.PodDisruptionBudget](t, "{spec: {"+spec+"}, status: {desiredHealthy: 3}}")
		host := hostBudget(fixture.Tenant(), source)
		selector, err := metav1.LabelSelectorAsSelector(host.Spec.Selector)
		own := labels.Set{tenant.Label: string(fixture.Tenant().ID)}
		overdue, others := labels.Merge(own, labels.Set{translate.OverdueLabel: "true"}), labels.Set{tenant.Label: "other"}
		fixture.Same(t, spec, []any{err, host.Spec.MinAvailable.String(), host.Spec.MaxUnavailable == nil}, []any{nil, "3", true})
		fixture.Same(t, spec, []bool{selector.Matches(own), selector.Matches(overdue), selector.Matches(others)},
			[]bool{picks, false, false})
	}
}

func TestAPolicysPeersAreInTheTenantsHostNamespaces(t *testing.T) {
	namespaces := []*corev1.Namespace{
		fixture.Parse[corev1.Namespace](t, "metadata: {name: shop, labels: {team: a}}"),
		fixture.Parse[corev1.Namespace](t, "metadata: {name: blog}"),
	}
	const from = "ingress: [{from: [{namespaceSelector: {matchLabels: {team: %s}}}]}], policyTypes: [%s]"
	for spec, want := range map[string][]string{
		fmt.Sprintf(from, "a", "Ingress"): {"dev-aaaaaaaaaaaa", "dev-aaaaaaaaaaaa--shop"},
		fmt.Sprintf(from, "b", "Ingress"): {"dev-aaaaaaaaaaaa"},
		fmt.Sprintf(from, "a", "Egress"):  nil,
	} {
		source := fixture.Parse[networkingv1.NetworkPolicy](t, "{metadata: {name: web}, spec: {"+spec+"}}")
		record, err := policyRecord(fixture.Tenant(), "shop", []*networkingv1.NetworkPolicy{source}, namespaces)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, rule := range fixture.Parse[networkingv1.NetworkPolicySpec](t, record.Data["web"]).Ingress {
			got = rule.From[0].NamespaceSelector.MatchExpressions[0].Values
		}
		fixture.Same(t, spec, got, want)
	}
}
