package claims

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// storeTimeout is how long an API server may take to store a change that it has admitted.
const storeTimeout = time.Minute

var errHolderUnknown = errors.New("the agent cannot read the volume's claim on the host yet")

// noteRetain tells the host that a volume is about to be retained, before the tenant stores that. The Cluster may be deleted
// right afterwards, and the host then goes by this note alone.
func (c *controller) noteRetain(ctx context.Context, old *corev1.PersistentVolume) error {
	c.admitted.Set(old.Name, old.ResourceVersion, storeTimeout)
	isHidden := len(c.namespaces.NotOpen()) > 0 || c.awaitsHostNamespace(old) // One may open during the search.
	host := c.holderOf(old.Name)
	if host == nil && isHidden {
		return errHolderUnknown
	}
	if host == nil {
		return nil // It is lost, or the manager retains it already.
	}
	// This takes the note back if the tenant's API refuses the change after all.
	if hostNS := c.namespaceOf(host); hostNS != nil {
		c.queue.AddAfter(hostNS.Key(host.Name), storeTimeout+time.Second)
	}
	// The patch has the note even if a stale cache shows it already.
	before, after := host.DeepCopy(), host.DeepCopy()
	metav1.SetMetaDataAnnotation(&before.ObjectMeta, tenant.ReclaimAnnotation, string(corev1.PersistentVolumeReclaimDelete))
	metav1.SetMetaDataAnnotation(&after.ObjectMeta, tenant.ReclaimAnnotation, string(corev1.PersistentVolumeReclaimRetain))
	return c.onHost(host, func(api objects.API[claim]) error { return objects.Patch(ctx, api, before, after) })
}

// awaitsHostNamespace reports whether a volume's claim is in a namespace that may be on the host, and that the agent cannot read.
func (c *controller) awaitsHostNamespace(volume *corev1.PersistentVolume) bool {
	if !c.hasLivingClaim(volume) {
		return false
	}
	namespace := volume.Spec.ClaimRef.Namespace
	return c.shared.HostNamespaces.Get(namespace) == nil && !c.namespaces.IsAbsent(namespace)
}

// policyForHost returns the reclaim policy to note on a volume's host claim. admittedAt is the resourceVersion from which a change
// to Retain has just been admitted, if any. A volume that is no newer does not show that change yet, and must not undo its note.
func policyForHost(volume *corev1.PersistentVolume, admittedAt string) corev1.PersistentVolumeReclaimPolicy {
	if order, err := resourceversion.CompareResourceVersion(volume.ResourceVersion, admittedAt); err == nil && order <= 0 {
		return corev1.PersistentVolumeReclaimRetain
	}
	return translate.ReclaimPolicy(volume)
}
