// Package namespaces gets a host namespace for each of the tenant's, and gives it up again. The agent may not create or
// delete namespaces, so it asks the manager through the ledger.
package namespaces

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/callbacks"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/quota"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// Controller keeps the ledger in step with the tenant's namespaces, and opens the host namespaces that are granted.
type Controller struct {
	InTenant objects.View[*corev1.Namespace]
	Ledger   *Ledger

	settings func() translate.Tenant
	tenant   typedcorev1.NamespaceInterface
	host     *hostcache.Namespaces
	meter    *quota.Meter
	queue    *queue.Queue
	lifetime context.Context
	onAbsent callbacks.List[func(namespace string)]
	// needed has the names of the seldom used namespaces for which something has waited.
	needed sync.Map
}

// New returns a controller that has not started.
func New(shared *kinds.Shared, tenantCache informers.SharedInformerFactory, host kubernetes.Interface) *Controller {
	config := shared.Settings().Config
	c := &Controller{
		InTenant: objects.ViewOf[*corev1.Namespace](tenantCache.Core().V1().Namespaces().Informer()),
		Ledger:   newLedger(host, config.Namespace, config.Ledger),
		settings: shared.Settings, tenant: shared.TenantClient.CoreV1().Namespaces(), host: shared.HostNamespaces, meter: shared.Meter,
	}
	c.queue = shared.Queues.New("namespaces", 2, c.sync)
	enqueueAll := func() { queue.AddAll(c.queue, c.InTenant.All()) }
	c.InTenant.Index(begunIndex, begun)
	c.InTenant.OnChange(func(source *corev1.Namespace) { c.queue.AddObject(source) })
	c.Ledger.cached.OnChange(func(record *corev1.ConfigMap) {
		for name := range tenant.Ledger(record.Data).All(tenant.Wanted) {
			c.queue.Add(queue.Key{Name: name})
		}
		enqueueAll()
	})
	shared.OnSettings(enqueueAll) // A higher limit may have room for one that waits.
	return c
}

// Start returns once it has read the ledger. The host namespaces that it opens last until the context ends.
func (c *Controller) Start(ctx context.Context) {
	c.lifetime = ctx
	c.Ledger.informers.StartWithContext(ctx)
	c.Ledger.informers.WaitForCacheSyncWithContext(ctx)
}

// Need asks for the host namespace of one that would otherwise have none.
func (c *Controller) Need(namespace string) {
	if isSeldomUsed(namespace) {
		c.needed.Store(namespace, true)
		c.queue.Add(queue.Key{Name: namespace})
	}
}

// AllOpen reports whether the caches of every granted host namespace are full.
func (c *Controller) AllOpen() bool { return len(c.NotOpen()) == 0 }

// NotOpen names the tenant's namespaces that are granted, and whose caches are not full.
func (c *Controller) NotOpen() (names []string) {
	ledger := c.Ledger.Read()
	for _, source := range c.InTenant.All() {
		if shouldBeOpen(source, ledger) && c.host.Get(source.Name) == nil {
			names = append(names, source.Name)
		}
	}
	return names
}

// IsAbsent reports whether the manager has said that nothing of a namespace is on the host.
func (c *Controller) IsAbsent(namespace string) bool {
	source := c.InTenant.Get("", namespace)
	return source != nil && c.Ledger.Read().Has(tenant.Absent, namespace, source.UID)
}

// OnAbsent calls back for a namespace of which IsAbsent has become true.
func (c *Controller) OnAbsent(absent func(namespace string)) (remove func()) {
	return c.onAbsent.Add(absent)
}

// ReportVersion tells the manager in which version the tenant has a published kind.
func (c *Controller) ReportVersion(ctx context.Context, kind, version string) error {
	return c.Ledger.Set(ctx, tenant.KindVersion, tenant.Hash(kind), kind+"/"+version)
}

func (c *Controller) sync(ctx context.Context, name queue.Key) error {
	source, ledger := c.InTenant.Get("", name.Name), c.Ledger.Read()
	if source == nil {
		return c.reportMissing(ctx, name.Name, ledger)
	}
	_, isNeeded := c.needed.Load(source.Name)
	switch decide(source, ledger, isNeeded) {
	case ignore:
		return nil
	case begin:
		if err := c.checkRoom(source, ledger); err != nil {
			return err
		}
		return objects.SetFinalizer(ctx, c.tenant, source, controllerutil.AddFinalizer)
	case release:
		return c.release(ctx, source, ledger)
	case open:
		c.host.Open(c.lifetime, source)
	case request:
		c.host.Close(source.Name)
		if c.IsAbsent(source.Name) {
			for absent := range c.onAbsent.All() {
				absent(source.Name)
			}
		}
	}
	return c.Ledger.Set(ctx, tenant.Wanted, source.Name, string(source.UID))
}

// reportMissing confirms with the tenant's API that a namespace is gone, because the manager may then stop its pods.
func (c *Controller) reportMissing(ctx context.Context, name string, ledger tenant.Ledger) error {
	c.host.Close(name)
	change := missing(name, ledger)
	if len(change.Data) == 0 {
		return nil
	}
	if _, err := c.tenant.Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return c.Ledger.Write(ctx, change)
}

func (c *Controller) release(ctx context.Context, source *corev1.Namespace, ledger tenant.Ledger) error {
	c.host.Close(source.Name)
	// One that goes missing in any other way stays on the host, and so goes on counting.
	if isGranted(source, ledger) {
		c.meter.Forget(c.settings().ID.HostNamespace(source.Name))
	}
	if err := c.Ledger.Write(ctx, releasing(source, ledger)); err != nil {
		return err
	}
	return objects.SetFinalizer(ctx, c.tenant, source, controllerutil.RemoveFinalizer)
}
