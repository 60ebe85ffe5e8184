package network

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/fence"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
)

// Fence is one tenant's fence, ready to be applied.
type Fence struct {
	// RecheckAt is set if it depends on something that is not watched.
	RecheckAt time.Time

	rules   fence.Fence
	planner Planner
	tenant  parts.Tenant
	config  effective.Config
}

// ApplyToControlPlane writes the policies of the control plane's pods.
func (f *Fence) ApplyToControlPlane(ctx context.Context) error {
	return apply(ctx, f.tenant.Set, f.rules.ControlPlane()...)
}

// ApplyToNamespace writes the policies that every host namespace has.
func (f *Fence) ApplyToNamespace(ctx context.Context, namespace string) error {
	return apply(ctx, f.tenant.Set, f.rules.Namespace(namespace)...)
}

// FitToWorkloads writes the policies that follow from the tenant's own, and from its Services, Ingresses and routes, in a host
// namespace. It removes those that are no longer wanted.
func (f *Fence) FitToWorkloads(ctx context.Context, namespace string) error {
	var record corev1.ConfigMap
	set, key := f.tenant.Set, client.ObjectKey{Namespace: namespace, Name: tenant.PoliciesConfigMap}
	exposures, err := f.planner.exposures(ctx, f.tenant, f.config, namespace)
	if err := errors.Join(err, client.IgnoreNotFound(set.Host.Get(ctx, key, &record))); err != nil {
		return err
	}
	requests := parseRequests(record.Data)
	if fence.NeedsPods(exposures, slices.Collect(maps.Values(requests))...) {
		var pods corev1.PodList
		if err := f.planner.pods.ListMarked(ctx, &corev1.Pod{}, &pods, namespace); err != nil {
			return err
		}
		exposures = fence.WithPods(exposures, pods.Items)
	}
	exposed := f.rules.Expose(namespace, exposures)
	problem := apply(ctx, set, exposed...)
	wanted := append(f.rules.Namespace(namespace), exposed...)
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		narrowed := f.rules.Narrow(namespace, name, requests[name], exposures...)
		if err := apply(ctx, set, narrowed...); err != nil {
			// Its old version is removed, since that may allow just what the tenant has taken back.
			problem = err
			continue
		}
		wanted = append(wanted, narrowed...)
	}
	// This one comes last, since a new pod takes it for the sign that all its policies are there.
	if len(record.Data) > 0 {
		check := f.rules.NetworkCheck(namespace)
		wanted = append(wanted, check)
		if err := apply(ctx, set, check); problem == nil {
			problem = err
		}
	}
	if err := prune(ctx, set, namespace, wanted...); err != nil {
		return err
	}
	return problem
}

// Close removes every policy that opens a way in or out of a host namespace.
func Close(ctx context.Context, set owned.Set, namespace string) error {
	return prune(ctx, set, namespace, fence.ClosedNamespace(namespace))
}

// parseRequests returns those of a namespace's own policies that take effect, by name.
func parseRequests(data map[string]string) map[string]networkingv1.NetworkPolicySpec {
	names, requests := slices.Sorted(maps.Keys(data)), map[string]networkingv1.NetworkPolicySpec{}
	for _, name := range names[:min(len(names), tenant.MaxPolicies)] {
		var requested networkingv1.NetworkPolicySpec
		if err := json.Unmarshal([]byte(data[name]), &requested); err == nil {
			requests[name] = requested
		}
	}
	return requests
}

func apply(ctx context.Context, set owned.Set, policies ...*networkingv1.NetworkPolicy) error {
	for _, policy := range policies {
		if err := set.Apply(ctx, policy); err != nil {
			return err
		}
	}
	return nil
}

func prune(ctx context.Context, set owned.Set, namespace string, wanted ...*networkingv1.NetworkPolicy) error {
	var existing networkingv1.NetworkPolicyList
	if err := set.Host.List(ctx, &existing, client.InNamespace(namespace), client.MatchingLabels(set.Labels())); err != nil {
		return err
	}
	for _, policy := range existing.Items {
		if !slices.ContainsFunc(wanted, func(kept *networkingv1.NetworkPolicy) bool { return kept.Name == policy.Name }) {
			if err := set.Remove(ctx, &policy); err != nil {
				return err
			}
		}
	}
	return nil
}
