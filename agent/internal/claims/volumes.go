package claims

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// mirrorVolume returns the volume of a bound claim. It leaves the reclaim policy to the tenant.
func (c *controller) mirrorVolume(ctx context.Context, source, host claim) (current *corev1.PersistentVolume, err error) {
	wanted := c.shared.Settings().Volume(source, withPolicyOfFormatV2(host, c.classOf(source), c.classOnHost(host)))
	if current = c.volumes.Get("", wanted.Name); current == nil {
		current, err = c.volumeAPI.Create(ctx, wanted, metav1.CreateOptions{})
	} else if isOffered(current) || !equality.Semantic.DeepEqual(current.Spec.Capacity, wanted.Spec.Capacity) {
		current = current.DeepCopy()
		current.Spec.Capacity, current.Spec.ClaimRef = wanted.Spec.Capacity, wanted.Spec.ClaimRef
		current, err = c.volumeAPI.Update(ctx, current, metav1.UpdateOptions{})
	}
	if err != nil {
		return nil, err
	}
	return current, c.setPhase(ctx, current, corev1.VolumeBound)
}

func (c *controller) setPhase(ctx context.Context, volume *corev1.PersistentVolume, phase corev1.PersistentVolumePhase) error {
	if volume.Status.Phase == phase {
		return nil
	}
	changed := volume.DeepCopy()
	changed.Status.Phase = phase
	// A claim may have taken it meanwhile.
	_, err := c.volumeAPI.UpdateStatus(ctx, changed, metav1.UpdateOptions{})
	return err
}

// syncVolume reclaims a volume whose claim is gone, as its policy says.
func (c *controller) syncVolume(ctx context.Context, name queue.Key) error {
	volume := c.volumes.Get("", name.Name)
	if volume == nil || !objects.IsMirror(volume) || c.hasLivingClaim(volume) && !isOfFormatV2(volume) {
		return nil
	}
	notOpen := c.namespaces.NotOpen() // One may open during the search.
	host := c.holderOf(volume.Name)
	if host == nil && len(notOpen) > 0 {
		err := syncerror.New("WaitingForHost",
			"waiting to read the host's claims for the namespace %q, which may have it", slices.Min(notOpen))
		if !c.hasLivingClaim(volume) {
			c.shared.Recorder.Event(volume, corev1.EventTypeNormal, "WaitingForHost", err.Error())
		}
		return err
	}
	if isOfFormatV2(volume) {
		updated := fromFormatV2(volume, cmp.Or(c.classOnHost(host), c.hostClasses.Get("", volume.Spec.StorageClassName)))
		if host != nil && !c.hasSource(host) && wasReleasedInFormatV2(volume, host) {
			if err := c.markHost(ctx, host, updated, c.released); err != nil {
				return err
			}
		}
		_, err := c.volumeAPI.Update(ctx, updated, metav1.UpdateOptions{})
		return err
	}
	// Its claimRef may have been removed while it is bound.
	isNamed := isOffered(volume) && slices.ContainsFunc(c.claims.InTenant.By(volumeIndex, name.Name), hadVolume)
	if isNamed || host != nil && c.hasSource(host) {
		return nil
	}
	// A cache could miss that the tenant has just asked to retain it, or claimed it.
	volume, err := c.volumeAPI.Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	if held := volume.Spec.ClaimRef; !isOffered(volume) && held.Namespace != "" && held.Name != "" {
		source, err := c.claims.TenantAPI(held.Namespace).Get(ctx, held.Name, metav1.GetOptions{})
		if client.IgnoreNotFound(err) != nil || err == nil && source.UID == held.UID {
			return err
		}
	}
	return c.reclaim(ctx, volume, host)
}

// reclaim gets no host claim for a volume that is lost, or whose namespace the tenant has deleted.
func (c *controller) reclaim(ctx context.Context, volume *corev1.PersistentVolume, host claim) error {
	next := forVolume(volume)
	switch next {
	case wait:
		return nil
	case retain:
		kept := volume.DeepCopy()
		kept.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
		c.shared.Recorder.Event(volume, corev1.EventTypeWarning, "VolumeRetained",
			"its claim went missing without being deleted, so its reclaim policy is now Retain; set it to Delete to free the data")
		_, err := c.volumeAPI.Update(ctx, kept, metav1.UpdateOptions{})
		return err
	case offer:
		return c.keepAs(ctx, volume, host, corev1.VolumeAvailable)
	case keep:
		return c.keepAs(ctx, volume, host, corev1.VolumeReleased)
	}
	// The mark comes first, or the host claim would be shown as a volume again.
	if err := c.markHost(ctx, host, volume, c.released); err != nil {
		return err
	}
	if err := c.namespaces.ForgetVolume(ctx, volume.Name); err != nil {
		return err
	}
	if next == discard {
		if err := c.discard(ctx, volume.Name, host); err != nil {
			return err
		}
	}
	if err := c.setPhase(ctx, volume, corev1.VolumeReleased); err != nil {
		return err
	}
	if err := objects.Remove(ctx, c.volumeAPI, volume, nil); err != nil {
		return err
	}
	return client.IgnoreNotFound(objects.SetFinalizer(ctx, c.volumeAPI, volume, controllerutil.RemoveFinalizer))
}

// keepAs adds the finalizer, so that the agent sees under which policy the volume is deleted.
func (c *controller) keepAs(ctx context.Context, volume *corev1.PersistentVolume, host claim, phase corev1.PersistentVolumePhase) error {
	if !controllerutil.ContainsFinalizer(volume, objects.HostFinalizer) {
		return objects.SetFinalizer(ctx, c.volumeAPI, volume, controllerutil.AddFinalizer) // Its event brings the next sync.
	}
	if err := c.markHost(ctx, host, volume, nil); err != nil {
		return err
	}
	return c.setPhase(ctx, volume, phase)
}

// discard is the only way by which the agent deletes a volume's data. It leaves to the manager a claim that it cannot reach,
// and a volume that the host would retain.
func (c *controller) discard(ctx context.Context, volume string, host claim) error {
	if host == nil || translate.Retains(c.classOnHost(host)) || c.namespaces.IsRebinding(volume) {
		return c.namespaces.DiscardVolume(ctx, volume)
	}
	return c.onHost(host, func(api objects.API[claim]) error { return objects.Remove(ctx, api, host, nil) })
}

func (c *controller) released(host *metav1.ObjectMeta) {
	if !tenant.IsReleasedSince(host, c.shared.Settings().Restored) {
		tenant.MarkReleased(host, time.Now())
	}
}

func claimed(host *metav1.ObjectMeta) { delete(host.Labels, tenant.ReleasedLabel) }

// markHost notes a volume's reclaim policy on its host claim, and makes a further change. Any of the three may be nil.
func (c *controller) markHost(ctx context.Context, host claim, volume *corev1.PersistentVolume, change func(*metav1.ObjectMeta)) error {
	if host == nil {
		return nil
	}
	marked := host.DeepCopy()
	if volume != nil {
		admitted, _ := c.admitted.Get(volume.Name)
		admittedAt, _ := admitted.(string)
		metav1.SetMetaDataAnnotation(&marked.ObjectMeta, tenant.ReclaimAnnotation, string(policyForHost(volume, admittedAt)))
	}
	if change != nil {
		change(&marked.ObjectMeta)
	}
	if equality.Semantic.DeepEqual(marked.ObjectMeta, host.ObjectMeta) {
		return nil
	}
	return c.onHost(host, func(api objects.API[claim]) error {
		return client.IgnoreNotFound(objects.Patch(ctx, api, host, marked))
	})
}
