// Package snapshots has the host take the tenant's VolumeSnapshots, and keeps each until the tenant deletes it.
package snapshots

import (
	"context"
	"errors"
	"sync/atomic"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	snapshotclient "github.com/kubernetes-csi/external-snapshotter/client/v8/clientset/versioned"
	snapshotinformers "github.com/kubernetes-csi/external-snapshotter/client/v8/informers/externalversions/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/crds"
	"nestling.example/nestling/agent/internal/keep"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/mirror"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

type (
	snapshot      = *snapshotv1.VolumeSnapshot
	snapshotClass = *snapshotv1.VolumeSnapshotClass
)

var snapshotKind = snapshotv1.SchemeGroupVersion.WithKind(translate.SnapshotKind)

// Options are what snapshots depend on.
type Options struct {
	Claims       *kinds.Kind[*corev1.PersistentVolumeClaim]
	Namespaces   *namespaces.Controller
	Notes        keep.Notes
	Host, Tenant snapshotclient.Interface
	Definitions  crds.Clients
}

// Controller syncs snapshots and their classes, while the host has them.
type Controller struct {
	options Options
	running atomic.Pointer[kinds.Kind[snapshot]]
}

// New returns a controller that syncs nothing until its Part starts.
func New(options Options) *Controller { return &Controller{options: options} }

// Part returns what is to run under the limits.
func (c *Controller) Part(limits tenant.Limits) kinds.Part {
	if limits.HasSnapshots() {
		return kinds.Part{ID: "snapshots", Start: c.start}
	}
	return crds.Withdrawal("no snapshots", c.abandon)
}

// IsOnHost reports whether the tenant has a snapshot of this name, and the host's stands for it.
func (c *Controller) IsOnHost(namespace, name string) bool {
	kind := c.running.Load()
	if kind == nil {
		return false
	}
	source := kind.InTenant.Get(namespace, name)
	return source != nil && kind.CopyOf(source) != nil
}

func (c *Controller) start(shared *kinds.Shared) func(context.Context) {
	onHost, inTenant := c.options.Host, c.options.Tenant
	sources := crds.Inform(snapshotinformers.NewVolumeSnapshotInformer, inTenant, snapshotKind)
	hostClasses := snapshotinformers.NewVolumeSnapshotClassInformer(onHost, 0, nil)
	tenantClasses := snapshotinformers.NewVolumeSnapshotClassInformer(inTenant, 0, nil)
	r := rules{
		tenant: inTenant, claims: c.options.Claims,
		hostClasses: objects.ViewOf[snapshotClass](hostClasses), tenantClasses: objects.ViewOf[snapshotClass](tenantClasses),
	}
	kind := kinds.New(shared, inTenant.SnapshotV1().VolumeSnapshots, onHost.SnapshotV1().VolumeSnapshots, kinds.Options[snapshot]{
		Name: translate.SnapshotKind, Informer: sources, Usage: usage,
	})
	c.running.Store(kind)
	shared.OnStop(func() { c.running.Store(nil) })

	changed := copier.Start(shared, copier.Rules[snapshot]{
		Queue: "snapshots", Kind: kind, Translate: r.translate, PassUp: r.passUp,
		Data: &copier.Data[snapshot]{
			Kind: snapshotKind, Namespaces: c.options.Namespaces, Notes: c.options.Notes, ReportsInStatus: true,
			IsSynced: func() bool { return sources.HasSynced() && hostClasses.HasSynced() && tenantClasses.HasSynced() },
			// A new one would pass for the data of that time.
			WasCopied: func(source snapshot) bool { return wasTaken(source) || shared.PredatesRestore(source) },
			MustKeep:  func(source, host snapshot) bool { return mustKeep(source, host, r.classes()) },
			Lost:      syncerror.New("SnapshotLost", "it is no longer on the host; delete it"), NameTaken: nameTaken, LeftOver: leftOver,
		},
	})
	// A class's deletion policy holds for the snapshots that are older than it.
	review := func(snapshotClass) { queue.AddAll(changed, kind.InTenant.All()) }
	r.hostClasses.OnChange(review)
	r.tenantClasses.OnChange(review)

	allowed := func(limits tenant.Limits) tenant.Allowed { return limits.SnapshotClasses }
	offered := mirror.Classes[snapshotClass]{Queue: "snapshotclasses", OnHost: r.hostClasses, Allowed: allowed}
	mirror.FromClasses(shared, offered, mirror.Rules[snapshotClass]{
		InTenant: r.tenantClasses, NeverReplace: true,
		TenantAPI: func(string) objects.API[snapshotClass] { return inTenant.SnapshotV1().VolumeSnapshotClasses() },
		Fill:      func(class, host snapshotClass) { fillClass(shared.Settings(), class, host) },
	})
	return crds.Keep(shared, func(ctx context.Context) error {
		return c.options.Definitions.Copy(ctx, snapshotv1.GroupName, "volumesnapshots", "volumesnapshotclasses")
	}, sources, hostClasses, tenantClasses)
}

// abandon is for a host without snapshots. Those that the tenant has from another time or host must not pass for
// data, or hold up the deletion of their namespaces.
func (c *Controller) abandon(ctx context.Context, _ *kinds.Shared) error {
	inTenant := c.options.Tenant.SnapshotV1().VolumeSnapshots
	all, err := inTenant(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	var errs []error
	for _, source := range all.Items {
		if controllerutil.ContainsFinalizer(&source, objects.HostFinalizer) {
			mark := func(changed snapshot) { fail(changed, "the host has no snapshots; delete it") }
			failed, err := objects.SetStatus(ctx, inTenant(source.Namespace), &source, mark)
			if err == nil {
				err = objects.SetFinalizer(ctx, inTenant(source.Namespace), failed, controllerutil.RemoveFinalizer)
			}
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// rules has what the copier's rules for snapshots read.
type rules struct {
	tenant                     snapshotclient.Interface
	claims                     *kinds.Kind[*corev1.PersistentVolumeClaim]
	hostClasses, tenantClasses objects.View[snapshotClass]
}

func (r rules) classes() allClasses {
	return allClasses{inTenant: r.tenantClasses.All(), onHost: r.hostClasses.All()}
}

func (r rules) translate(pair copier.Pair[snapshot]) (snapshot, error) {
	if pair.Copy != nil {
		return pair.Copy, nil // A snapshot never changes.
	}
	wanted, err := hostSnapshot(pair.Settings, pair.Source, r.classes())
	if err != nil {
		return nil, syncerror.Refused(err)
	}
	name := ptr.Deref(pair.Source.Spec.Source.PersistentVolumeClaimName, "")
	if claim := r.claims.InTenant.Get(pair.Source.Namespace, name); claim == nil || r.claims.CopyOf(claim) == nil {
		return nil, syncerror.New("WaitingForClaim", "waiting for the PersistentVolumeClaim %q", name)
	}
	return wanted, nil
}

func (r rules) passUp(ctx context.Context, pair copier.Pair[snapshot], problem error) error {
	_, err := objects.SetStatus(ctx, r.tenant.SnapshotV1().VolumeSnapshots(pair.Source.Namespace), pair.Source, func(source snapshot) {
		if pair.Copy != nil {
			source.Status = tenantStatus(pair.Settings, pair.Copy)
		} else if shown, ok := errors.AsType[*syncerror.SyncError](problem); ok {
			fail(source, shown.Message)
		}
	})
	return err
}

func nameTaken(name string) error {
	return syncerror.New("NameTaken",
		"the host has an earlier VolumeSnapshot %q in this namespace, and keeps it because it holds data; use another name", name)
}

func leftOver(name string) error {
	return syncerror.New("SnapshotLeftOver", "the host keeps an earlier VolumeSnapshot %q, "+
		"because it may hold data; it counts for the quota until the host's admin deletes it", name)
}
