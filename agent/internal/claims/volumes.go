package claims

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

// volumeController shows the tenant its volumes, keeps their reclaim policies on the host's claims, and reclaims them.
type volumeController struct {
	shared            *kinds.Shared
	tenant            tenantSide
	host              hostSide
	manager           requests
	namespaces        *namespaces.Controller
	queue, claimQueue *queue.Queue
	// admitted has, by a volume's name, the resourceVersion from which a change to Retain has just been admitted.
	admitted *utilcache.Expiring
}

// sync reclaims a volume whose claim is gone.
func (v *volumeController) sync(ctx context.Context, name queue.Key) error {
	volume := v.tenant.volumes.Get("", name.Name)
	switch {
	case volume == nil || !objects.IsMirror(volume):
		return nil
	case isOfFormatV2(volume):
		return v.updateFromFormatV2(ctx, volume)
	case v.tenant.hasClaimOf(volume):
		return nil
	}
	host, err := v.findHolder(volume)
	if err != nil {
		return err
	}
	// Its claimRef may have been removed while it is bound.
	isNamed := isOffered(volume) && slices.ContainsFunc(v.tenant.claims.By(volumeIndex, name.Name), hadVolume)
	if isNamed || host != nil && v.hasSource(host) {
		return nil
	}
	// A cache could miss that the tenant has just asked to retain it, or claimed it.
	volume, err = v.tenant.volumeAPI.Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	if ref := volume.Spec.ClaimRef; !isOffered(volume) && ref.Namespace != "" && ref.Name != "" {
		source, err := v.tenant.claimAPI(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if client.IgnoreNotFound(err) != nil || err == nil && source.UID == ref.UID {
			return err
		}
	}
	return v.reclaim(ctx, volume, host)
}

// findHolder returns a volume's host claim, or nil. It fails if the claim could be in a namespace that is not open yet.
func (v *volumeController) findHolder(volume *corev1.PersistentVolume) (claim, error) {
	notOpen := v.namespaces.NotOpen() // This comes first, since one may open during the search.
	host := v.host.holderOf(volume.Name)
	if host != nil || len(notOpen) == 0 {
		return host, nil
	}
	err := syncerror.New("WaitingForHost", "waiting to read the host's claims for the namespace %q, which may have it", slices.Min(notOpen))
	if !v.tenant.hasClaimOf(volume) {
		v.shared.Recorder.Event(volume, corev1.EventTypeNormal, "WaitingForHost", err.Error())
	}
	return nil, err
}

// hasSource reports whether a host claim is the copy of one that the tenant has.
func (v *volumeController) hasSource(host claim) bool {
	hostNS := v.host.namespaceOf(host)
	if hostNS == nil {
		return false
	}
	source := v.tenant.claims.Get(hostNS.Name, host.Name)
	return source != nil && v.shared.StandsFor(host, source)
}

// reclaim gets no host claim for a volume that is lost, or whose namespace the tenant has deleted.
func (v *volumeController) reclaim(ctx context.Context, volume *corev1.PersistentVolume, host claim) error {
	next := forVolume(volume)
	switch next {
	case wait:
		return nil
	case retain:
		kept := volume.DeepCopy()
		kept.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
		v.shared.Recorder.Event(volume, corev1.EventTypeWarning, "VolumeRetained",
			"its claim went missing without being deleted, so its reclaim policy is now Retain; set it to Delete to free the data")
		_, err := v.tenant.volumeAPI.Update(ctx, kept, metav1.UpdateOptions{})
		return err
	case offer:
		return v.keepAs(ctx, volume, host, corev1.VolumeAvailable)
	case keep:
		return v.keepAs(ctx, volume, host, corev1.VolumeReleased)
	}
	// The mark comes first, or the host claim would be shown as a volume again.
	if err := v.markHost(ctx, host, volume, v.markReleased); err != nil {
		return err
	}
	if err := v.manager.forgetRefusal(ctx, volume.Name); err != nil {
		return err
	}
	if next == discard {
		if err := v.discard(ctx, volume.Name, host); err != nil {
			return err
		}
	}
	if err := v.tenant.setPhase(ctx, volume, corev1.VolumeReleased); err != nil {
		return err
	}
	if err := objects.Remove(ctx, v.tenant.volumeAPI, volume, nil); err != nil {
		return err
	}
	return client.IgnoreNotFound(objects.SetFinalizer(ctx, v.tenant.volumeAPI, volume, controllerutil.RemoveFinalizer))
}

// keepAs adds the finalizer, so that the agent sees under which policy the volume is deleted.
func (v *volumeController) keepAs(
	ctx context.Context, volume *corev1.PersistentVolume, host claim, phase corev1.PersistentVolumePhase,
) error {
	if !hasFinalizer(volume) {
		return objects.SetFinalizer(ctx, v.tenant.volumeAPI, volume, controllerutil.AddFinalizer) // Its event brings the next sync.
	}
	if err := v.markHost(ctx, host, volume, nil); err != nil {
		return err
	}
	return v.tenant.setPhase(ctx, volume, phase)
}

// discard is the only way by which the agent deletes a volume's data. It asks the manager if deleting the host claim would not
// do: if there is none, if the host would retain the volume, or if the manager is moving it.
func (v *volumeController) discard(ctx context.Context, volume string, host claim) error {
	if host == nil || retains(v.host.classOf(host)) || v.manager.isRebinding(volume) {
		return v.manager.discard(ctx, volume)
	}
	return v.host.remove(ctx, host)
}

// mirror gives the tenant the volume of a bound claim. After its creation, the reclaim policy is the tenant's to change.
func (v *volumeController) mirror(ctx context.Context, source, host claim) (current *corev1.PersistentVolume, err error) {
	wanted := volumeFor(v.host.id, source, claimFromFormatV2(host, v.tenant.classOf(source), v.host.classOf(host)))
	current = v.tenant.volumes.Get("", wanted.Name)
	if current == nil {
		current, err = v.tenant.volumeAPI.Create(ctx, wanted, metav1.CreateOptions{})
	} else if isOffered(current) || !equality.Semantic.DeepEqual(current.Spec.Capacity, wanted.Spec.Capacity) {
		current = current.DeepCopy()
		current.Spec.Capacity, current.Spec.ClaimRef = wanted.Spec.Capacity, wanted.Spec.ClaimRef
		current, err = v.tenant.volumeAPI.Update(ctx, current, metav1.UpdateOptions{})
	}
	if err != nil {
		return nil, err
	}
	return current, v.tenant.setPhase(ctx, current, corev1.VolumeBound)
}

// noteDeletion records on a volume that its claim was deleted. It returns nil if the claim has only named that volume.
func (v *volumeController) noteDeletion(ctx context.Context, name string, source claim) (*corev1.PersistentVolume, error) {
	if name == "" {
		return nil, nil
	}
	volume, err := v.tenant.volumeAPI.Get(ctx, name, metav1.GetOptions{})
	if err != nil || !objects.IsMirror(volume) || !isHeldBy(volume, source) {
		return nil, client.IgnoreNotFound(err)
	}
	if volume.Annotations[deletedClaimAnnotation] == string(source.UID) {
		return volume, nil
	}
	noted := volume.DeepCopy()
	metav1.SetMetaDataAnnotation(&noted.ObjectMeta, deletedClaimAnnotation, string(source.UID))
	return volume, objects.Patch(ctx, v.tenant.volumeAPI, volume, noted)
}

// markHost notes a volume's reclaim policy on its host claim, and makes a further change. Any of the three may be nil.
func (v *volumeController) markHost(ctx context.Context, host claim, volume *corev1.PersistentVolume, change func(claim)) error {
	if host == nil {
		return nil
	}
	marked := host.DeepCopy()
	if volume != nil {
		admitted, _ := v.admitted.Get(volume.Name)
		admittedAt, _ := admitted.(string)
		marked = withPolicy(host, policyForHost(volume, admittedAt))
	}
	if change != nil {
		change(marked)
	}
	if equality.Semantic.DeepEqual(marked.ObjectMeta, host.ObjectMeta) {
		return nil
	}
	return client.IgnoreNotFound(v.host.patch(ctx, host, marked))
}

func (v *volumeController) markReleased(host claim) {
	if !tenant.IsReleasedSince(host, v.shared.Settings().Restored) {
		tenant.MarkReleased(&host.ObjectMeta, v.shared.Clock.Now())
	}
}

func markClaimed(host claim) { delete(host.Labels, tenant.ReleasedLabel) }
