package controlplane

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// Up to format v2, the controller manager had a Deployment of its own.

// retireFormerControllers removes that Deployment once a pod of the API server has taken over, or none is to run. It returns the
// pods that it still has.
func retireFormerControllers(ctx context.Context, set owned.Set, apiServers []corev1.Pod, replicas int32) ([]corev1.Pod, error) {
	hasTakenOver := func(pod corev1.Pod) bool { return workload.StatusOf(&pod, tenant.ControllerManager).Ready }
	if replicas == 0 || slices.ContainsFunc(apiServers, hasTakenOver) {
		former := set.Meta(set.Cluster.ObjectName(tenant.ControllerManager))
		err := set.Remove(ctx, &appsv1.Deployment{ObjectMeta: former}, &corev1.ConfigMap{ObjectMeta: former},
			&policyv1.PodDisruptionBudget{ObjectMeta: former})
		if err != nil {
			return nil, err
		}
	}
	return workload.Pods(ctx, set, tenant.ControllerManager)
}
