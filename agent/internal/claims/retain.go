package claims

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// storeTimeout is how long an API server may take to store a change that it has admitted.
const storeTimeout = time.Minute

var errHolderUnknown = errors.New("the agent cannot read the volume's claim on the host yet")

// noteRetain tells the host that a volume is about to be retained, before the tenant stores that. The Cluster may be deleted
// right afterwards, and the host then has only this note.
func (v *volumeController) noteRetain(ctx context.Context, old *corev1.PersistentVolume) error {
	v.admitted.Set(old.Name, old.ResourceVersion, storeTimeout)
	// This comes first, since a namespace may open during the search.
	mayBeUnseen := len(v.namespaces.NotOpen()) > 0 || v.awaitsHostNamespace(old)
	host := v.host.holderOf(old.Name)
	if host == nil && mayBeUnseen {
		return errHolderUnknown
	}
	if host == nil {
		return nil // It is lost, or the manager retains it already.
	}
	// That sync takes the note back if the tenant's API refuses the change after all.
	if hostNS := v.host.namespaceOf(host); hostNS != nil {
		v.claimQueue.AddAfter(hostNS.Key(host.Name), storeTimeout+time.Second)
	}
	// The patch has the note even if a stale cache shows it already.
	return v.host.patch(ctx, withPolicy(host, corev1.PersistentVolumeReclaimDelete), withPolicy(host, corev1.PersistentVolumeReclaimRetain))
}

// awaitsHostNamespace reports whether a volume's claim is in a namespace that may be on the host, and that the agent cannot read.
func (v *volumeController) awaitsHostNamespace(volume *corev1.PersistentVolume) bool {
	if !v.tenant.hasClaimOf(volume) {
		return false
	}
	namespace := volume.Spec.ClaimRef.Namespace
	return v.host.namespaces.Get(namespace) == nil && !v.namespaces.IsAbsent(namespace)
}

// policyForHost returns the reclaim policy to note on a volume's host claim. admittedAt is the resourceVersion from which a change
// to Retain has just been admitted, if any. A volume that is no newer does not show that change yet, and must not undo its note.
// Recycle counts as Retain, since Kubernetes keeps a volume that it cannot recycle.
func policyForHost(volume *corev1.PersistentVolume, admittedAt string) corev1.PersistentVolumeReclaimPolicy {
	order, err := resourceversion.CompareResourceVersion(volume.ResourceVersion, admittedAt)
	isOutdated := err == nil && order <= 0
	if isOutdated || volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return corev1.PersistentVolumeReclaimRetain
	}
	return corev1.PersistentVolumeReclaimDelete
}
