package cluster

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/fence"
	"nestling.example/nestling/manager/cluster/internal/hostnames"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/tenant"
)

// dropRouteStatus also gets ReferenceGrants, which have none.
func dropRouteStatus(object client.Object) {
	if status := tenant.RouteOf(object).Status; status != nil {
		*status = gatewayv1.RouteStatus{}
	}
}

// exposures returns the pods and ports in a host namespace that accept traffic from outside the tenant.
func (s *scope) exposures(ctx context.Context, namespace string) ([]fence.Exposure, error) {
	var leading corev1.ServiceList
	exposures, err := s.exposedServices(ctx, namespace)
	err = errors.Join(err, s.Host.List(ctx, &leading, client.MatchingFields{clusters.EndpointsIndex: namespace}, client.UnsafeDisableDeepCopy))
	for _, service := range leading.Items {
		if service.Namespace != namespace && s.Cluster.ID().Owns(&service) {
			there, thereErr := s.exposedServices(ctx, service.Namespace)
			exposures, err = append(exposures, fence.Elsewhere(there, service.Namespace, service.Name)...), errors.Join(err, thereErr)
		}
	}
	return exposures, err
}

// exposedServices returns the exposures of a host namespace's own Services.
func (s *scope) exposedServices(ctx context.Context, namespace string) ([]fence.Exposure, error) {
	var (
		services  corev1.ServiceList
		ingresses networkingv1.IngressList
	)
	routes, err := shares.RoutesTo(ctx, s.routes, s.limits, namespace, s.routesIn)
	err = errors.Join(err,
		s.Host.List(ctx, &services, client.InNamespace(namespace), client.UnsafeDisableDeepCopy),
		s.Host.List(ctx, &ingresses, client.InNamespace(namespace), client.UnsafeDisableDeepCopy))
	for i, service := range services.Items {
		services.Items[i], _ = tenant.SelectingEndpoints(service)
	}
	exposures := fence.Exposures(services.Items, ingresses.Items, routes...)
	for _, service := range services.Items {
		exposures = append(exposures, fence.Exports(service, s.exportedTo(service))...)
	}
	return exposures, err
}

// exportedTo returns the namespaces that the spec names for a host Service, as far as the policy allows them.
func (s *scope) exportedTo(service corev1.Service) (namespaces []string) {
	for _, export := range s.nested.Spec.Workloads.Network.Exports {
		isMeant := export.Name == service.Name && s.Cluster.ID().HostNamespace(string(export.Namespace)) == service.Namespace
		for _, to := range export.To {
			if isMeant && slices.Contains(s.policy.ExportNamespaces, to) {
				namespaces = append(namespaces, string(to))
			}
		}
	}
	return namespaces
}

func (s *scope) routesIn(ctx context.Context, namespace string) (routes []tenant.Route, err error) {
	for _, plural := range s.limits.Routes {
		example, list := hostnames.RouteKind(plural)
		err = errors.Join(err, s.routes.ListMarked(ctx, example, list, namespace), meta.EachListItem(list, func(item runtime.Object) error {
			routes = append(routes, tenant.RouteOf(item))
			return nil
		}))
	}
	return routes, err
}

// visitedServices returns the tenant's host Services to which traffic from outside the tenant is led.
func (s *scope) visitedServices(ctx context.Context) (visited []corev1.Service, _ error) {
	namespaces, err := s.hostNamespaces(ctx, s.Host.Client)
	if err != nil {
		return nil, err
	}
	for name := range namespaces {
		exposures, err := s.exposedServices(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, exposed := range fence.ServicesOf(exposures) {
			var service corev1.Service
			if err := s.Host.Get(ctx, client.ObjectKey{Namespace: name, Name: exposed}, &service); err != nil {
				return nil, err
			}
			visited = append(visited, service)
		}
	}
	return visited, nil
}
