// Package namespaces gets a host namespace for each of the tenant's, and gives it up again.
package namespaces

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/callbacks"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

// seldomUsed namespaces exist in every cluster, and get a host namespace only once something needs it.
var seldomUsed = []string{metav1.NamespacePublic, corev1.NamespaceNodeLease}

// Controller asks the manager for a host namespace for each of the tenant's, through the ledger.
type Controller struct {
	InTenant objects.View[*corev1.Namespace]

	shared      *kinds.Shared
	queue       *queue.Queue
	ledgerAPI   typedcorev1.ConfigMapInterface
	ledgerCache informers.SharedInformerFactory
	ledgers     objects.View[*corev1.ConfigMap]
	lifetime    context.Context
	absent      callbacks.List[func(namespace string)]
	// needed has the names of the seldomUsed ones for which something has waited.
	needed sync.Map
}

// New returns a controller that has not started.
func New(shared *kinds.Shared, tenantCache informers.SharedInformerFactory, host kubernetes.Interface) *Controller {
	n := &Controller{shared: shared, ledgerAPI: host.CoreV1().ConfigMaps(shared.Settings().Namespace)}
	n.queue = n.shared.Queues.New("namespaces", 2, n.sync)
	n.InTenant = objects.ViewOf[*corev1.Namespace](tenantCache.Core().V1().Namespaces().Informer())
	n.InTenant.Index(servedIndex, served)
	n.InTenant.OnChange(func(source *corev1.Namespace) { n.queue.AddObject(source) })
	n.ledgerCache = informers.NewSharedInformerFactoryWithOptions(host, 0, informers.WithNamespace(n.shared.Settings().Namespace),
		informers.WithTweakListOptions(func(options *metav1.ListOptions) {
			options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, n.shared.Settings().Ledger).String()
		}))
	n.ledgers = objects.ViewOf[*corev1.ConfigMap](n.ledgerCache.Core().V1().ConfigMaps().Informer())
	n.ledgers.OnChange(func(record *corev1.ConfigMap) {
		for name := range tenant.Ledger(record.Data).All(tenant.Wanted) {
			n.queue.Add(queue.Key{Name: name})
		}
		for _, source := range n.InTenant.All() {
			n.queue.AddObject(source)
		}
	})
	return n
}

// Start returns once it has read the ledger. The host namespaces that it opens last until the context ends.
func (n *Controller) Start(ctx context.Context) {
	n.lifetime = ctx
	n.ledgerCache.StartWithContext(ctx)
	n.ledgerCache.WaitForCacheSyncWithContext(ctx)
}

// OnAbsent calls back for a namespace of which IsAbsent has become true.
func (n *Controller) OnAbsent(absent func(namespace string)) (remove func()) {
	return n.absent.Add(absent)
}

// AllOpen reports whether the caches of every granted host namespace are full.
func (n *Controller) AllOpen() bool { return len(n.NotOpen()) == 0 }

// NotOpen names the tenant's namespaces that are granted, and whose caches are not full.
func (n *Controller) NotOpen() (names []string) {
	ledger := n.ledger()
	for _, source := range n.InTenant.All() {
		isReleased := source.DeletionTimestamp != nil && (len(source.Spec.Finalizers) == 0 || !isAskedFor(source, ledger))
		if ledger.Has(tenant.Granted, source.Name, source.UID) && !isReleased && n.shared.HostNamespaces.Get(source.Name) == nil {
			names = append(names, source.Name)
		}
	}
	return names
}

// DiscardVolume has the manager delete a host volume that has outlasted its claim.
func (n *Controller) DiscardVolume(ctx context.Context, volume string) error {
	var change tenant.LedgerPatch
	change.Set(nil, tenant.Discarded, tenant.Hash(volume), volume)
	return n.write(ctx, change)
}

// RebindVolume has the manager give such a volume to a new claim. It returns the manager's reason, if that has refused.
func (n *Controller) RebindVolume(ctx context.Context, wanted tenant.Rebinding) error {
	var change tenant.LedgerPatch
	ledger, key := n.ledger(), tenant.Hash(wanted.Volume)
	change.Set(ledger, tenant.Rebind, key, wanted.String())
	if err := n.write(ctx, change); err != nil {
		return err
	}
	request := fmt.Sprintf("give it the volume %q", wanted.Volume)
	if wanted.UID == tenant.NoClaim {
		request = fmt.Sprintf("free its name from the retained volume %q", wanted.Volume)
	}
	if why := ledger[tenant.NotRebound.Key(key)]; why != "" {
		return syncerror.New("VolumeNotRebound", "the host cannot %s: %s", request, n.shared.Settings().Message(why))
	}
	return syncerror.New("WaitingForVolume", "waiting for Nestling's manager to %s", request)
}

// ForgetVolume drops the manager's last refusal for a volume that the tenant has deleted.
func (n *Controller) ForgetVolume(ctx context.Context, volume string) error {
	var change tenant.LedgerPatch
	change.Set(n.ledger(), tenant.NotRebound, tenant.Hash(volume), "")
	return n.write(ctx, change)
}

// ReportVersion tells the manager in which version the tenant has a published kind.
func (n *Controller) ReportVersion(ctx context.Context, kind, version string) error {
	var change tenant.LedgerPatch
	change.Set(n.ledger(), tenant.KindVersion, tenant.Hash(kind), kind+"/"+version)
	return n.write(ctx, change)
}

// IsRebinding reports whether the manager has yet to move a volume to another host claim.
func (n *Controller) IsRebinding(volume string) bool {
	return n.ledger()[tenant.Rebind.Key(tenant.Hash(volume))] != ""
}

