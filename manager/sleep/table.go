package sleep

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/activation"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

const (
	// The kernel takes the ports from 32768 for its own connections.
	firstPort, lastPort = 10000, 32000
	// A route outlasts its EndpointSlices by this long, since a node or a load balancer is slow to learn that they are gone.
	linger = 30 * time.Second
)

// OpenShift keeps these for its machine config server, and its nodes reject them.
var reservedPorts = sets.New[int32](22623, 22624)

// table keeps the activator's routes in their ConfigMap. Only the leading manager writes it, so that one reads it only once.
type table struct {
	host *owned.Host

	mutex sync.Mutex
	// routes is nil until it has been read.
	routes *routes
	// stored is what the ConfigMap has, or nil after a failed write.
	stored map[string]string
}

// route returns a tenant's route, once the activator can read it.
func (t *table) route(ctx context.Context, cluster tenant.Cluster, apiServers []string) (activation.Route, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if err := t.load(ctx); err != nil {
		return activation.Route{}, err
	}
	route, isNew, err := t.routes.assign(cluster, apiServers)
	if err != nil || !isNew && t.stored[string(cluster.ID())] != "" {
		return route, err
	}
	return route, t.save(ctx)
}

// refresh sets the controllers' addresses, drops unused routes, and repairs the ConfigMap. It returns the routes from before the drop.
func (t *table) refresh(ctx context.Context, activators *Activators) (activation.Routes, error) {
	var cached corev1.ConfigMap
	providers, err := activators.providerPods(ctx)
	if err := errors.Join(err, client.IgnoreNotFound(t.host.Get(ctx, t.key(), &cached))); err != nil {
		return activation.Routes{}, err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if err := t.load(ctx); err != nil {
		return activation.Routes{}, err
	}
	// If the cache is only behind, this costs a write that changes nothing.
	t.routes.Controllers, t.stored = addressesOf(providers), cached.Data
	before := activation.Routes{ByTenant: maps.Clone(t.routes.ByTenant), Controllers: t.routes.Controllers}
	for id := range before.ByTenant {
		existing, err := activators.slicesOf(ctx, id)
		if err != nil {
			return before, err
		}
		t.routes.prune(id, len(existing) > 0, t.host.Clock.Now())
	}
	return before, t.save(ctx)
}

func (t *table) key() client.ObjectKey {
	return client.ObjectKey{Namespace: t.host.OwnNamespace, Name: activation.Name}
}

func (t *table) load(ctx context.Context) error {
	if t.routes != nil {
		return nil
	}
	var record corev1.ConfigMap
	if err := t.host.Live.Get(ctx, t.key(), &record); client.IgnoreNotFound(err) != nil {
		return err
	}
	t.routes, t.stored = newRoutes(record.Data), record.Data
	return nil
}

func (t *table) save(ctx context.Context) error {
	data := t.routes.Data()
	if maps.Equal(data, t.stored) {
		return nil
	}
	t.stored = nil
	record := corev1apply.ConfigMap(activation.Name, t.host.OwnNamespace).WithLabels(owned.Managed).WithData(data)
	if err := t.host.Apply(ctx, record, client.ForceOwnership); err != nil {
		return err
	}
	t.stored = data
	return nil
}

// routes decides which tenant has which ports.
type routes struct {
	activation.Routes
	unusedSince map[tenant.ID]time.Time
	// latestPort goes round, so that a freed port is given out again as late as possible.
	latestPort int32
}

func newRoutes(stored map[string]string) *routes {
	return &routes{Routes: activation.ParseRoutes(stored), unusedSince: map[tenant.ID]time.Time{}}
}

// assign gives a tenant a route, or keeps the ports that it has. isNew is set if the route has changed.
func (r *routes) assign(cluster tenant.Cluster, apiServers []string) (route activation.Route, isNew bool, err error) {
	id := cluster.ID()
	delete(r.unusedSince, id)
	route = r.ByTenant[id]
	isNew = route.Port == 0 || !slices.Equal(route.APIServers, apiServers)
	if route.Port == 0 {
		route.Port, err = r.freePort()
		if err != nil {
			return route, false, err
		}
	}
	route.Cluster, route.APIServers = cluster, apiServers
	r.ByTenant[id] = route
	return route, isNew, nil
}

func (r *routes) freePort() (int32, error) {
	taken := sets.New[int32]()
	for _, route := range r.ByTenant {
		taken.Insert(route.Port)
	}
	for range (lastPort - firstPort) / 2 {
		r.latestPort += 2
		if r.latestPort < firstPort || r.latestPort >= lastPort {
			r.latestPort = firstPort
		}
		if next := (activation.Route{Port: r.latestPort}); !taken.Has(next.Port) && !reservedPorts.HasAny(next.Port, next.VisitorPort()) {
			return next.Port, nil
		}
	}
	return 0, errors.New("the activator has no free port")
}

// prune removes a route to which no EndpointSlice has led for a while.
func (r *routes) prune(id tenant.ID, hasSlices bool, now time.Time) {
	switch since := r.unusedSince[id]; {
	case hasSlices:
		delete(r.unusedSince, id)
	case since.IsZero():
		r.unusedSince[id] = now
	case now.Sub(since) > linger:
		delete(r.ByTenant, id)
		delete(r.unusedSince, id)
	}
}
