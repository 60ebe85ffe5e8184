// Package claims gives the tenant's claims volumes on the host, and keeps their data until the tenant deletes it.
package claims

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/informers"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/snapshots"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

type claim = *corev1.PersistentVolumeClaim

// controller has the host provision a volume for each of the tenant's claims, and shows the tenant the binding.
type controller struct {
	shared               *kinds.Shared
	claims               *kinds.Kind[claim]
	volumes              objects.View[*corev1.PersistentVolume]
	volumeAPI            typedcorev1.PersistentVolumeInterface
	namespaces           *namespaces.Controller
	classes, hostClasses objects.View[*storagev1.StorageClass]
	snapshots            *snapshots.Controller
	queue                *queue.Queue
	// admitted has, by a volume's name, the resourceVersion from which a change to Retain has just been admitted.
	admitted *utilcache.Expiring
}

// Start syncs claims and their volumes once the queues run. It returns what must succeed before a volume is set to Retain.
func Start(
	shared *kinds.Shared, claims *kinds.Kind[claim], tenantCache, hostCache informers.SharedInformerFactory,
	granted *namespaces.Controller, taken *snapshots.Controller,
) func(context.Context, *corev1.PersistentVolume) error {
	volumes := objects.ViewOf[*corev1.PersistentVolume](tenantCache.Core().V1().PersistentVolumes().Informer())
	c := &controller{shared: shared, claims: claims, volumes: volumes, namespaces: granted, snapshots: taken}
	c.admitted = utilcache.NewExpiring()
	changed, changedVolumes := c.shared.Queues.New("claims", 2, c.sync), c.shared.Queues.New("volumes", 1, c.syncVolume)
	c.volumeAPI = shared.TenantClient.CoreV1().PersistentVolumes()
	c.hostClasses = objects.ViewOf[*storagev1.StorageClass](hostCache.Storage().V1().StorageClasses().Informer())
	c.queue, c.classes = changed, objects.ViewOf[*storagev1.StorageClass](tenantCache.Storage().V1().StorageClasses().Informer())
	c.classes.OnChange(func(*storagev1.StorageClass) {
		for _, source := range claims.InTenant.All() {
			changed.AddObject(source)
		}
	})
	claims.OnSource(changed.AddObject)
	claims.OnHost.OnChange(func(hostNS *hostcache.Namespace, host claim) {
		changed.Add(hostNS.Key(host.Name))
		if host.Spec.VolumeName != "" {
			changedVolumes.Add(queue.Key{Name: host.Spec.VolumeName})
		}
	})
	claims.InTenant.OnDelete(func(source claim) {
		for _, volume := range volumes.By(holderIndex, string(source.UID)) {
			changedVolumes.AddObject(volume)
		}
		if source.Spec.VolumeName != "" {
			changedVolumes.Add(queue.Key{Name: source.Spec.VolumeName})
		}
	})
	volumes.Index(holderIndex, holderUID)
	volumes.Index(reservedIndex, reservedFor)
	claims.InTenant.Index(volumeIndex, func(source claim) []string { return []string{source.Spec.VolumeName} })
	volumes.OnChange(func(volume *corev1.PersistentVolume) {
		changedVolumes.AddObject(volume)
		for _, source := range claims.InTenant.By(volumeIndex, volume.Name) {
			changed.AddObject(source)
		}
		if ref := volume.Spec.ClaimRef; ref != nil {
			changed.Add(queue.Key{Namespace: ref.Namespace, Name: ref.Name})
		}
	})
	volumes.OnUpdate(func(before, _ *corev1.PersistentVolume) {
		if ref := before.Spec.ClaimRef; ref != nil {
			changed.Add(queue.Key{Namespace: ref.Namespace, Name: ref.Name})
		}
	})
	granted.OnAbsent(func(namespace string) {
		for _, source := range claims.InTenant.In(namespace) {
			changed.AddObject(source)
		}
	})
	return c.noteRetain
}