// RenamingsIn returns the volumes that it has yet to move in this namespace to free a claim's name, each with its refusal or "".
func (n *Controller) RenamingsIn(namespace string) map[string]string {
	ledger, refusals := n.ledger(), map[string]string{}
	for key, value := range ledger.All(tenant.Rebind) {
		if wanted, _ := tenant.ParseRebinding(value); wanted == tenant.Renaming(wanted.Volume, namespace) {
			refusals[wanted.Volume] = n.shared.Settings().Message(ledger[tenant.NotRebound.Key(key)])
		}
	}
	return refusals
}

func (n *Controller) ledger() tenant.Ledger {
	if record := n.ledgers.Get(n.shared.Settings().Namespace, n.shared.Settings().Ledger); record != nil {
		return record.Data
	}
	return nil
}

// Need asks for the host namespace of one that would otherwise have none.
func (n *Controller) Need(namespace string) {
	if slices.Contains(seldomUsed, namespace) {
		n.needed.Store(namespace, true)
		n.queue.Add(queue.Key{Name: namespace})
	}
}

// WhyNoHostNamespace explains a namespace that is refused. Otherwise its host namespace is on its way.
func (n *Controller) WhyNoHostNamespace(namespace string) error {
	source, ledger := n.InTenant.Get("", namespace), n.ledger()
	switch reason := ledger[tenant.Refused.Key(namespace)]; {
	case reason != "":
		return syncerror.New("NoHostNamespace", "%s", reason)
	case source == nil:
		return nil
	case source.DeletionTimestamp != nil && !isAskedFor(source, ledger):
		return syncerror.New("NoHostNamespace", "the namespace is being deleted")
	}
	return n.checkRoom(source, ledger)
}

func (n *Controller) sync(ctx context.Context, name queue.Key) error {
	source, ledger := n.InTenant.Get("", name.Name), n.ledger()
	var change tenant.LedgerPatch
	switch {
	case source == nil:
		return n.reportMissing(ctx, name.Name, ledger)
	case source.DeletionTimestamp != nil && len(source.Spec.Finalizers) == 0:
		return n.release(ctx, source, ledger)
	case !controllerutil.ContainsFinalizer(source, objects.HostFinalizer) && source.DeletionTimestamp == nil:
		if _, needed := n.needed.Load(source.Name); slices.Contains(seldomUsed, source.Name) && !needed {
			return nil
		}
		if err := n.checkRoom(source, ledger); err != nil {
			return err
		}
		return objects.SetFinalizer(ctx, n.shared.TenantClient.CoreV1().Namespaces(), source, controllerutil.AddFinalizer)
	// One whose finalizer the admin has removed is served to its end, or its pods could never go.
	case !isAskedFor(source, ledger):
		return nil
	case ledger.Has(tenant.Granted, source.Name, source.UID):
		n.shared.HostNamespaces.Open(n.lifetime, source)
	default:
		n.shared.HostNamespaces.Close(source.Name)
		if n.IsAbsent(source.Name) {
			for absent := range n.absent.All() {
				absent(source.Name)
			}
		}
	}
	change.Set(ledger, tenant.Wanted, source.Name, string(source.UID))
	return n.write(ctx, change)
}

func isAskedFor(source *corev1.Namespace, ledger tenant.Ledger) bool {
	return controllerutil.ContainsFinalizer(source, objects.HostFinalizer) || ledger.Has(tenant.Wanted, source.Name, source.UID)
}

// IsAbsent reports whether the manager has said that nothing of a namespace is on the host.
func (n *Controller) IsAbsent(namespace string) bool {
	source := n.InTenant.Get("", namespace)
	return source != nil && n.ledger().Has(tenant.Absent, namespace, source.UID)
}

// reportMissing is for a namespace that went without a release. It asks the tenant's API and not a cache,
// because the manager may stop the namespace's pods on this word.
func (n *Controller) reportMissing(ctx context.Context, name string, ledger tenant.Ledger) error {
	n.shared.HostNamespaces.Close(name)
	uid := ledger[tenant.Wanted.Key(name)]
	if uid == "" {
		return nil
	}
	if _, err := n.shared.TenantClient.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	var change tenant.LedgerPatch
	change.Set(ledger, tenant.Wanted, name, "")
	change.Set(ledger, tenant.Missing, name, uid)
	return n.write(ctx, change)
}

// release gives up the host namespace of one that the tenant has deleted and emptied.
func (n *Controller) release(ctx context.Context, source *corev1.Namespace, ledger tenant.Ledger) error {
	if !isAskedFor(source, ledger) {
		return nil
	}
	n.shared.HostNamespaces.Close(source.Name)
	// One that goes missing in any other way stays on the host, and so goes on counting.
	if ledger.Has(tenant.Granted, source.Name, source.UID) {
		n.shared.Meter.Forget(n.shared.Settings().ID.HostNamespace(source.Name))
	}
	var change tenant.LedgerPatch
	change.Set(ledger, tenant.Wanted, source.Name, "")
	// While an earlier namespace of this name is still being released, this one was never granted.
	if ledger[tenant.Released.Key(source.Name)] == "" || ledger.Has(tenant.Granted, source.Name, source.UID) {
		change.Set(ledger, tenant.Released, source.Name, string(source.UID))
	}
	if err := n.write(ctx, change); err != nil {
		return err
	}
	return objects.SetFinalizer(ctx, n.shared.TenantClient.CoreV1().Namespaces(), source, controllerutil.RemoveFinalizer)
}

func (n *Controller) write(ctx context.Context, change tenant.LedgerPatch) error {
	if len(change.Data) == 0 {
		return nil
	}
	data, err := json.Marshal(change)
	if err == nil {
		_, err = n.ledgerAPI.Patch(ctx, n.shared.Settings().Ledger, types.MergePatchType, data, metav1.PatchOptions{})
	}
	return err
}
