package teardown

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/tenant"
)

type reclaimPolicy = corev1.PersistentVolumeReclaimPolicy

const keepData, deleteData = corev1.PersistentVolumeReclaimRetain, corev1.PersistentVolumeReclaimDelete

// finalPolicy returns the policy that a host volume must have when its claim is deleted. As in a plain cluster, a tenant may
// undo a Retain that comes from the class. It may not undo one that the host's admin has set on the volume.
func finalPolicy(asked, current, ofClass reclaimPolicy) reclaimPolicy {
	if asked == keepData || asked == deleteData && ofClass == keepData {
		return asked
	}
	return current
}

// prepareVolumes gives each volume the tenant's policy, before these namespaces are deleted with their claims.
func prepareVolumes(ctx context.Context, set owned.Set, namespaces []client.Object) error {
	isNext := func(namespace client.Object) bool { return namespace.GetDeletionTimestamp() == nil }
	if !slices.ContainsFunc(namespaces, isNext) {
		return nil
	}
	claims, err := clusters.BoundClaims(ctx, set)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if slices.ContainsFunc(namespaces, func(namespace client.Object) bool { return namespace.GetName() == claim.Namespace }) {
			if err := prepareVolume(ctx, set, &claim, askedPolicy(&claim)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Discard deletes one of a tenant's host claims with its data.
func Discard(ctx context.Context, set owned.Set, claim *corev1.PersistentVolumeClaim) error {
	if err := prepareVolume(ctx, set, claim, deleteData); err != nil {
		return err
	}
	return set.Uncached().Remove(ctx, claim)
}

// SetFinalPolicy gives a host volume the policy that it must have when its claim is deleted. If the volume is to stay, it also gets
// a label by which the host's admin can list it. The caller writes the volume.
func SetFinalPolicy(ctx context.Context, set owned.Set, volume *corev1.PersistentVolume, asked reclaimPolicy) error {
	var class storagev1.StorageClass
	current := volume.Spec.PersistentVolumeReclaimPolicy
	if name := volume.Spec.StorageClassName; name != "" && current == keepData && asked == deleteData {
		if err := set.Host.Live.Get(ctx, client.ObjectKey{Name: name}, &class); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	volume.Spec.PersistentVolumeReclaimPolicy = finalPolicy(asked, current, ptr.Deref(class.ReclaimPolicy, ""))
	if volume.Spec.PersistentVolumeReclaimPolicy == keepData {
		markLeft(volume, set.Cluster.ID(), set.Host.Clock.Now())
	}
	return nil
}

func markLeft(volume *corev1.PersistentVolume, by tenant.ID, now time.Time) {
	metav1.SetMetaDataLabel(&volume.ObjectMeta, tenant.Label, string(by))
	tenant.MarkReleased(&volume.ObjectMeta, now)
}

// volumeOf returns nil unless the volume that a claim names is bound to it.
func volumeOf(ctx context.Context, host client.Reader, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolume, error) {
	volume := &corev1.PersistentVolume{}
	err := host.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume)
	if err != nil || volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID != claim.UID {
		return nil, client.IgnoreNotFound(err)
	}
	return volume, nil
}

func prepareVolume(ctx context.Context, set owned.Set, claim *corev1.PersistentVolumeClaim, asked reclaimPolicy) error {
	volume, err := volumeOf(ctx, set.Host.Live, claim)
	if volume == nil {
		return err
	}
	wanted := volume.DeepCopy()
	if err := SetFinalPolicy(ctx, set, wanted, asked); err != nil || equality.Semantic.DeepEqual(volume, wanted) {
		return err
	}
	stays := wanted.Spec.PersistentVolumeReclaimPolicy == keepData
	if err := patch.Edit(ctx, set.Host, volume, func() { wanted.DeepCopyInto(volume) }, patch.Locked); err != nil || !stays {
		return err
	}
	set.Event(ctx, volume, "Retained", "Kept the host's PersistentVolume %q of the claim %s",
		volume.Name, client.ObjectKeyFromObject(claim))
	return nil
}

// RetainClaims notes that the claims which have outlasted their namespace must outlast their cluster too. No agent can say so any more.
func RetainClaims(ctx context.Context, set owned.Set, namespace string) error {
	claims, err := clusters.BoundClaims(ctx, set, client.InNamespace(namespace))
	return errors.Join(err, noteRetain(ctx, set, claims))
}

// RetainUntilSynced notes Retain on the claims of a tenant whose data is about to be replaced by a backup, in which their volumes
// may have that policy. The agent notes the true one when it is back.
func RetainUntilSynced(ctx context.Context, set owned.Set) error {
	claims, err := clusters.BoundClaims(ctx, set)
	// No agent would take the note off a claim that an operator has made.
	claims = slices.DeleteFunc(claims, func(claim corev1.PersistentVolumeClaim) bool { return askedPolicy(&claim) != deleteData })
	return errors.Join(err, noteRetain(ctx, set, claims))
}

func noteRetain(ctx context.Context, set owned.Set, claims []corev1.PersistentVolumeClaim) (err error) {
	for _, claim := range claims {
		note := func() { metav1.SetMetaDataAnnotation(&claim.ObjectMeta, tenant.ReclaimAnnotation, string(keepData)) }
		err = errors.Join(err, client.IgnoreNotFound(patch.Edit(ctx, set.Host, &claim, note)))
	}
	return err
}
