package endpoint

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/cluster/internal/hostnet"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
)

const (
	// Each address is in the API server's certificate, so there are few.
	maxAddresses = 3
	// Nodes and Gateways are not watched.
	recheckExposure = time.Minute
)

// Expose returns the addresses under which the API is reached from outside, and when to look again.
func Expose(
	ctx context.Context, t parts.Tenant, services Services, network *hostnet.Watcher,
) (endpoints []clusterv1.APIEndpoint, recheck time.Time, err error) {
	var hosts []string
	expose, port := t.Nested.Spec.Expose, int32(tenant.APIPort)
	if expose.Hostname != "" {
		hosts = append(hosts, expose.Hostname)
	}
	switch expose.Type {
	case infrav1.ExposeNodePort:
		port, recheck = services.API.Spec.Ports[0].NodePort, t.After(recheckExposure)
		if len(hosts) == 0 {
			var nodes corev1.NodeList
			if err := t.Set.Host.List(ctx, &nodes); err != nil {
				return nil, recheck, err
			}
			hosts, err = nodeAddresses(nodes.Items)
		}
	case infrav1.ExposeLoadBalancer:
		port = services.Exposed.Spec.Ports[0].Port
		assigned := services.Exposed.Status.LoadBalancer.Ingress
		for _, ingress := range assigned[:min(len(assigned), maxAddresses)] {
			hosts = append(hosts, cmp.Or(ingress.Hostname, ingress.IP))
		}
		if len(assigned) == 0 {
			cause := cmp.Or(workload.LastWarning(ctx, t.Set.Host.Live, services.Exposed),
				"if this lasts, the host has no load balancer, or none free on this port; "+
					"choose another spec.expose.type or spec.expose.port")
			err = report.Waiting("WaitingForLoadBalancer", "waiting for the Service %q to get an address: %s", services.Exposed.Name, cause)
		}
	case infrav1.ExposeGateway:
		recheck = t.After(recheckExposure)
		port, err = ensureRoute(ctx, t, network)
	}
	for _, host := range hosts {
		endpoints = append(endpoints, clusterv1.APIEndpoint{Host: host, Port: port})
	}
	return endpoints, recheck, err
}

// nodeAddresses returns those of the oldest nodes, which are least likely to go. It prefers external addresses.
func nodeAddresses(nodes []corev1.Node) ([]string, error) {
	slices.SortFunc(nodes, func(a, b corev1.Node) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, wanted := range []corev1.NodeAddressType{corev1.NodeExternalIP, corev1.NodeInternalIP} {
		var found []string
		for _, node := range nodes {
			if i := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == wanted }); i >= 0 {
				found = append(found, node.Status.Addresses[i].Address)
			}
		}
		if len(found) > 0 {
			return found[:min(len(found), maxAddresses)], nil
		}
	}
	return nil, report.Waiting("NoNodeAddress", "no node has an address; set spec.expose.hostname")
}
