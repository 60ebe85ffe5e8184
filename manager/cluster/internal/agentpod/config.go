package agentpod

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/namespaces"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/cluster/internal/pullsecret"
	"nestling.example/nestling/tenant"
)

// A lone agent takes the Lease too, since its predecessor may live on. No one waits to take over, so it renews seldom.
const loneLeaseSeconds, standbyLeaseSeconds = 60, 20

// NarrowSaved tightens the limits and exports in the agent's saved config, if it has one, and changes nothing else. It is for each
// pass in which Ensure saves nothing, since the agent may still run, and it alone enforces the quota across namespaces.
//
// The configuration must not come from effective.Narrow, whose quota may lack the use of the kept namespaces already.
func NarrowSaved(ctx context.Context, t parts.Tenant, config effective.Config) error {
	if config.Saved == nil {
		return nil
	}
	// A stale config could give back what an earlier pass has taken away.
	saved, err := effective.LoadSaved(ctx, t.Set.Uncached())
	if saved == nil {
		return err
	}
	quota, err := namespaces.AgentQuota(ctx, t, config.Limits.Quota)
	if err != nil {
		return err
	}
	config.Saved, config.Limits.Quota = saved, quota
	narrowed := effective.Narrow(config)
	if saved.HasExports && slices.Equal(saved.Exports, narrowed.Exports) && equality.Semantic.DeepEqual(saved.Limits, narrowed.Limits) {
		return nil
	}
	settings := saved.Config
	settings.Limits = narrowed.Limits
	return saveConfig(ctx, t, settings, narrowed.Exports)
}

// saveConfig lets the config outlast the NestedCluster, since nothing else on the host has the versions of the tenant's kinds.
func saveConfig(ctx context.Context, t parts.Tenant, settings tenant.Config, exports []string) error {
	record := &corev1.ConfigMap{ObjectMeta: t.Meta(tenant.Agent), Data: map[string]string{tenant.ConfigKey: encode(settings)}}
	record.Annotations = map[string]string{effective.ExportsAnnotation: strings.Join(exports, " ")}
	return t.Set.HeldBy(t.Cluster).Apply(ctx, record)
}

func encode(settings tenant.Config) string {
	content, _ := json.Marshal(settings) // It is made of API types.
	return string(content)
}

func agentConfig(ctx context.Context, t parts.Tenant, config effective.Config, apiIP, agentIP string) (tenant.Config, error) {
	ranges, rangesErr := clusters.ServiceRanges(ctx, t.Set.Host)
	moreRanges, moreErr := clusters.MoreServiceRanges(ctx, t.Set.Host)
	tokensFrom, keyErr := certs.TokensFrom(ctx, t.Set)
	quota, quotaErr := namespaces.AgentQuota(ctx, t, config.Limits.Quota)
	if err := errors.Join(rangesErr, moreErr, keyErr, quotaErr); err != nil {
		return tenant.Config{}, err
	}
	settings := tenant.Config{
		Version:           tenant.ConfigVersion,
		APIServerURL:      "https://" + t.Set.Cluster.ServiceHost(tenant.APIServer),
		APIServerIP:       apiIP,
		AgentHost:         t.Set.Cluster.ServiceHost(tenant.Agent),
		AgentIP:           agentIP,
		StatsNamespace:    config.Installation.Namespace,
		ServiceDomain:     clusters.ServiceDomain(t.Cluster),
		Image:             config.Installation.AgentImage,
		Namespace:         t.Set.Cluster.Namespace,
		Ledger:            t.LedgerMeta().Name,
		ConfigMap:         t.Meta(tenant.Agent).Name,
		Limits:            config.Limits,
		TokensFrom:        tokensFrom,
		Lease:             t.Meta(tenant.Agent).Name,
		LeaseSeconds:      loneLeaseSeconds,
		Asleep:            t.Plane.Status.Mode == controlplanev1.ModeAsleep,
		IsIdle:            t.Plane.SleepsUntilRequest(),
		WokeAt:            t.Plane.Status.LastWakeTime.UTC(),
		Restored:          t.Plane.Status.LastRestoreTime.UTC(),
		ServiceRanges:     ranges,
		MoreServiceRanges: moreRanges,
		HostAssignsUsers:  t.Set.Host.AssignsUsers,
	}
	settings.Limits.Quota = quota
	settings.PrivateRepositories = pullsecret.Repositories(t, config.Installation)
	if lifecycle := t.Nested.Spec.Lifecycle; lifecycle.DependsOnActivity() {
		settings.Activity = &tenant.ActivitySettings{IgnoredUsers: lifecycle.IgnoredUsers}
		for _, export := range t.Nested.Spec.Workloads.Network.Exports {
			service := types.NamespacedName{Namespace: string(export.Namespace), Name: export.Name}
			settings.Activity.Exports = append(settings.Activity.Exports, service)
		}
	}
	if hasStandby(t) {
		settings.LeaseSeconds = standbyLeaseSeconds
	}
	return settings, nil
}

func hasStandby(t parts.Tenant) bool { return t.Nested.Spec.Agent.Replicas > 1 }
