package namespaces

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/labels"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/manager/cluster/internal/delivery"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/network"
	"nestling.example/nestling/manager/cluster/internal/parts"
)

// Narrow holds the existing host namespaces to a configuration. It makes and deletes none, and gives the agent no new right.
func Narrow(ctx context.Context, t parts.Tenant, config effective.Config, fence *network.Fence) error {
	existing, err := t.Namespaces(ctx, t.Set.Host)
	annotations := limitAnnotations(config)
	for name, namespace := range existing {
		// A deletion may have closed a retained one's quota for good.
		if namespace.DeletionTimestamp != nil || t.Cluster != nil && t.Cluster.DeletionTimestamp != nil && owned.IsRetained(namespace) {
			continue
		}
		_, quotaErr := ensureQuota(ctx, t, name, config.Limits.Quota)
		admissionErr := patch.Edit(ctx, t.Set.Host, namespace, func() {
			namespace.Labels[podSecurityLabel] = config.Policy.NarrowSecurityLevel(namespace.Labels[podSecurityLabel])
			namespace.Labels[hostnamesLabel] = hostnamesMode(config.Policy.Hostnames)
			namespace.Annotations = labels.Merge(namespace.Annotations, annotations)
		})
		err = errors.Join(err, quotaErr, admissionErr,
			fence.ApplyToNamespace(ctx, name), fence.FitToWorkloads(ctx, name), delivery.Narrow(ctx, t, config, name))
	}
	return err
}
