package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/fence"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

func (s *scope) planFence(ctx context.Context) (fence.Fence, error) {
	apiServerIP, _ := netip.ParseAddr(s.nested.Status.APIServerIP)
	serviceTypes := s.limits.ServiceTypes
	opensPorts := serviceTypes.Has(string(corev1.ServiceTypeNodePort)) || serviceTypes.Has(string(corev1.ServiceTypeLoadBalancer))
	planned := fence.Fence{
		Cluster: s.Cluster, ManagerNamespace: s.options.Namespace, APIServerIP: apiServerIP,
		CallsHost: len(s.providers) > 0, HostAPIService: s.network.APIService,
		Exposes:       len(s.limits.Hostnames) > 0 || opensPorts,
		ClosedRanges:  fence.Prefixes(s.policy.Enforce.ClosedRanges...),
		PrivateRanges: fence.Prefixes(s.limits.PrivateRanges...), Nameservers: fence.Prefixes(s.policy.Enforce.Nameservers...),
		JobRanges: fence.Prefixes(s.policy.JobRanges...), JobNamespaces: policy.Allowing(s.policy.JobNamespaces),
		HostDNS: s.network.DNS, SignsIn: s.plane.Spec.APIServer.Authentication != nil,
		BacksUpAsPod: s.plane.Spec.Backup != nil && s.plane.Spec.Backup.S3.ServiceAccountRef != nil ||
			s.plane.Spec.RestoreFrom != nil && s.plane.Spec.RestoreFrom.S3.ServiceAccountRef != nil,
	}
	if proxy := s.policy.Enforce.Proxy; proxy != nil {
		ranges, port := policy.ProxyAddress(*proxy)
		planned.Proxy, planned.ProxyPort = fence.Prefixes(ranges...), port
	}
	var nodes corev1.NodeList
	nodesErr := s.Host.List(ctx, &nodes, client.UnsafeDisableDeepCopy)
	agents, agentsErr := workload.Pods(ctx, s.Set, tenant.Agent)
	moreRanges, moreErr := clusters.MoreServiceRanges(ctx, s.Host)
	serviceRanges, err := clusters.ServiceRanges(ctx, s.Host)
	if err := errors.Join(nodesErr, agentsErr, moreErr, err, s.planWaysBack(ctx, &planned, nodes.Items)); err != nil {
		return fence.Fence{}, err
	}
	planned.HostRanges = s.network.publicRanges(nodes.Items, agents, slices.Concat(serviceRanges, moreRanges))
	planned.IPv4Only = !slices.ContainsFunc(fence.Prefixes(serviceRanges...), func(prefix netip.Prefix) bool { return prefix.Addr().Is6() })
	var hostAPI discoveryv1.EndpointSlice
	err = s.Host.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}, &hostAPI)
	for _, endpoint := range hostAPI.Endpoints {
		for _, port := range hostAPI.Ports {
			if address, err := netip.ParseAddr(endpoint.Addresses[0]); err == nil {
				planned.HostAPI = append(planned.HostAPI, netip.AddrPortFrom(address, uint16(ptr.Deref(port.Port, 0))))
			}
		}
	}
	return planned, err
}

// planWaysBack lets the tenant's pods call the Services on offer, and its own Ingresses, routes and node ports.
func (s *scope) planWaysBack(ctx context.Context, planned *fence.Fence, nodes []corev1.Node) error {
	var (
		ingresses networkingv1.IngressList
		services  corev1.ServiceList
		shared    []platform.Balancer
	)
	own := []client.ListOption{client.MatchingLabels{tenant.Label: string(s.Cluster.ID())}, client.UnsafeDisableDeepCopy}
	if err := errors.Join(s.Host.List(ctx, &ingresses, own...), s.Host.List(ctx, &services, own...)); err != nil {
		return err
	}
	workloads := slices.DeleteFunc(services.Items, func(service corev1.Service) bool { return service.Namespace == s.Cluster.Namespace })
	if planned.NodePorts = fence.NodePortsOf(workloads); len(planned.NodePorts) > 0 {
		for i := range nodes {
			planned.Nodes = append(planned.Nodes, platform.NodeAddresses(&nodes[i])...)
		}
		slices.SortFunc(planned.Nodes, netip.Addr.Compare)
		planned.Nodes = slices.Compact(planned.Nodes)
	}
	for _, carrier := range slices.Sorted(maps.Keys(s.offer.Services)) {
		shared = append(shared, s.offer.Services[carrier])
	}
	planned.IngressAddresses = fence.ServedAt(ingresses.Items, s.offer.Gateways...)
	controllers := fence.Serving(planned.IngressAddresses, s.network.Balancers)
	// Nodes and the host's pods change too often to wake every tenant for them.
	if s.pass != nil && (len(planned.Nodes) > 0 || slices.ContainsFunc(slices.Concat(shared, controllers), platform.Balancer.NamesPorts)) {
		s.pass.RequeueAt(time.Now().Add(recheckHostNetwork))
	}
	var sharedErr, controllersErr error
	planned.Shared, sharedErr = s.network.ports.numbered(ctx, shared)
	planned.IngressControllers, controllersErr = s.network.ports.numbered(ctx, controllers)
	return errors.Join(sharedErr, controllersErr)
}

