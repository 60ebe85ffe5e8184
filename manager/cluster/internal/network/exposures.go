package network

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/fence"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/hostnames"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/tenant"
)

// ExposedServices returns the tenant's host Services that get traffic from outside the tenant.
func (p Planner) ExposedServices(ctx context.Context, t parts.Tenant, config effective.Config) (exposed []corev1.Service, _ error) {
	namespaces, err := t.Namespaces(ctx, t.Set.Host)
	if err != nil {
		return nil, err
	}
	for namespace := range namespaces {
		exposures, err := p.ownExposures(ctx, t, config, namespace)
		if err != nil {
			return nil, err
		}
		for _, name := range fence.ServicesOf(exposures) {
			var service corev1.Service
			if err := t.Set.Host.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &service); err != nil {
				return nil, err
			}
			exposed = append(exposed, service)
		}
	}
	return exposed, nil
}

// exposures returns the pods and ports in a host namespace that accept traffic from outside the tenant. That may also come through
// a Service of another namespace, with hand-made endpoints.
func (p Planner) exposures(ctx context.Context, t parts.Tenant, config effective.Config, namespace string) ([]fence.Exposure, error) {
	var leading corev1.ServiceList
	exposures, err := p.ownExposures(ctx, t, config, namespace)
	withEndpointsHere := client.MatchingFields{clusters.EndpointsIndex: namespace}
	err = errors.Join(err, t.Set.Host.List(ctx, &leading, withEndpointsHere, client.UnsafeDisableDeepCopy))
	for _, service := range leading.Items {
		if service.Namespace != namespace && t.ID().Owns(&service) {
			there, thereErr := p.ownExposures(ctx, t, config, service.Namespace)
			exposures = append(exposures, fence.Elsewhere(there, service.Namespace, service.Name)...)
			err = errors.Join(err, thereErr)
		}
	}
	return exposures, err
}

// ownExposures returns those of a host namespace's own Services.
func (p Planner) ownExposures(ctx context.Context, t parts.Tenant, config effective.Config, namespace string) ([]fence.Exposure, error) {
	var (
		services  corev1.ServiceList
		ingresses networkingv1.IngressList
	)
	routes, err := shares.RoutesTo(ctx, p.routes, config.Limits, namespace, func(ctx context.Context, from string) ([]tenant.Route, error) {
		return p.routesIn(ctx, from, config.Limits.Routes)
	})
	err = errors.Join(err,
		t.Set.Host.List(ctx, &services, client.InNamespace(namespace), client.UnsafeDisableDeepCopy),
		t.Set.Host.List(ctx, &ingresses, client.InNamespace(namespace), client.UnsafeDisableDeepCopy))
	for i, service := range services.Items {
		services.Items[i], _ = tenant.SelectingEndpoints(service)
	}
	exposures := fence.Exposures(services.Items, ingresses.Items, routes...)
	for _, service := range services.Items {
		exposures = append(exposures, fence.Exports(service, exportedTo(t, config, service))...)
	}
	return exposures, err
}

// exportedTo returns the namespaces that the spec names for a host Service, as far as the configuration allows them.
func exportedTo(t parts.Tenant, config effective.Config, service corev1.Service) (namespaces []string) {
	for _, export := range t.Nested.Spec.Workloads.Network.Exports {
		if export.Name == service.Name && t.ID().HostNamespace(string(export.Namespace)) == service.Namespace {
			namespaces = append(namespaces, config.ExportedTo(export)...)
		}
	}
	return namespaces
}

func (p Planner) routesIn(ctx context.Context, namespace string, kinds []string) (routes []tenant.Route, err error) {
	for _, plural := range kinds {
		example, list := hostnames.RouteKind(plural)
		err = errors.Join(err, p.routes.ListMarked(ctx, example, list, namespace), meta.EachListItem(list, func(item runtime.Object) error {
			routes = append(routes, tenant.RouteOf(item))
			return nil
		}))
	}
	return routes, err
}
