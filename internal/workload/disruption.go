package workload

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// Protect lets a drain take one pod of a component at a time. A lone pod gets no budget, which would block it for good.
func Protect(ctx context.Context, set owned.Set, component tenant.Component, replicas int32) error {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: set.Meta(set.Cluster.ObjectName(component))}
	if replicas <= 1 {
		return set.Prune(ctx, budget)
	}
	budget.Spec = policyv1.PodDisruptionBudgetSpec{
		Selector:       &metav1.LabelSelector{MatchLabels: set.Cluster.Selector(component)},
		MaxUnavailable: new(intstr.FromInt32(1)), UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}
	return set.Apply(ctx, budget)
}

func spread(pods map[string]string) (constraints []corev1.TopologySpreadConstraint) {
	for _, key := range []string{corev1.LabelHostname, corev1.LabelTopologyZone} {
		constraints = append(constraints, corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: &metav1.LabelSelector{MatchLabels: pods},
		})
	}
	return constraints
}

// Pods returns a component's pods, without the evicted ones that stay behind.
func Pods(ctx context.Context, set owned.Set, component tenant.Component) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := set.List(ctx, &pods, client.InNamespace(set.Cluster.Namespace), client.MatchingLabels(set.Cluster.Selector(component)))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	}), err
}

// AwaitStopped returns nil once these components have no pods, and are to have none.
func AwaitStopped(ctx context.Context, set owned.Set, components ...tenant.Component) error {
	for _, component := range components {
		name, deployment, members := client.ObjectKey{Namespace: set.Cluster.Namespace, Name: set.Cluster.ObjectName(component)}, &appsv1.Deployment{}, &appsv1.StatefulSet{}
		pods, err := Pods(ctx, set, component)
		if err := cmp.Or(err, client.IgnoreNotFound(set.Get(ctx, name, deployment)), client.IgnoreNotFound(set.Get(ctx, name, members))); err != nil {
			return err
		}
		if len(pods) > 0 || ptr.Deref(deployment.Spec.Replicas, 0)+ptr.Deref(members.Spec.Replicas, 0) > 0 {
			return report.Waiting("Stopping", "waiting for the %s to stop", component)
		}
	}
	return nil
}

// IsReady reports whether a pod serves, and is not on its way out.
func IsReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}
