// Package snapshots has the host take the tenant's VolumeSnapshots, and keeps each until the tenant deletes it.
package snapshots

import (
	"cmp"
	"context"
	"errors"
	"slices"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	informers "github.com/kubernetes-csi/external-snapshotter/client/v8/informers/externalversions/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/keep"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

type snapshot = *snapshotv1.VolumeSnapshot

var snapshotKind = snapshotv1.SchemeGroupVersion.WithKind(translate.SnapshotKind)

// Controller syncs snapshots and their classes.
type Controller struct {
	*kinds.Shared
	host, tenant         Client
	snapshots            *kinds.Kind[snapshot]
	claims               *kinds.Kind[*corev1.PersistentVolumeClaim]
	namespaces           *namespaces.Controller
	notes                keep.Notes
	hostClasses, classes objects.View[class]
	informers            []cache.SharedIndexInformer
}

// New returns a controller that sees nothing of the tenant until Run.
func New(
	shared *kinds.Shared, claims *kinds.Kind[*corev1.PersistentVolumeClaim], granted *namespaces.Controller, notes keep.Notes,
	host, tenant Client,
) *Controller {
	byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	sources := informers.NewVolumeSnapshotInformer(tenant, metav1.NamespaceAll, 0, byNamespace)
	hostClasses, classes := informers.NewVolumeSnapshotClassInformer(host, 0, nil), informers.NewVolumeSnapshotClassInformer(tenant, 0, nil)
	c := &Controller{
		Shared: shared, host: host, tenant: tenant, claims: claims, namespaces: granted, notes: notes,
		hostClasses: objects.ViewOf[class](hostClasses), classes: objects.ViewOf[class](classes),
		informers: []cache.SharedIndexInformer{sources, hostClasses, classes},
	}
	c.snapshots = kinds.New(shared, tenant.SnapshotV1().VolumeSnapshots, host.SnapshotV1().VolumeSnapshots, kinds.Options[snapshot]{
		Name: translate.SnapshotKind, Informer: sources, Usage: translate.SnapshotUsage,
	})
	changed, changedClasses := c.Queues.New("snapshots", 1, c.sync), c.Queues.New("snapshotclasses", 1, c.syncClass)
	c.snapshots.OnSource(changed.AddObject)
	c.snapshots.OnHost.OnChange(func(hostNS *hostcache.Namespace, host snapshot) { changed.Add(hostNS.Key(host.Name)) })
	granted.OnAbsent(func(namespace string) {
		for _, source := range c.snapshots.InTenant.In(namespace) {
			changed.AddObject(source)
		}
	})
	notes.OnChange(snapshotKind.GroupKind(), changed.Add)
	review := func(class class) {
		changedClasses.AddObject(class)
		// A class's deletion policy holds for the snapshots that are older than it.
		for _, source := range c.snapshots.InTenant.All() {
			changed.AddObject(source)
		}
	}
	c.hostClasses.OnChange(review)
	c.classes.OnChange(review)
	return c
}

// IsOnHost reports whether the tenant has a snapshot of this name, and the host's stands for it.
func (c *Controller) IsOnHost(namespace, name string) bool {
	source := c.snapshots.InTenant.Get(namespace, name)
	return source != nil && c.snapshots.CopyOf(source) != nil
}

// sync keeps a host snapshot whose source is merely missing, since it may be the only copy of some data.
func (c *Controller) sync(ctx context.Context, name queue.Key) error {
	source, hostNS := c.snapshots.InTenant.Get(name.Namespace, name.Name), c.HostNamespaces.Get(name.Namespace)
	switch {
	case source != nil && source.DeletionTimestamp != nil && hostNS == nil && c.namespaces.IsAbsent(name.Namespace):
		return c.setFinalizer(ctx, source, controllerutil.RemoveFinalizer)
	case hostNS == nil:
		return nil
	case !c.hasSynced():
		return syncerror.New("WaitingForClasses", "the snapshots and their classes are not known yet")
	case source == nil:
		return c.reportLeftOver(ctx, hostNS, name.Name)
	case source.DeletionTimestamp != nil:
		return c.release(ctx, hostNS, source)
	}
	if err := c.snapshots.OnHost.Watch(ctx, hostNS); err != nil {
		return err
	}
	switch host := c.snapshots.OnHost.Get(hostNS, name.Name); {
	case host == nil:
		return c.report(ctx, source, c.create(ctx, hostNS, source))
	case !c.StandsFor(host, source):
		return c.report(ctx, source, syncerror.New("NameTaken",
			"the host has an earlier VolumeSnapshot %q in this namespace, and keeps it because it holds data; use another name", name.Name))
	default:
		err := c.notes.Set(ctx, hostNS, snapshotKind, host, translate.MustKeepSnapshot(source, host, c.allClasses()))
		return errors.Join(c.Warn(source, c.HostRefusal(err)), c.setStatus(ctx, source, c.SnapshotStatus(host)))
	}
}

func (c *Controller) create(ctx context.Context, hostNS *hostcache.Namespace, source snapshot) error {
	// A new one would pass for the data of that time.
	if translate.WasTaken(source) || c.PredatesRestore(source) {
		if _, err := c.snapshots.HostAPI(hostNS).Get(ctx, source.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return syncerror.New("SnapshotLost", "it is no longer on the host; delete it")
	}
	wanted, err := c.Snapshot(source, c.allClasses())
	if err != nil {
		return syncerror.Refused(err)
	}
	name := ptr.Deref(source.Spec.Source.PersistentVolumeClaimName, "")
	if claim := c.claims.InTenant.Get(source.Namespace, name); claim == nil || c.claims.CopyOf(claim) == nil {
		return syncerror.New("WaitingForClaim", "waiting for the PersistentVolumeClaim %q", name)
	}
	if !controllerutil.ContainsFinalizer(source, objects.HostFinalizer) {
		return c.setFinalizer(ctx, source, controllerutil.AddFinalizer) // Its event brings the next sync.
	}
	_, err = c.snapshots.HostAPI(hostNS).Create(ctx, wanted, metav1.CreateOptions{})
	return c.HostRefusal(err)
}

func (c *Controller) hasSynced() bool {
	return !slices.ContainsFunc(c.informers, func(informer cache.SharedIndexInformer) bool { return !informer.HasSynced() })
}

// reportLeftOver covers a snapshot that went missing without being deleted, as in a restore, or that was to be retained.
func (c *Controller) reportLeftOver(ctx context.Context, hostNS *hostcache.Namespace, name string) error {
	gone, err := c.snapshots.LeftOver(ctx, hostNS, name, snapshotKind)
	if gone != nil {
		c.Recorder.Eventf(gone, corev1.EventTypeWarning, "SnapshotLeftOver", "the host keeps an earlier VolumeSnapshot %q, "+
			"because it may hold data; it counts for the quota until the host's admin deletes it", name)
	}
	return err
}

// mayRelease reports whether nothing but the agent holds a deleted snapshot.
func mayRelease(source snapshot) bool {
	return source.DeletionTimestamp != nil && slices.Equal(source.Finalizers, []string{objects.HostFinalizer})
}

// release is the only way by which the agent deletes a host snapshot.
func (c *Controller) release(ctx context.Context, hostNS *hostcache.Namespace, source snapshot) error {
	if !mayRelease(source) {
		return nil
	}
	host, err := c.snapshots.HostAPI(hostNS).Get(ctx, source.Name, metav1.GetOptions{})
	if err == nil && c.StandsFor(host, source) {
		keeps := translate.MustKeepSnapshot(source, host, c.allClasses())
		err = c.Warn(source, c.HostRefusal(c.notes.Set(ctx, hostNS, snapshotKind, host, keeps)))
		if err == nil && !keeps {
			err = objects.Remove(ctx, c.snapshots.HostAPI(hostNS), host, nil)
		}
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	return c.setFinalizer(ctx, source, controllerutil.RemoveFinalizer)
}

// setFinalizer updates, since a custom resource takes no strategic merge.
func (c *Controller) setFinalizer(ctx context.Context, source snapshot, change func(client.Object, string) bool) (err error) {
	if changed := source.DeepCopy(); change(changed, objects.HostFinalizer) {
		_, err = c.snapshots.TenantAPI(source.Namespace).Update(ctx, changed, metav1.UpdateOptions{})
	}
	return err
}

// report shows a SyncError in the snapshot's status. It returns err.
func (c *Controller) report(ctx context.Context, source snapshot, err error) error {
	problem, ok := errors.AsType[*syncerror.SyncError](err)
	if !ok {
		return err
	}
	return cmp.Or(c.setStatus(ctx, source, failed(source, problem.Message)), err)
}

func failed(source snapshot, why string) *snapshotv1.VolumeSnapshotStatus {
	status := ptr.Deref(source.Status, snapshotv1.VolumeSnapshotStatus{})
	status.ReadyToUse, status.Error = new(false), &snapshotv1.VolumeSnapshotError{Message: &why}
	return &status
}

func (c *Controller) setStatus(ctx context.Context, source snapshot, status *snapshotv1.VolumeSnapshotStatus) error {
	if equality.Semantic.DeepEqual(status, source.Status) {
		return nil
	}
	updated := source.DeepCopy()
	updated.Status = status
	_, err := c.tenant.SnapshotV1().VolumeSnapshots(source.Namespace).UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	return err
}
