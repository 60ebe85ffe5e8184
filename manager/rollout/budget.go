package rollout

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

// protect lets a drain take one pod of a component at a time. A lone pod gets no budget, which would block it for good.
func protect(ctx context.Context, set owned.Set, component tenant.Component, replicas int32) error {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: set.Meta(set.Cluster.ObjectName(component))}
	if replicas <= 1 {
		return set.Remove(ctx, budget)
	}
	budget.Spec = policyv1.PodDisruptionBudgetSpec{
		Selector:       &metav1.LabelSelector{MatchLabels: set.Cluster.Selector(component)},
		MaxUnavailable: new(intstr.FromInt32(1)), UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}
	return set.Apply(ctx, budget)
}
