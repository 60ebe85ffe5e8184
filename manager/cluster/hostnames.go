package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/manager/cluster/internal/hostnames"
	"nestling.example/nestling/tenant"
)

// Nothing wakes a tenant when another one lets go of a name.
const recheckTakenHostnames = 15 * time.Second

// hostnamesLabel on a host namespace decides whether a copy gets a new name while the manager's webhook is away.
const hostnamesLabel = tenant.Domain + "/hostnames"

// hostnamesMode is "own" if every pattern gives each tenant names of its own, and otherwise "shared".
func hostnamesMode(patterns []infrav1.HostnamePattern) string {
	for _, pattern := range patterns {
		if !strings.Contains(string(pattern), "{cluster}") || !strings.Contains(string(pattern), "{namespace}") {
			return "shared"
		}
	}
	return "own"
}

// learnTakenHostnames adds to the limits the names that the tenant has asked for and may not have. Its own API's is among
// them from the start, so that the agent refuses it even while the manager is away.
func (s *scope) learnTakenHostnames(ctx context.Context, refused []string) (err error) {
	if len(s.limits.Hostnames) == 0 {
		return nil
	}
	own := hostnames.APIName(s.nested)
	if s.limits.Hostnames.Has(own) {
		refused = append([]string{own}, refused...)
	}
	s.limits.TakenHostnames, err = s.hostnames.Taken(ctx, s.Cluster.ID(), s.limits.Routes, refused)
	if slices.ContainsFunc(s.limits.TakenHostnames, func(name string) bool { return name != own }) {
		s.pass.RequeueAt(time.Now().Add(recheckTakenHostnames))
	}
	return err
}

// checkUnserved refuses a new name for an API that a tenant's Ingress or route has, since that would lose it.
func checkUnserved(ctx context.Context, registry *hostnames.Registry, nested, old *infrav1.NestedCluster) (field.ErrorList, error) {
	name := hostnames.APIName(nested)
	if name == "" || old != nil && hostnames.APIName(old) == name {
		return nil, nil
	}
	if isServed, err := registry.IsServed(ctx, name); err != nil || !isServed {
		return nil, err
	}
	const why = "a cluster's Ingress or route has this name; choose another"
	return field.ErrorList{field.Invalid(field.NewPath("spec", "expose", "hostname"), name, why)}, nil
}

// checkAPIHostname refuses a name under which a Gateway leads to another cluster's API already.
func checkAPIHostname(ctx context.Context, host client.Reader, nested, old *infrav1.NestedCluster) (field.ErrorList, error) {
	sharesName := func(other infrav1.NestedCluster) bool {
		return other.Spec.Expose.Type == infrav1.ExposeGateway && other.Spec.Expose.Hostname == nested.Spec.Expose.Hostname &&
			gatewayOf(&other) == gatewayOf(nested) && other.DeletionTimestamp == nil
	}
	if nested.Spec.Expose.Type != infrav1.ExposeGateway || old != nil && sharesName(*old) {
		return nil, nil
	}
	var all infrav1.NestedClusterList
	err := host.List(ctx, &all, client.UnsafeDisableDeepCopy)
	if err != nil || !slices.ContainsFunc(all.Items, func(other infrav1.NestedCluster) bool {
		return client.ObjectKeyFromObject(&other) != client.ObjectKeyFromObject(nested) && sharesName(other)
	}) {
		return nil, err
	}
	why := fmt.Sprintf("another cluster has this name on the Gateway %s; choose another", gatewayOf(nested))
	return field.ErrorList{field.Invalid(field.NewPath("spec", "expose", "hostname"), nested.Spec.Expose.Hostname, why)}, nil
}
