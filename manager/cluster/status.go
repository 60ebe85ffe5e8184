package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/cluster/internal/delivery"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/namespaces"
	"nestling.example/nestling/manager/cluster/internal/parts"
)

// withinPolicy says how the cluster exceeds a policy that was tightened after the fact, and what it keeps of one that is gone.
func withinPolicy(ctx context.Context, t parts.Tenant, config effective.Config, isOverdue bool) error {
	limits := config.Policy
	problems := limits.ExceededByCluster(t.Set.Cluster.Namespace, t.Nested.Spec.NestedClusterSettings)
	if t.NoPlane == nil {
		problems = append(problems, limits.ExceededByControlPlane(t.Plane, config.Installation.ImageRepository)...)
	}
	var excess []string
	for _, problem := range problems {
		excess = append(excess, problem.Error())
	}
	for _, provider := range config.Providers {
		if problems := limits.ExceededByRules(provider.Spec.Rules); len(problems) > 0 {
			excess = append(excess, fmt.Sprintf("ProviderServiceAccount %q: %v", provider.Name, problems[0]))
		}
	}
	used := t.Nested.Status.Quota.Used
	for _, name := range slices.Sorted(maps.Keys(used)) {
		if most, limited := limits.Quota[name]; limited && most.Cmp(used[name]) < 0 {
			excess = append(excess, fmt.Sprintf("it uses more than the %s %s that %s allows", &most, name, limits))
		}
	}
	if t.Nested.Status.Namespaces > limits.Namespaces {
		excess = append(excess, fmt.Sprintf("it has more than the %d namespaces that %s allows", limits.Namespaces, limits))
	}
	if err := limits.WhyTooMany(ctx, t.Set.Host, t.Nested, &infrav1.NestedClusterList{}); report.IsWaiting(err) {
		excess = append(excess, err.Error())
	}
	// A tenant on the host's nodes is stopped instead, and says so in Ready.
	if t.Nested.IsDedicated() && clusters.IsPaused(t.Cluster, t.Nested, t.Plane) && isOverdue {
		excess = append(excess, fmt.Sprintf("it is past the expiry that %s demands, and is deleted once nothing pauses it", limits))
	}
	kept := limits.WhyKept(t.Set.Host, t.Set.Cluster.Namespace)
	if len(excess) == 0 {
		return kept
	}
	slices.Sort(excess)
	if kept != nil {
		reason, message := report.Explain(kept)
		return report.Stalled(reason, "%s; also, %s", message, strings.Join(excess, "; "))
	}
	return report.Stalled("Exceeded", "%s", strings.Join(excess, "; "))
}

// reportUsage leaves the last figures in the status if a pass has not measured them.
func reportUsage(t parts.Tenant, result namespaces.Result) {
	if result.Count != nil {
		t.Nested.Status.Namespaces = *result.Count
	}
	if result.Usage != nil {
		t.Nested.Status.Quota = *result.Usage
	}
}

// reportShares sets the condition SharesAvailable on a tenant that is offered something, or exports a Service.
func reportShares(ctx context.Context, pass *report.Pass, t parts.Tenant, config effective.Config, undelivered map[string]error) {
	for _, failure := range undelivered {
		pass.Fail(failure)
	}
	problems, err := delivery.Problems(ctx, t, config, undelivered)
	if err != nil {
		pass.Fail(err)
		return
	}
	exported, unexported := delivery.Exports(ctx, t, config)
	t.Nested.Status.ExportedServices = exported
	problems = append(problems, unexported...)
	switch {
	case len(problems) > 0:
		pass.Record(infrav1.SharesAvailableCondition, report.Stalled("Incomplete", "%s", strings.Join(problems, "; ")))
	case config.Offer.IsAny || len(exported) > 0:
		pass.Record(infrav1.SharesAvailableCondition, nil)
	default:
		conditions.Delete(t.Nested, infrav1.SharesAvailableCondition)
	}
}