func (c *controller) sync(ctx context.Context, name queue.Key) error {
	source, hostNS := c.claims.InTenant.Get(name.Namespace, name.Name), c.shared.HostNamespaces.Get(name.Namespace)
	if hostNS == nil && source != nil && source.DeletionTimestamp != nil && c.namespaces.IsAbsent(name.Namespace) {
		return c.release(ctx, nil, source)
	}
	if hostNS == nil {
		return nil
	}
	if source != nil {
		if err := c.claims.OnHost.Watch(ctx, hostNS); err != nil {
			return err
		}
	}
	host := c.claims.OnHost.Get(hostNS, name.Name)
	isCopy := host != nil && source != nil && c.shared.StandsFor(host, source)
	var (
		left *unclaimed
		err  error
	)
	if host != nil && !isCopy && c.shared.Settings().ID.Owns(host) {
		if left, err = c.tendUnclaimed(ctx, hostNS, host); err != nil {
			return err
		}
	}
	switch {
	case source == nil && left != nil:
		c.reportUnclaimed(hostNS, left)
		return nil
	case source == nil:
		return nil
	case source.DeletionTimestamp != nil:
		return c.release(ctx, hostNS, source)
	case isCopy:
		err = c.follow(ctx, hostNS, source, host)
	case c.askedVolume(source, left) != "":
		err = c.rebind(ctx, hostNS, source, host, left)
	case hadVolume(source):
		// This keeps the host watched, whose admin may put the claim back.
		c.queue.AddAfter(name, queue.SyncTimeout)
		err = c.markLost(ctx, source)
	case host == nil:
		err = c.create(ctx, hostNS, source)
	case !c.shared.Settings().ID.Owns(host):
		err = syncerror.NameTaken(c.claims.Name, name.Name)
	default:
		err = c.freeName(ctx, hostNS, left, false)
	}
	return c.shared.Warn(source, err)
}

// hadVolume reports whether the agent has bound a claim. One from an export of a cluster may only look bound.
func hadVolume(source claim) bool {
	return controllerutil.ContainsFinalizer(source, objects.HostFinalizer) && translate.WasBound(source)
}

func (c *controller) create(ctx context.Context, hostNS *hostcache.Namespace, source claim) error {
	class := c.classOf(source)
	wanted, err := c.shared.Settings().Claim(source, class, translate.HostClass(class, c.hostClasses.All()))
	if err != nil {
		return syncerror.Refused(err)
	}
	// A host claim's class cannot change, and the admin may yet make one of this name.
	if name := translate.ClassName(source); name != nil && class == nil {
		return syncerror.New("WaitingForClass", "waiting for the StorageClass %q, which does not exist; create it, or name another", *name)
	}
	if err := c.checkDataSource(source); err != nil {
		return err
	}
	if err := awaitRenamings(c.namespaces.RenamingsIn(source.Namespace), c.claims.OnHost.All(hostNS)); err != nil {
		return err
	}
	if err := objects.SetFinalizer(ctx, c.claims.TenantAPI(source.Namespace), source, controllerutil.AddFinalizer); err != nil {
		return err
	}
	_, err = c.claims.HostAPI(hostNS).Create(ctx, wanted, metav1.CreateOptions{})
	return c.shared.HostRefusal(err)
}

// checkDataSource makes sure that what has the source's name on the host is the tenant's.
func (c *controller) checkDataSource(source claim) error {
	from, isOnHost := source.Spec.DataSourceRef, true
	if translate.IsClone(source) {
		original := c.claims.InTenant.Get(source.Namespace, from.Name)
		isOnHost = original != nil && c.claims.CopyOf(original) != nil
	} else if translate.IsFromSnapshot(source) {
		isOnHost = c.snapshots.IsOnHost(source.Namespace, from.Name)
	}
	if !isOnHost {
		return syncerror.New("WaitingForDataSource", "waiting for the %s %q, which the host does not have", from.Kind, from.Name)
	}
	return nil
}

func (c *controller) classOf(source claim) *storagev1.StorageClass {
	return c.classes.Get("", ptr.Deref(translate.ClassName(source), ""))
}

// markLost is what becomes of a bound claim whose host claim is gone. An empty volume would pass for its data.
func (c *controller) markLost(ctx context.Context, source claim) error {
	if found, err := c.claims.HasCopy(ctx, source); found || err != nil || source.Status.Phase == corev1.ClaimLost {
		return err
	}
	c.shared.Recorder.Event(source, corev1.EventTypeWarning, "ClaimLost",
		"its volume was removed from the host; delete the claim to get a new, empty one")
	status := *source.Status.DeepCopy()
	status.Phase = corev1.ClaimLost
	return c.setStatus(ctx, source, status)
}

