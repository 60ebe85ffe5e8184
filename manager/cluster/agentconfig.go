package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// loadAgentConfig returns nil unless the tenant has a config of its own that can be read.
func loadAgentConfig(ctx context.Context, set owned.Set) (*tenant.Config, error) {
	record := &corev1.ConfigMap{ObjectMeta: set.Meta(set.Cluster.ObjectName(tenant.Agent))}
	found, err := set.Load(ctx, record)
	if err != nil && !report.IsWaiting(err) {
		return nil, err
	}
	var saved *tenant.Config
	if config, invalid := tenant.ParseConfig([]byte(record.Data[tenant.ConfigKey])); found && invalid == nil {
		saved = &config
	}
	return saved, nil
}

// saveAgentConfig lets the config outlast the NestedCluster, since nothing else on the host has the versions of the tenant's kinds.
func (s *scope) saveAgentConfig(ctx context.Context, config tenant.Config) error {
	return s.HeldBy(s.cluster).Apply(ctx, s.agentConfigMap(config))
}