// publicRanges returns the public addresses of the host's nodes, pods and Services. The tenant's own pods tell
// of a block that is newer than what is known.
func (v networkView) publicRanges(nodes []corev1.Node, own []corev1.Pod, serviceRanges []string) []netip.Prefix {
	ranges := slices.Concat(v.PodRanges, platform.PodRanges(own), fence.Prefixes(serviceRanges...))
	for i := range nodes {
		ranges = append(ranges, platform.NodeRanges(&nodes[i])...)
	}
	return platform.Public(ranges...)
}

func (s *scope) applyPolicies(ctx context.Context, policies []*networkingv1.NetworkPolicy) error {
	for _, policy := range policies {
		if err := s.Apply(ctx, policy); err != nil {
			return err
		}
	}
	return nil
}

// fitFence writes the policies that follow from the tenant's own, and from its Services, Ingresses and routes, in a host
// namespace. It removes every other of ours that is not wanted.
func (s *scope) fitFence(ctx context.Context, namespace string, wanted []*networkingv1.NetworkPolicy) error {
	var record corev1.ConfigMap
	exposures, err := s.exposures(ctx, namespace)
	key := client.ObjectKey{Namespace: namespace, Name: tenant.PoliciesConfigMap}
	if err := errors.Join(err, client.IgnoreNotFound(s.Host.Get(ctx, key, &record))); err != nil {
		return err
	}
	requests := parseRequests(record.Data)
	if fence.NeedsPods(exposures, slices.Collect(maps.Values(requests))...) {
		var pods corev1.PodList
		if err := s.network.tenantPods.ListMarked(ctx, &corev1.Pod{}, &pods, namespace); err != nil {
			return err
		}
		exposures = fence.WithPods(exposures, pods.Items)
	}
	exposed := s.fence.Expose(namespace, exposures)
	problem := s.applyPolicies(ctx, exposed)
	wanted = append(wanted, exposed...)
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		narrowed := s.fence.Narrow(namespace, name, requests[name], exposures...)
		if err := s.applyPolicies(ctx, narrowed); err != nil {
			// What it allowed before its change may be just what the tenant has taken back.
			problem = err
			continue
		}
		wanted = append(wanted, narrowed...)
	}
	// It comes last, since a new pod takes it for the sign that all its policies are there.
	if len(record.Data) > 0 {
		check := s.fence.NetworkCheck(namespace)
		problem, wanted = cmp.Or(problem, s.Apply(ctx, check)), append(wanted, check)
	}
	return cmp.Or(s.prunePolicies(ctx, namespace, wanted), problem)
}

// parseRequests returns those of a namespace's own policies that take effect, by name.
func parseRequests(data map[string]string) map[string]networkingv1.NetworkPolicySpec {
	names, requests := slices.Sorted(maps.Keys(data)), map[string]networkingv1.NetworkPolicySpec{}
	for _, name := range names[:min(len(names), tenant.MaxPolicies)] {
		var requested networkingv1.NetworkPolicySpec
		if json.Unmarshal([]byte(data[name]), &requested) == nil {
			requests[name] = requested
		}
	}
	return requests
}

func (s *scope) prunePolicies(ctx context.Context, namespace string, wanted []*networkingv1.NetworkPolicy) error {
	var existing networkingv1.NetworkPolicyList
	if err := s.Host.List(ctx, &existing, client.InNamespace(namespace), client.MatchingLabels(s.Labels())); err != nil {
		return err
	}
	for _, policy := range existing.Items {
		if !slices.ContainsFunc(wanted, func(kept *networkingv1.NetworkPolicy) bool { return kept.Name == policy.Name }) {
			if err := s.Remove(ctx, &policy); err != nil {
				return err
			}
		}
	}
	return nil
}
