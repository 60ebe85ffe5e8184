package hostnames

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/ondemand"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/tenant"
)

// A write that has not reached the cache by now has failed after admission.
const reservationLifetime = 30 * time.Second

// Registry knows which tenant holds each name. It stores nothing: a second copy with a name is refused or deleted at once, so
// after a restart the copies themselves tell.
type Registry struct {
	host     *owned.Host
	routes   *ondemand.Cache
	refusals chan event.GenericEvent

	mutex    sync.Mutex
	holders  holders
	reserved map[string]reservation
	// refused has the names for which the webhook has refused each tenant since its last call of Taken.
	refused map[tenant.ID]sets.Set[string]
	// kinds are those of the routes that any tenant may have. hasAllKinds is set once they include all that the host has.
	kinds       sets.Set[string]
	hasAllKinds bool
}

// NewRegistry returns one that reads Ingresses and routes from these caches.
func NewRegistry(host *owned.Host, routes *ondemand.Cache) *Registry {
	return &Registry{
		host: host, routes: routes, refusals: make(chan event.GenericEvent, 64),
		refused: map[tenant.ID]sets.Set[string]{}, kinds: sets.New[string](),
	}
}

// Refusals tells a controller of the copies that the webhook refuses, since Taken then has a new answer.
func (r *Registry) Refusals(enqueue handler.EventHandler) source.Source {
	return source.Channel[client.Object](r.refusals, enqueue)
}

// Taken returns the names that a tenant's agent is to refuse. refused are those that it refuses so far.
func (r *Registry) Taken(ctx context.Context, id tenant.ID, routeKinds, refused []string) ([]string, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	objects, err := r.refresh(ctx, routeKinds)
	if err != nil {
		return nil, err
	}
	refused = append(r.refused[id].UnsortedList(), refused...)
	delete(r.refused, id)
	return r.holders.taken(id, objects, refused), nil
}

// IsServed reports whether a tenant's Ingress or route has a name.
func (r *Registry) IsServed(ctx context.Context, name string) (bool, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	err := r.refreshAllKinds(ctx)
	return r.holders[name] != "" && r.holders[name] != anAPI, err
}

// reserve returns those names of a copy that its tenant may not have. If there are none, it keeps all for that tenant.
func (r *Registry) reserve(ctx context.Context, copied client.Object, dryRun bool) ([]string, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err := r.refreshAllKinds(ctx); err != nil {
		return nil, err
	}
	id := tenantOf(copied)
	taken := r.holders.taken(id, []client.Object{copied}, nil)
	switch {
	case dryRun || !isCopy(copied):
	case len(taken) > 0:
		r.refused[id] = sets.New(taken...).Union(r.refused[id])
		select {
		case r.refusals <- event.GenericEvent{Object: copied}:
		default: // The agent tries again.
		}
	default:
		claimed, _ := namesOf(copied)
		for _, name := range claimed {
			r.reserved[name] = reservation{id, r.host.Clock.Now().Add(reservationLifetime)}
		}
	}
	return taken, nil
}

// refreshAllKinds is for admission, which may be asked before any tenant has been reconciled.
func (r *Registry) refreshAllKinds(ctx context.Context) error {
	var kinds []string
	if !r.hasAllKinds {
		for _, plural := range []string{tenant.HTTPRoutes, tenant.GRPCRoutes, tenant.TLSRoutes} {
			isServed, err := platform.HasKind(ctx, r.host.Live, plural+"."+gatewayv1.GroupName, gatewayv1.GroupVersion.Version)
			if err != nil {
				return err
			}
			if isServed {
				kinds = append(kinds, plural)
			}
		}
	}
	if _, err := r.refresh(ctx, kinds); err != nil {
		return err
	}
	r.hasAllKinds = true
	return nil
}

// refresh settles who holds each name, and returns the Ingresses and routes.
func (r *Registry) refresh(ctx context.Context, routeKinds []string) ([]client.Object, error) {
	kinds := r.kinds.Clone().Insert(routeKinds...)
	objects, err := r.list(ctx, kinds.UnsortedList())
	var all infrav1.NestedClusterList
	if err := errors.Join(err, r.host.List(ctx, &all, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, err
	}
	r.kinds, r.holders = kinds, settle(r.holders, objects)
	r.reserved = r.holders.addReserved(all.Items, r.reserved, r.host.Clock.Now())
	return objects, nil
}

// RemoveUnserved deletes the host's copies that have a name past a tenant's limits. Their sources stay, and the agent
// says there why they are refused.
func (r *Registry) RemoveUnserved(ctx context.Context, set owned.Set, limits tenant.Limits) error {
	id := set.Cluster.ID()
	objects, err := r.list(ctx, limits.Routes, client.MatchingLabels{tenant.Label: string(id)})
	for _, object := range objects {
		why := whyUnserved(id, limits, object)
		if why == "" || object.GetDeletionTimestamp() != nil {
			continue
		}
		// The manager may delete these kinds only as a collection.
		failure := set.Host.DeleteAllOf(ctx, object, client.InNamespace(object.GetNamespace()),
			client.MatchingFields{metav1.ObjectNameField: object.GetName()},
			client.Preconditions{ResourceVersion: new(object.GetResourceVersion())})
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("stop serving %s: %w", client.ObjectKeyFromObject(object), failure))
			continue
		}
		set.Event(ctx, object, "HostnameRefused", "Stopped serving %s, because %s", client.ObjectKeyFromObject(object), why)
	}
	return err
}

// list returns the caches' own Ingresses and routes, which must not be changed.
func (r *Registry) list(ctx context.Context, routeKinds []string, options ...client.ListOption) (objects []client.Object, err error) {
	options = append(options, client.UnsafeDisableDeepCopy)
	add := func(list client.ObjectList, listErr error) {
		err = errors.Join(err, listErr, meta.EachListItem(list, func(item runtime.Object) error {
			objects = append(objects, item.(client.Object))
			return nil
		}))
	}
	ingresses := &networkingv1.IngressList{}
	add(ingresses, r.host.List(ctx, ingresses, options...))
	for _, plural := range routeKinds {
		example, list := RouteKind(plural)
		add(list, r.routes.ListMarked(ctx, example, list, metav1.NamespaceAll, options...))
	}
	return objects, err
}

// RouteKind returns an empty object and an empty list of the kind of route that has this plural name.
func RouteKind(plural string) (client.Object, client.ObjectList) {
	switch plural {
	case tenant.GRPCRoutes:
		return &gatewayv1.GRPCRoute{}, &gatewayv1.GRPCRouteList{}
	case tenant.TLSRoutes:
		return &gatewayv1.TLSRoute{}, &gatewayv1.TLSRouteList{}
	}
	return &gatewayv1.HTTPRoute{}, &gatewayv1.HTTPRouteList{}
}
