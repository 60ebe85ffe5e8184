package cluster

// Each function here calls a step, and puts its result into the status.

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/cluster/internal/agentpod"
	"nestling.example/nestling/manager/cluster/internal/dedicated"
	"nestling.example/nestling/manager/cluster/internal/dns"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/endpoint"
	"nestling.example/nestling/manager/cluster/internal/namespaces"
	"nestling.example/nestling/manager/cluster/internal/network"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/sleep"
	"nestling.example/nestling/manager/sleep/expiry"
)

// enforceExpiry deletes a Cluster whose time is over. It returns the Services through which visitors could come.
func (r *reconciler) enforceExpiry(ctx context.Context, pass *report.Pass, t parts.Tenant, config effective.Config) sleep.Visited {
	var visited sleep.Visited
	if sleep.NeedsVisited(t.Nested, t.Plane, r.host.Clock.Now()) {
		visited.Services, visited.Unknown = r.fences.ExposedServices(ctx, t, config)
	}
	expiring := expiry.Tenant{Set: t.Set, Cluster: t.Cluster, Nested: t.Nested, Plane: t.Plane, Visited: visited}
	pass.Fail(expiry.Enforce(ctx, pass, r.activatorSlices, expiring))
	return visited
}

// ensureEndpoint returns the API's Services and the tenant's fence. Each is nil unless it has been applied.
func (r *reconciler) ensureEndpoint(
	ctx context.Context, pass *report.Pass, t parts.Tenant, config effective.Config, visited sleep.Visited,
) (*endpoint.Services, *network.Fence, error) {
	serving, err := r.apiServers.Observe(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	services, err := endpoint.Ensure(ctx, t, serving.PublishNotReady)
	if err != nil {
		return nil, nil, err
	}
	t.Nested.Status.APIServerIP = services.API.Spec.ClusterIP
	api := []corev1.Service{*services.API}
	if services.Exposed != services.API {
		api = append(api, *services.Exposed)
	}
	recheckAt, slicesErr := r.activatorSlices.Ensure(ctx, t.Set, t.Plane, api, serving.Addresses, visited)
	pass.RequeueAt(recheckAt)
	fence, err := r.fences.Plan(ctx, t, config, services.API.Spec.ClusterIP)
	if err != nil {
		return services, nil, fmt.Errorf("learn the host's addresses: %w", err)
	}
	pass.RequeueAt(fence.RecheckAt)
	// The control plane waits for the endpoint, and so never runs without its fence.
	if err := fence.ApplyToControlPlane(ctx); err != nil {
		return services, nil, err
	}
	if err := endpoint.FillInSpec(ctx, t); err != nil {
		return services, fence, err
	}
	t.Nested.Status.Initialization.Provisioned = new(true)
	if slicesErr != nil {
		return services, fence, fmt.Errorf("lead its Services to the activator: %w", slicesErr)
	}
	return services, fence, nil
}

// followPods keeps a paused tenant's Services leading to the API servers and the activators that there are.
func (r *reconciler) followPods(ctx context.Context, t parts.Tenant) error {
	serving, err := r.apiServers.Observe(ctx, t)
	if err != nil {
		return err
	}
	return errors.Join(endpoint.Publish(ctx, t, serving.PublishNotReady), r.activatorSlices.Refresh(ctx, t.Set, serving.Addresses))
}

func (r *reconciler) expose(ctx context.Context, pass *report.Pass, t parts.Tenant, services *endpoint.Services) error {
	if services == nil {
		return endpoint.ErrNotReady
	}
	addresses, recheckAt, err := endpoint.Expose(ctx, t, *services, r.hostNetwork)
	pass.RequeueAt(recheckAt)
	// After a failure the last addresses stay, so that a short one does not change the API server's certificate.
	if err == nil {
		t.Nested.Status.ExternalEndpoints = addresses
	}
	return err
}

func (r *reconciler) ensureAgent(
	ctx context.Context, pass *report.Pass, t parts.Tenant, config effective.Config, apiIP string,
) report.Outcome {
	result, err := agentpod.Ensure(ctx, t, config, apiIP, r.gate)
	pass.RequeueAt(result.RecheckAt)
	if !result.IsSaved {
		pass.FailUnlessWaiting(agentpod.NarrowSaved(ctx, t, config))
	}
	if result.IsApplied {
		pass.Record(infrav1.AgentCurrentCondition, result.Outdated)
	}
	return report.Outcome{Condition: infrav1.AgentAvailableCondition, Problem: err}
}

func (r *reconciler) ensureDNS(ctx context.Context, pass *report.Pass, t parts.Tenant, apiIP string) report.Outcome {
	recheckAt, err := dns.EnsureOnHost(ctx, t, apiIP, r.tenants)
	pass.RequeueAt(recheckAt)
	return report.Outcome{Condition: infrav1.DNSAvailableCondition, Problem: err}
}

// ensureNamespaces also returns, by host namespace, why the offer has not reached it.
func (r *reconciler) ensureNamespaces(
	ctx context.Context, pass *report.Pass, t parts.Tenant, config effective.Config, fence *network.Fence,
) (undelivered map[string]error, _ report.Outcome) {
	var result namespaces.Result
	err := r.isolation.Require(ctx, t.Set)
	if err == nil && fence == nil {
		err = endpoint.ErrNotReady
	}
	if err == nil {
		result, err = namespaces.Ensure(ctx, t, config, fence, r.stopper)
	}
	pass.RequeueAt(result.RecheckAt)
	reportUsage(t, result)
	return result.Undelivered, report.Outcome{Condition: infrav1.NamespacesReadyCondition, Problem: err}
}

// letNodesJoin is for a tenant with dedicated nodes. That is Ready before it has a node, and so without DNS or a token.
func (r *reconciler) letNodesJoin(ctx context.Context, pass *report.Pass, t parts.Tenant, config effective.Config) report.Outcome {
	joinErr := dedicated.EnsureJoin(ctx, t, config.Installation)
	pass.Record(infrav1.DNSAvailableCondition, dns.EnsureOnNodes(ctx, t))
	tokenErr := dedicated.EnsureToken(ctx, t, r.tenants)
	pass.RequeueAt(t.After(remote.DriftInterval))
	if t.Nested.Spec.Nodes.BootstrapTokenSecretRef != nil {
		pass.Record(infrav1.BootstrapTokenReadyCondition, tokenErr)
	} else if tokenErr == nil {
		conditions.Delete(t.Nested, infrav1.BootstrapTokenReadyCondition)
	}
	return report.Outcome{Condition: infrav1.NodesCanJoinCondition, Problem: joinErr}
}

// stopOverdue stops the agent and the pods of a cluster that a pause keeps from being deleted. Its data stays.
func (r *reconciler) stopOverdue(ctx context.Context, pass *report.Pass, t parts.Tenant, limits policy.Policy) {
	problem := agentpod.Stop(ctx, t)
	if problem == nil {
		var recheckAt time.Time
		recheckAt, problem = r.stopper.StopPods(ctx, t)
		pass.RequeueAt(recheckAt)
	}
	if problem == nil {
		problem = report.Stalled("Expired", "its pods are stopped, since it is past the expiry that %s demands; "+
			"it is deleted once nothing pauses it, unless its lifetime is raised", limits)
	}
	for _, condition := range []string{infrav1.AgentAvailableCondition, infrav1.DNSAvailableCondition, clusterv1.ReadyCondition} {
		pass.Record(condition, problem)
	}
}
