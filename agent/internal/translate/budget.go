package translate

import (
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Budget returns the host's copy of a disruption budget. The host does not know the controllers that a
// percentage or maxUnavailable refers to, so it gets the number that the tenant has worked out.
func (t Tenant) Budget(source *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudget {
	selector := t.Selector(source.Spec.Selector)
	if selector != nil {
		notOverdue := metav1.LabelSelectorRequirement{Key: OverdueLabel, Operator: metav1.LabelSelectorOpDoesNotExist}
		selector.MatchExpressions = append(selector.MatchExpressions, notOverdue)
	}
	return &policyv1.PodDisruptionBudget{ObjectMeta: t.Meta(source, source.Name), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector:                   selector,
		MinAvailable:               new(intstr.FromInt32(source.Status.DesiredHealthy)),
		UnhealthyPodEvictionPolicy: source.Spec.UnhealthyPodEvictionPolicy,
	}}
}
