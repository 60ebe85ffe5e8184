package controlplane

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// cleanup stops the control plane and waits for its volume to go, so that a cluster made again under
// this name finds no data. The host's garbage collector takes the rest.
func (s *scope) cleanup(ctx context.Context) error {
	if s.Cluster.Name == "" {
		return nil
	}
	// An API server whose etcd went first would use up its whole grace period.
	for _, component := range []tenant.Component{tenant.ControllerManager, tenant.APIServer} {
		if err := s.Remove(ctx, &appsv1.Deployment{ObjectMeta: s.Meta(s.Cluster.ObjectName(component))}); err != nil {
			return err
		}
	}
	var servers corev1.PodList
	if err := s.List(ctx, &servers, client.InNamespace(s.Cluster.Namespace), client.MatchingLabels(s.Cluster.Selector(tenant.APIServer))); err != nil {
		return err
	}
	if len(servers.Items) > 0 {
		return report.Waiting("Deleting", "waiting for the API server to stop")
	}
	claim := etcd.Claim(s.Set, s.plane.Spec.Etcd.Storage)
	if err := s.Remove(ctx, &appsv1.StatefulSet{ObjectMeta: s.Meta(s.Cluster.ObjectName(tenant.Etcd))}, claim); err != nil {
		return err
	}
	if s.Cluster.ID().Owns(claim) {
		return report.Waiting("Deleting", "waiting for the PersistentVolumeClaim %q to go", claim.Name)
	}
	return nil
}
