package effective

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/manager/cluster/internal/hostnames"
	"nestling.example/nestling/manager/cluster/internal/isolation"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/netprobe"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/shares"
)

// No event tells a tenant that another one has given up a host name.
const recheckTakenHostnames = 15 * time.Second

// Reader reads what a configuration follows from.
type Reader struct {
	Installation Installation
	Catalog      *shares.Catalog
	Hostnames    *hostnames.Registry
	Isolation    isolation.Policies
}

// Read returns a tenant's configuration, and when to read it again. Set forNarrow if the result goes to Narrow. The saved config is
// then read past the cache, since a stale one could give back what an earlier pass has taken away.
func (r Reader) Read(ctx context.Context, t parts.Tenant, forNarrow bool) (Config, time.Time, error) {
	in, err := r.inputs(ctx, t, forNarrow)
	if err != nil {
		return Config{}, time.Time{}, err
	}
	return r.withTakenHostnames(ctx, t, Resolve(t.Set.Cluster, t.Nested.Spec.Workloads, in))
}

func (r Reader) inputs(ctx context.Context, t parts.Tenant, uncached bool) (in Inputs, err error) {
	host, from := t.Set.Host, t.Set
	if uncached {
		from = from.Uncached()
	}
	in.Installation, in.KindsAreGuarded = r.Installation, r.Isolation.GuardsKinds(ctx)
	in.Probe, _ = netprobe.Read(ctx, host, r.Installation.Namespace) // Without it, new tenants and new pods wait.
	var savedErr, policyErr, snapshotsErr, providersErr error
	in.Saved, savedErr = LoadSaved(ctx, from)
	in.Policy, policyErr = policy.For(ctx, host, t.Nested.Namespace)
	in.HasSnapshots, snapshotsErr = platform.HasSnapshots(ctx, host)
	in.Providers, providersErr = providers(ctx, t.Set)
	ledger, ledgerErr := t.Ledger(ctx)
	if err := errors.Join(savedErr, policyErr, snapshotsErr, providersErr, ledgerErr); err != nil {
		return in, err
	}
	in.ReportedVersions = shares.ReportedVersions(ledger)
	versions := labels.Merge(shares.KindVersions(in.savedLimits(), nil), in.ReportedVersions)
	in.Offer, err = r.Catalog.For(ctx, t.Cluster, in.Policy, versions)
	return in, err
}

// withTakenHostnames adds to the limits the names that the tenant has asked for and may not have. Its own API's is among
// them from the start, so that the agent refuses it even while the manager is away.
func (r Reader) withTakenHostnames(ctx context.Context, t parts.Tenant, config Config) (_ Config, recheck time.Time, err error) {
	if len(config.Limits.Hostnames) == 0 {
		return config, recheck, nil
	}
	own, refused := hostnames.APIName(t.Nested), config.savedLimits().TakenHostnames
	if config.Limits.Hostnames.Has(own) {
		refused = append([]string{own}, refused...)
	}
	config.Limits.TakenHostnames, err = r.Hostnames.Taken(ctx, t.ID(), config.Limits.Routes, refused)
	if slices.ContainsFunc(config.Limits.TakenHostnames, func(name string) bool { return name != own }) {
		recheck = t.After(recheckTakenHostnames)
	}
	return config, recheck, err
}

func providers(ctx context.Context, set owned.Set) ([]infrav1.ProviderServiceAccount, error) {
	var list infrav1.ProviderServiceAccountList
	ofCluster := client.MatchingLabels{clusterv1.ClusterNameLabel: set.Cluster.Name}
	err := set.Host.List(ctx, &list, client.InNamespace(set.Cluster.Namespace), ofCluster)
	return list.Items, err
}
