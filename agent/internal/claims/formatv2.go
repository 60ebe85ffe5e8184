package claims

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"nestling.example/nestling/tenant"
)

// isOfFormatV2 reports whether a volume is from format v2 or before, which named no provisioner.
func isOfFormatV2(volume *corev1.PersistentVolume) bool {
	return !metav1.HasAnnotation(volume.ObjectMeta, storagehelpers.AnnDynamicallyProvisioned)
}

// updateFromFormatV2 brings such a volume and its host claim up to date. The write's event brings the next sync.
func (v *volumeController) updateFromFormatV2(ctx context.Context, old *corev1.PersistentVolume) error {
	host, err := v.findHolder(old)
	if err != nil {
		return err
	}
	volume := fromFormatV2(old, cmp.Or(v.host.classOf(host), v.host.classes.Get("", old.Spec.StorageClassName)))
	if host != nil && !v.hasSource(host) && wasReleasedInFormatV2(old, host) {
		if err := v.markHost(ctx, host, volume, v.markReleased); err != nil {
			return err
		}
	}
	_, err = v.tenant.volumeAPI.Update(ctx, volume, metav1.UpdateOptions{})
	return err
}

// fromFormatV2 returns such a volume as it is stored now. It said Delete even if the host's class had Retain, and the host kept its data.
func fromFormatV2(old *corev1.PersistentVolume, hostClass *storagev1.StorageClass) *corev1.PersistentVolume {
	volume := old.DeepCopy()
	metav1.SetMetaDataAnnotation(&volume.ObjectMeta, storagehelpers.AnnDynamicallyProvisioned, tenant.Domain)
	if retains(hostClass) {
		volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	}
	return volume
}

// wasReleasedInFormatV2 reports whether the tenant has deleted the source of such a volume's host claim, which that format did not mark.
// After a restore the host claim may be a later one's.
func wasReleasedInFormatV2(old *corev1.PersistentVolume, host claim) bool {
	return isFree(old) && (isOffered(old) || old.Spec.ClaimRef.UID == tenant.SourceUID(host))
}

// claimFromFormatV2 gives a host claim of that format, which noted no reclaim policy, the one of its classes.
func claimFromFormatV2(host claim, class, hostClass *storagev1.StorageClass) claim {
	if metav1.HasAnnotation(host.ObjectMeta, tenant.ReclaimAnnotation) {
		return host
	}
	return withPolicy(host, firstPolicy(class, hostClass))
}
