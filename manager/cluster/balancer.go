package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// freePortAnnotation is on a load balancer whose port Nestling has chosen.
const freePortAnnotation = tenant.Domain + "/free-port"

// ensureBalancer returns the API's load balancer if that needs a Service of its own. The API's Service must keep port 443, and a
// load balancer takes every port of its Service. Nor does it become one later, since AWS's controller takes only a new Service.
func (s *scope) ensureBalancer(ctx context.Context) (*corev1.Service, error) {
	expose, current := s.nested.Spec.Expose, &corev1.Service{ObjectMeta: s.Meta(s.Cluster.ObjectName(tenant.Balancer))}
	if expose.Type != infrav1.ExposeLoadBalancer {
		return nil, s.Remove(ctx, current)
	}
	api := s.apiService("", nil)
	hasAPI, apiErr := s.Load(ctx, api)
	hasOwn, err := s.Load(ctx, current)
	if err := errors.Join(apiErr, err); err != nil {
		return nil, err
	}
	port, balancing := cmp.Or(expose.Port, tenant.APIPort), api
	needsOwn := hasOwn || port != tenant.APIPort || hasAPI && api.Spec.Type != corev1.ServiceTypeLoadBalancer
	if needsOwn {
		balancing = current
	}
	needsFreePort := expose.Port == 0 && current.Annotations[freePortAnnotation] != ""
	if expose.Port == 0 && !needsFreePort && len(balancing.Status.LoadBalancer.Ingress) == 0 {
		if needsFreePort, err = platform.BalancerPortTaken(ctx, s.Host.Live, client.ObjectKeyFromObject(balancing), port); err != nil {
			return nil, err
		}
	}
	switch {
	case needsFreePort:
		return s.balanceOnFreePort(ctx, current)
	case needsOwn:
		wanted := s.balancer(port)
		return wanted, s.HeldBy(s.cluster).Apply(ctx, wanted)
	}
	return nil, nil
}

// balanceOnFreePort uses the number of the Service's node port, which the host gives to no other.
func (s *scope) balanceOnFreePort(ctx context.Context, current *corev1.Service) (*corev1.Service, error) {
	if len(current.Spec.Ports) == 0 {
		current = s.balancer(tenant.APIPort)
		current.Spec.Type = corev1.ServiceTypeNodePort
		if err := s.HeldBy(s.cluster).Apply(ctx, current); err != nil {
			return nil, err
		}
	}
	free := cmp.Or(current.Spec.Ports[0].NodePort, current.Spec.Ports[0].Port)
	wanted := s.balancer(free)
	wanted.Spec.Ports[0].NodePort, wanted.Annotations[freePortAnnotation] = free, "true"
	return wanted, s.HeldBy(s.cluster).Apply(ctx, wanted)
}

func (s *scope) balancer(port int32) *corev1.Service {
	service := workload.Service(s.Set, tenant.APIServer, workload.Port("https", port, tenant.APIServerPort))
	service.Name, service.Spec.Type = s.Cluster.ObjectName(tenant.Balancer), corev1.ServiceTypeLoadBalancer
	service.Annotations = map[string]string{}
	maps.Copy(service.Annotations, s.nested.Spec.Expose.Annotations)
	return service
}
