// Package routes has the host's Gateways serve the tenant's HTTPRoutes, GRPCRoutes and TLSRoutes, and shows it those Gateways.
package routes

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	gatewayclient "sigs.k8s.io/gateway-api/pkg/client/clientset/versioned"
	gatewayinformers "sigs.k8s.io/gateway-api/pkg/client/informers/externalversions/apis/v1"

	"nestling.example/nestling/agent/internal/callbacks"
	"nestling.example/nestling/agent/internal/crds"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/mirror"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/tenant"
)

type gateway = *gatewayv1.Gateway

// Controller syncs nothing until its Parts start.
type Controller struct {
	Core         kinds.Core
	Host, Tenant gatewayclient.Interface
	Definitions  crds.Clients
	Copies       *Copies
}

// Copies gives the host's routes of each kind that is being synced. The zero value has none.
type Copies struct {
	kinds callbacks.List[func(*hostcache.Namespace) []tenant.Route]
}

// In returns those in a host namespace. They must not be changed.
func (c *Copies) In(hostNS *hostcache.Namespace) (routes []tenant.Route) {
	for ofKind := range c.kinds.All() {
		routes = append(routes, ofKind(hostNS)...)
	}
	return routes
}

// Parts returns one for each kind that the limits offer, or one that withdraws an earlier offer.
func (c Controller) Parts(limits tenant.Limits) []kinds.Part {
	if len(limits.Routes) == 0 {
		return []kinds.Part{crds.Withdrawal("no routes", c.withdraw)}
	}
	inTenant, onHost := c.Tenant.GatewayV1(), c.Host.GatewayV1()
	parts := slices.DeleteFunc([]kinds.Part{
		routePart(c, "HTTPRoute", gatewayinformers.NewHTTPRouteInformer, inTenant.HTTPRoutes, onHost.HTTPRoutes),
		routePart(c, "GRPCRoute", gatewayinformers.NewGRPCRouteInformer, inTenant.GRPCRoutes, onHost.GRPCRoutes),
		routePart(c, "TLSRoute", gatewayinformers.NewTLSRouteInformer, inTenant.TLSRoutes, onHost.TLSRoutes),
	}, func(part kinds.Part) bool { return !slices.Contains(limits.Routes, part.ID) })
	if limits.HasGrants() {
		parts = append(parts, kinds.Part{ID: tenant.ReferenceGrants, Start: c.startGrants})
	}
	return append(parts, kinds.Part{ID: "gateways", Start: c.startGateways})
}

func (c Controller) offer(shared *kinds.Shared, plural string, informer cache.SharedIndexInformer) func(context.Context) {
	return crds.Keep(shared, func(ctx context.Context) error { return c.Definitions.Copy(ctx, gatewayv1.GroupName, plural) }, informer)
}

func (c Controller) startGateways(shared *kinds.Shared) func(context.Context) {
	informer := crds.Inform(gatewayinformers.NewGatewayInformer, c.Tenant, kindNamed("Gateway"))
	mirror.FromCarriers(shared, c.Core.Secrets.OnHost, mirror.Rules[gateway]{
		Kind: "Gateway", InTenant: objects.ViewOf[gateway](informer),
		TenantAPI: func(namespace string) objects.API[gateway] { return c.Tenant.GatewayV1().Gateways(namespace) },
		Fill:      func(current, offered gateway) { current.Spec = offered.Spec }, Finish: c.showAddresses,
	})
	return c.offer(shared, "gateways", informer)
}

func kindNamed(name string) schema.GroupVersionKind {
	return schema.GroupVersion(gatewayv1.GroupVersion).WithKind(name)
}

func (c Controller) showAddresses(ctx context.Context, current, offered gateway) error {
	for i := range offered.Status.Conditions {
		offered.Status.Conditions[i].ObservedGeneration = current.Generation
	}
	inTenant := c.Tenant.GatewayV1().Gateways(current.Namespace)
	_, err := objects.SetStatus(ctx, inTenant, current, func(changed gateway) { changed.Status = offered.Status })
	return err
}

// withdraw removes what is left of an offer that has ended. The Gateways go last, since they are the sign of one.
func (c Controller) withdraw(ctx context.Context, _ *kinds.Shared) error {
	inTenant := c.Tenant.GatewayV1()
	shown, err := inTenant.Gateways(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: tenant.SharedLabel})
	if err != nil || len(shown.Items) == 0 {
		return client.IgnoreNotFound(err)
	}
	err = errors.Join(forget(ctx, inTenant.HTTPRoutes), forget(ctx, inTenant.GRPCRoutes), forget(ctx, inTenant.TLSRoutes))
	for _, item := range shown.Items {
		if err == nil && mirror.IsShown(&item) {
			err = objects.Remove(ctx, inTenant.Gateways(item.Namespace), &item, nil)
		}
	}
	return err
}

// forget takes the host's entries out of the status of every route of a kind.
func forget[T objects.Object, L runtime.Object, C routeClient[T, L]](ctx context.Context, inTenant func(string) C) error {
	all, err := inTenant(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return meta.EachListItem(all, func(item runtime.Object) error {
		source := item.(T)
		return setParents(ctx, inTenant(source.GetNamespace()), source, ownParents(tenant.RouteOf(source)))
	})
}
