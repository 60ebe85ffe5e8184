package cluster

import (
	"context"
	"errors"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/cluster/internal/agentpod"
	"nestling.example/nestling/manager/cluster/internal/delivery"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/isolation"
	"nestling.example/nestling/manager/cluster/internal/namespaces"
	"nestling.example/nestling/manager/cluster/internal/parts"
)

// reconcile brings a tenant to its configuration. A paused one gets nothing new, but is still held to its policy, or its
// owner could escape that by pausing. apiIP is the last known IP of its API. The error says why the configuration is not known.
func (r *reconciler) reconcile(ctx context.Context, pass *report.Pass, t parts.Tenant, apiIP string, isPaused bool) error {
	config, recheckAt, err := r.configs.Read(ctx, t, isPaused)
	if err != nil {
		return err
	}
	pass.RequeueAt(recheckAt)
	t.Nested.Status.PolicyName = config.Policy.Name
	isOverdue := awaitDemandedEnd(pass, t, config.Policy)

	if isPaused {
		if isOverdue && !t.Nested.IsDedicated() {
			r.stopOverdue(ctx, pass, t, config.Policy)
		}
		config = r.narrow(ctx, pass, t, config, apiIP)
	} else {
		currentIP, isApplied := r.provide(ctx, pass, t, config, apiIP)
		if !isApplied {
			pass.FailUnlessWaiting(r.restrict(ctx, pass, t, config, currentIP))
		}
	}
	pass.FailUnlessWaiting(r.hostnames.RemoveUnserved(ctx, t.Set, config.Limits))
	pass.Record(infrav1.WithinPolicyCondition, withinPolicy(ctx, t, config, isOverdue))
	return nil
}

// narrow runs the steps for a paused tenant, each even if an earlier one has failed. It returns the configuration that is left to it.
func (r *reconciler) narrow(
	ctx context.Context, pass *report.Pass, t parts.Tenant, current effective.Config, apiIP string,
) effective.Config {
	config := effective.Narrow(current)
	quota, err := namespaces.WholeQuota(ctx, t, config.Limits.Quota, current.Limits.Quota)
	pass.Fail(err)
	config.Limits.Quota = quota

	pass.FailUnlessWaiting(r.followPods(ctx, t))
	pass.FailUnlessWaiting(r.restrict(ctx, pass, t, config, apiIP))
	pass.FailUnlessWaiting(agentpod.NarrowSaved(ctx, t, current))
	if !t.Nested.IsDedicated() {
		measured, err := namespaces.Measure(ctx, t, quota)
		pass.Fail(err)
		reportUsage(t, measured)
		reportShares(ctx, pass, t, config, nil)
	}
	return config
}

// provide runs the steps that give a tenant what it is to have. Each runs even if an earlier one has fallen short. It returns the API's IP,
// and whether they have applied the configuration everywhere, which they do not while the tenant sleeps or its endpoint fails.
func (r *reconciler) provide(
	ctx context.Context, pass *report.Pass, t parts.Tenant, config effective.Config, apiIP string,
) (currentIP string, isApplied bool) {
	visited := r.enforceExpiry(ctx, pass, t, config)
	isolation.ReportNetwork(t.Nested, config.Probe, config.Policy.Enforce.NetworkIsolation)

	services, fence, err := r.ensureEndpoint(ctx, pass, t, config, visited)
	if services != nil {
		apiIP = services.API.Spec.ClusterIP
	}
	ready := []report.Outcome{
		{Condition: infrav1.EndpointReadyCondition, Problem: err},
		{Condition: infrav1.ExposedCondition, Problem: r.expose(ctx, pass, t, services)},
	}
	if t.Nested.IsDedicated() {
		pass.Sum(clusterv1.ReadyCondition, append(ready, r.letNodesJoin(ctx, pass, t, config))...)
		return apiIP, fence != nil
	}
	agent := r.ensureAgent(ctx, pass, t, config, apiIP)
	dns := r.ensureDNS(ctx, pass, t, apiIP)
	undelivered, granted := r.ensureNamespaces(ctx, pass, t, config, fence)
	pass.Sum(clusterv1.ReadyCondition, append(ready, agent, dns, granted)...)
	reportShares(ctx, pass, t, config, undelivered)
	return apiIP, fence != nil && t.Plane.Status.Mode != controlplanev1.ModeAsleep
}

// restrict holds what a tenant has on the host to its configuration, when provide has not: during a pause or a sleep, or while
// the endpoint fails. It makes no namespace, and gives the agent no new right.
func (r *reconciler) restrict(ctx context.Context, pass *report.Pass, t parts.Tenant, config effective.Config, apiIP string) error {
	if apiIP == "" {
		return nil // Nothing of it has run yet.
	}
	if err := r.isolation.Require(ctx, t.Set); err != nil && !report.IsWaiting(err) {
		return err
	}
	delivered, err := delivery.DeliveredServices(ctx, t, config.Offer)
	if err != nil {
		return err
	}
	config.Offer.Services = delivered
	fence, err := r.fences.Plan(ctx, t, config, apiIP)
	if err != nil {
		return err
	}
	pass.RequeueAt(fence.RecheckAt)
	if !t.Nested.IsDedicated() {
		err = namespaces.Narrow(ctx, t, config, fence)
	}
	return errors.Join(err, fence.ApplyToControlPlane(ctx))
}
