package cluster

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
	"nestling.example/nestling/tenant"
)

const (
	// Each address is in the API server's certificate, so there are few, and of the nodes least likely to go.
	maxAddresses = 3
	// Nodes and Gateways wake no controller.
	recheckExposure = time.Minute
)

// ensureExposure finds the addresses under which the API is reached from outside.
func (s *scope) ensureExposure(ctx context.Context) error {
	if s.service == nil {
		return report.Waiting("WaitingForEndpoint", "waiting for the endpoint")
	}
	var (
		expose = s.nested.Spec.Expose
		hosts  []string
		port   = int32(tenant.APIPort)
		err    error
	)
	if expose.Hostname != "" {
		hosts = append(hosts, expose.Hostname)
	}
	switch expose.Type {
	case infrav1.ExposeNodePort:
		s.pass.RequeueAt(time.Now().Add(recheckExposure))
		port = s.service.Spec.Ports[0].NodePort
		if len(hosts) == 0 {
			hosts, err = s.nodeAddresses(ctx)
		}
	case infrav1.ExposeLoadBalancer:
		port = s.exposed.Spec.Ports[0].Port
		assigned := s.exposed.Status.LoadBalancer.Ingress
		for _, ingress := range assigned[:min(len(assigned), maxAddresses)] {
			hosts = append(hosts, cmp.Or(ingress.Hostname, ingress.IP))
		}
		if len(assigned) == 0 {
			cause := cmp.Or(workload.LastWarning(ctx, s.Host.Live, s.exposed),
				"if this lasts, the host has no load balancer, or none free on this port; "+
					"choose another spec.expose.type or spec.expose.port")
			err = report.Waiting("WaitingForLoadBalancer", "waiting for the Service %q to get an address: %s", s.exposed.Name, cause)
		}
	case infrav1.ExposeGateway:
		s.pass.RequeueAt(time.Now().Add(recheckExposure))
		port, err = s.ensureRoute(ctx)
	}
	if err != nil {
		return err // The last addresses stay, so that a hiccup does not change the certificate.
	}
	s.nested.Status.ExternalEndpoints = nil
	for _, host := range hosts {
		s.nested.Status.ExternalEndpoints = append(s.nested.Status.ExternalEndpoints, clusterv1.APIEndpoint{Host: host, Port: port})
	}
	return nil
}

func (s *scope) nodeAddresses(ctx context.Context) ([]string, error) {
	var nodes corev1.NodeList
	if err := s.Host.List(ctx, &nodes); err != nil {
		return nil, err
	}
	slices.SortFunc(nodes.Items, func(a, b corev1.Node) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, wanted := range []corev1.NodeAddressType{corev1.NodeExternalIP, corev1.NodeInternalIP} {
		var found []string
		for _, node := range nodes.Items {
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
