package syncer

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/translate"
)

type budget = *policyv1.PodDisruptionBudget

// startBudgets makes the tenant's disruption budgets hold when the host drains a node.
func startBudgets(shared *kinds.Shared, tenantCache informers.SharedInformerFactory, host kubernetes.Interface) {
	inTenant, onHost := shared.TenantClient.PolicyV1().PodDisruptionBudgets, host.PolicyV1().PodDisruptionBudgets
	copier.Start(shared, copier.Rules[budget]{
		Queue: "budgets",
		Kind: kinds.New(shared, inTenant, onHost, kinds.Options[budget]{
			Name: "PodDisruptionBudget", Informer: tenantCache.Policy().V1().PodDisruptionBudgets().Informer(),
			Usage: translate.CopyUsage[budget],
		}),
		Translate: func(pair copier.Pair[budget]) (budget, error) { return hostBudget(pair.Settings, pair.Source), nil },
		Same:      func(wanted, host budget) bool { return equality.Semantic.DeepEqual(wanted.Spec, host.Spec) },
	})
}

// hostBudget returns the host's copy of a disruption budget. The host does not know the controllers that a
// percentage or maxUnavailable refers to, so it gets the number that the tenant has worked out.
func hostBudget(settings translate.Tenant, source budget) budget {
	selector := settings.Selector(source.Spec.Selector)
	if selector != nil {
		notOverdue := metav1.LabelSelectorRequirement{Key: translate.OverdueLabel, Operator: metav1.LabelSelectorOpDoesNotExist}
		selector.MatchExpressions = append(selector.MatchExpressions, notOverdue)
	}
	return &policyv1.PodDisruptionBudget{ObjectMeta: settings.Meta(source, source.Name), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector:                   selector,
		MinAvailable:               new(intstr.FromInt32(source.Status.DesiredHealthy)),
		UnhealthyPodEvictionPolicy: source.Spec.UnhealthyPodEvictionPolicy,
	}}
}