func (c *controller) follow(ctx context.Context, hostNS *hostcache.Namespace, source, host claim) error {
	// Replacing a claim, or its list of finalizers, drops the agent's. The write's event brings the next sync.
	if !controllerutil.ContainsFinalizer(source, objects.HostFinalizer) {
		return objects.SetFinalizer(ctx, c.claims.TenantAPI(source.Namespace), source, controllerutil.AddFinalizer)
	}
	if host.Status.Phase != corev1.ClaimBound {
		return c.setStatus(ctx, source, translate.ClaimStatus(source, host))
	}
	volume, err := c.mirrorVolume(ctx, source, host)
	if err != nil {
		return err
	}
	if err := c.markHost(ctx, host, volume, claimed); err != nil {
		return err
	}
	if !translate.WasBound(source) {
		return objects.Patch(ctx, c.claims.TenantAPI(source.Namespace), source, translate.BoundClaim(source, host))
	}
	status := translate.ClaimStatus(source, host)
	if why := translate.CheckVolume(source, host, volume, c.classOnHost(host)); why != nil {
		status = translate.RefusedClaim(status, why)
	}
	if err := c.setStatus(ctx, source, status); err != nil {
		return err
	}
	if ptr.Deref(source.Spec.VolumeAttributesClassName, "") != "" {
		c.shared.Recorder.Event(source, corev1.EventTypeWarning, translate.RefusedReason,
			"spec.volumeAttributesClassName has no effect: the host's admin sets what a volume can do, with its StorageClass")
	}
	// The host's claim for a volume that was taken over asks for what the earlier one did.
	wanted, asked, has := source.Spec.Resources.Requests.Storage(), host.Spec.Resources.Requests.Storage(), host.Status.Capacity.Storage()
	if wanted.Equal(*asked) || wanted.Cmp(*has) <= 0 && asked.Cmp(*has) <= 0 {
		return nil
	}
	resized := host.DeepCopy()
	resized.Spec.Resources.Requests = source.Spec.Resources.Requests
	return c.claims.WithinQuota(ctx, resized, func() error {
		return c.shared.HostRefusal(objects.Patch(ctx, c.claims.HostAPI(hostNS), host, resized))
	})
}

func (c *controller) setStatus(ctx context.Context, source claim, status corev1.PersistentVolumeClaimStatus) error {
	if equality.Semantic.DeepEqual(status, source.Status) {
		return nil
	}
	updated := source.DeepCopy()
	updated.Status = *status.DeepCopy()
	_, err := c.shared.TenantClient.CoreV1().PersistentVolumeClaims(source.Namespace).UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	return err
}

// release records that a claim was deleted, on the host and on its volume. It deletes nothing: as in a plain cluster, the data is
// reclaimed once the claim is gone, for which pods and other finalizers may keep it waiting. Its host namespace may be nil.
func (c *controller) release(ctx context.Context, hostNS *hostcache.Namespace, source claim) error {
	var host claim
	name := source.Spec.VolumeName
	if hostNS != nil {
		found, err := c.claims.HostAPI(hostNS).Get(ctx, source.Name, metav1.GetOptions{})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		if err == nil && c.shared.StandsFor(found, source) {
			host, name = found, found.Spec.VolumeName
		}
	}
	// The host may have bound it only just now.
	if host != nil && host.Status.Phase == corev1.ClaimBound && host.DeletionTimestamp == nil && !translate.WasBound(source) &&
		controllerutil.ContainsFinalizer(source, objects.HostFinalizer) {
		if _, err := c.mirrorVolume(ctx, source, host); err != nil {
			return err
		}
	}
	volume, err := c.noteDeletion(ctx, name, source)
	if err != nil {
		return err
	}
	if err := c.markHost(ctx, host, volume, c.released); err != nil {
		return err
	}
	return objects.SetFinalizer(ctx, c.claims.TenantAPI(source.Namespace), source, controllerutil.RemoveFinalizer)
}

// noteDeletion returns the volume that a deleted claim has, or nil if it has only named one.
func (c *controller) noteDeletion(ctx context.Context, name string, source claim) (*corev1.PersistentVolume, error) {
	if name == "" {
		return nil, nil
	}
	volume, err := c.volumeAPI.Get(ctx, name, metav1.GetOptions{})
	if err != nil || !objects.IsMirror(volume) || !isHeldBy(volume, source) {
		return nil, client.IgnoreNotFound(err)
	}
	if volume.Annotations[deletedClaimAnnotation] == string(source.UID) {
		return volume, nil
	}
	noted := volume.DeepCopy()
	metav1.SetMetaDataAnnotation(&noted.ObjectMeta, deletedClaimAnnotation, string(source.UID))
	return volume, objects.Patch(ctx, c.volumeAPI, volume, noted)
}
