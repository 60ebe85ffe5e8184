package network

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/fence"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/hostnet"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

// observed is what a fence depends on beside the tenant's configuration.
type observed struct {
	platform.Network
	hostAPI                          discoveryv1.EndpointSlice
	serviceRanges, moreServiceRanges []string
	nodes                            []corev1.Node
	// These are the tenant's own.
	agents    []corev1.Pod
	services  []corev1.Service
	ingresses []networkingv1.Ingress
}

// Plan returns the fence of a tenant whose API has this address.
func (p Planner) Plan(ctx context.Context, t parts.Tenant, config effective.Config, apiIP string) (*Fence, error) {
	seen, err := observe(ctx, t, p.host.Known())
	if err != nil {
		return nil, err
	}
	rules := withHost(configured(t.Set.Cluster, t.Plane.Spec, config), config, seen)
	rules.APIServerIP, _ = netip.ParseAddr(apiIP)
	planned := &Fence{planner: p, tenant: t, config: config}
	// Nodes and the host's pods change too often to reconcile every tenant for them.
	if len(rules.Nodes) > 0 || slices.ContainsFunc(slices.Concat(rules.Shared, rules.IngressControllers), platform.Balancer.NamesPorts) {
		planned.RecheckAt = t.After(hostnet.Interval)
	}
	var sharedErr, controllersErr error
	rules.Shared, sharedErr = p.host.Numbered(ctx, rules.Shared)
	rules.IngressControllers, controllersErr = p.host.Numbered(ctx, rules.IngressControllers)
	if err := errors.Join(sharedErr, controllersErr); err != nil {
		return nil, err
	}
	planned.rules = rules
	return planned, nil
}

func observe(ctx context.Context, t parts.Tenant, known platform.Network) (observed, error) {
	var (
		host, seen                    = t.Set.Host, observed{Network: known}
		nodes                         corev1.NodeList
		services                      corev1.ServiceList
		ingresses                     networkingv1.IngressList
		agentsErr, rangesErr, moreErr error
	)
	seen.agents, agentsErr = workload.Pods(ctx, t.Set, tenant.Agent)
	seen.serviceRanges, rangesErr = clusters.ServiceRanges(ctx, host)
	seen.moreServiceRanges, moreErr = clusters.MoreServiceRanges(ctx, host)
	own := []client.ListOption{client.MatchingLabels{tenant.Label: string(t.ID())}, client.UnsafeDisableDeepCopy}
	err := errors.Join(agentsErr, moreErr, rangesErr,
		host.List(ctx, &nodes, client.UnsafeDisableDeepCopy), host.List(ctx, &ingresses, own...), host.List(ctx, &services, own...),
		host.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}, &seen.hostAPI))
	seen.nodes, seen.ingresses = nodes.Items, ingresses.Items
	seen.services = slices.DeleteFunc(services.Items, func(service corev1.Service) bool { return service.Namespace == t.Nested.Namespace })
	return seen, err
}

// configured returns the part of a fence that follows from the configuration and the control plane's spec.
func configured(cluster tenant.Cluster, plane controlplanev1.NestedControlPlaneSpec, config effective.Config) fence.Fence {
	limits, enforced := config.Limits, config.Policy.Enforce
	serviceTypes := limits.ServiceTypes
	opensPorts := serviceTypes.Has(string(corev1.ServiceTypeNodePort)) || serviceTypes.Has(string(corev1.ServiceTypeLoadBalancer))
	rules := fence.Fence{
		Cluster:          cluster,
		ManagerNamespace: config.Installation.Namespace,
		CallsHost:        len(config.Providers) > 0,
		Exposes:          len(limits.Hostnames) > 0 || opensPorts,
		PrivateRanges:    fence.Prefixes(limits.PrivateRanges...),
		ClosedRanges:     fence.Prefixes(enforced.ClosedRanges...),
		Nameservers:      fence.Prefixes(enforced.Nameservers...),
		JobRanges:        fence.Prefixes(config.Policy.JobRanges...),
		JobNamespaces:    policy.Allowing(config.Policy.JobNamespaces),
		SignsIn:          plane.APIServer.Authentication != nil,
		BacksUpAsPod: plane.Backup != nil && plane.Backup.S3.ServiceAccountRef != nil ||
			plane.RestoreFrom != nil && plane.RestoreFrom.S3.ServiceAccountRef != nil,
	}
	if enforced.Proxy != nil {
		ranges, port := policy.ProxyAddress(*enforced.Proxy)
		rules.Proxy, rules.ProxyPort = fence.Prefixes(ranges...), port
	}
	for _, carrier := range slices.Sorted(maps.Keys(config.Offer.Services)) {
		rules.Shared = append(rules.Shared, config.Offer.Services[carrier])
	}
	return rules
}

// withHost adds the host's addresses to a fence, and the ways from the tenant's pods to its own Ingresses, routes and node ports.
func withHost(rules fence.Fence, config effective.Config, seen observed) fence.Fence {
	rules.HostDNS, rules.HostAPIService = seen.DNS, seen.APIService
	rules.IPv4Only = !slices.ContainsFunc(fence.Prefixes(seen.serviceRanges...), func(p netip.Prefix) bool { return p.Addr().Is6() })
	for _, endpoint := range seen.hostAPI.Endpoints {
		for _, port := range seen.hostAPI.Ports {
			if address, err := netip.ParseAddr(endpoint.Addresses[0]); err == nil {
				rules.HostAPI = append(rules.HostAPI, netip.AddrPortFrom(address, uint16(ptr.Deref(port.Port, 0))))
			}
		}
	}
	rules.IngressAddresses = fence.ServedAt(seen.ingresses, config.Offer.Gateways...)
	rules.IngressControllers = fence.Serving(rules.IngressAddresses, seen.Balancers)
	rules.NodePorts = fence.NodePortsOf(seen.services)
	// The agent's pods may be in a block that is newer than the last look at the host.
	ranges := slices.Concat(seen.PodRanges, platform.PodRanges(seen.agents),
		fence.Prefixes(seen.serviceRanges...), fence.Prefixes(seen.moreServiceRanges...))
	for i := range seen.nodes {
		ranges = append(ranges, platform.NodeRanges(&seen.nodes[i])...)
		if len(rules.NodePorts) > 0 {
			rules.Nodes = append(rules.Nodes, platform.NodeAddresses(&seen.nodes[i])...)
		}
	}
	slices.SortFunc(rules.Nodes, netip.Addr.Compare)
	rules.Nodes, rules.HostRanges = slices.Compact(rules.Nodes), platform.Public(ranges...)
	return rules
}
