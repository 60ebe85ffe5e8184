package cluster

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/tenant"
)

// narrowWhilePaused holds a tenant to its policy while nothing else is done for it, or its owner could escape the policy
// by pausing. It raises no limit, and never deletes the cluster.
func (s *scope) narrowWhilePaused(ctx context.Context) error {
	if runs, err := s.findRunningTenant(ctx); !runs {
		return err
	}
	s.plane, s.noPlane = clusters.ControlPlane(ctx, s.Host, s.cluster)
	if err := s.learnLimits(ctx, s.Uncached()); err != nil {
		return err
	}
	s.pass.Record(infrav1.WithinPolicyCondition, s.withinPolicy(ctx))
	if s.nested.IsDedicated() {
		return s.narrowControlPlane(ctx)
	}
	if s.isOverdue() {
		s.stopExpired(ctx)
	}
	return s.narrowOnHost(ctx)
}

// findRunningTenant reports whether anything of the tenant can be running. Nothing is after a move, which brings no
// Service. It also finds a Cluster that its owner has pointed at another NestedCluster.
func (s *scope) findRunningTenant(ctx context.Context) (bool, error) {
	if s.cluster == nil {
		var all clusterv1.ClusterList
		err := s.Host.List(ctx, &all, client.InNamespace(s.nested.Namespace))
		i := slices.IndexFunc(all.Items, func(cluster clusterv1.Cluster) bool {
			return string(clusters.Tenant(&cluster).ID()) == s.nested.Status.TenantID
		})
		if i < 0 {
			return false, err
		}
		s.cluster, s.Cluster = &all.Items[i], clusters.Tenant(&all.Items[i])
	}
	if s.nested.Status.APIServerIP != "" {
		return true, nil
	}
	service := &corev1.Service{ObjectMeta: s.Meta(s.Cluster.ObjectName(tenant.APIServer))}
	found, err := s.Load(ctx, service)
	if found {
		s.nested.Status.APIServerIP = service.Spec.ClusterIP
	}
	return found, err
}

func (s *scope) narrowOnHost(ctx context.Context) error {
	if err := s.requireIsolation(ctx); err != nil && !report.IsWaiting(err) {
		return err
	}
	if err := s.options.ActivatorSlices.DropGone(ctx, s.Cluster.ID()); err != nil {
		return err
	}
	// Without its saved limits the tenant is held to the current ones, or deleting them would be a way past the policy.
	if s.saved != nil {
		kinds := shares.Narrow(s.saved.Limits.Resources, s.limits.Resources)
		s.limits = s.policy.Narrow(s.saved.Limits, s.limits)
		s.limits.Resources = kinds
	}
	err := s.narrowNamespaces(ctx)
	if s.fence != nil {
		err = errors.Join(err, s.applyPolicies(ctx, s.fence.ControlPlane()))
	}
	if err == nil && s.saved != nil && !equality.Semantic.DeepEqual(s.saved.Limits, s.limits) {
		config := *s.saved
		config.Limits = s.limits
		err = s.saveAgentConfig(ctx, config)
	}
	return errors.Join(err, s.hostnames.RemoveUnserved(ctx, s.Set, s.limits))
}

// narrowControlPlane is for a tenant that has nothing else on the host.
func (s *scope) narrowControlPlane(ctx context.Context) error {
	planned, err := s.planFence(ctx)
	if err != nil {
		return err
	}
	return s.applyPolicies(ctx, planned.ControlPlane())
}
