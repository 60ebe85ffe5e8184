package claims

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/tenant"
)

const (
	// volumeIndex has claims by the volume that they name.
	volumeIndex = "volume"
	// holderIndex has volumes by their claim's UID, and reservedIndex by the name of a claim that they refer to without a UID.
	holderIndex, reservedIndex = "holder", "reserved"
)

// tenantSide has the tenant's caches and clients.
type tenantSide struct {
	claims    objects.View[claim]
	volumes   objects.View[*corev1.PersistentVolume]
	classes   objects.View[*storagev1.StorageClass]
	claimAPI  func(namespace string) typedcorev1.PersistentVolumeClaimInterface
	volumeAPI typedcorev1.PersistentVolumeInterface
}

func (t tenantSide) addIndexes() {
	t.claims.Index(volumeIndex, func(source claim) []string { return []string{source.Spec.VolumeName} })
	t.volumes.Index(holderIndex, func(volume *corev1.PersistentVolume) []string {
		if isOffered(volume) {
			return nil
		}
		return []string{string(volume.Spec.ClaimRef.UID)}
	})
	t.volumes.Index(reservedIndex, func(volume *corev1.PersistentVolume) []string {
		if ref := volume.Spec.ClaimRef; ref != nil && ref.UID == "" && objects.IsMirror(volume) {
			return []string{cache.NewObjectName(ref.Namespace, ref.Name).String()}
		}
		return nil
	})
}

func (t tenantSide) classOf(source claim) *storagev1.StorageClass {
	return t.classes.Get("", ptr.Deref(className(source), ""))
}

// hasClaimOf reports whether a volume's claim exists. The volume's phase cannot tell, since it is written later.
func (t tenantSide) hasClaimOf(volume *corev1.PersistentVolume) bool {
	ref := volume.Spec.ClaimRef
	if ref == nil {
		return false
	}
	source := t.claims.Get(ref.Namespace, ref.Name)
	return source != nil && source.UID == ref.UID
}

func (t tenantSide) setStatus(ctx context.Context, source claim, status corev1.PersistentVolumeClaimStatus) error {
	_, err := objects.SetStatus(ctx, t.claimAPI(source.Namespace), source, func(changed claim) { changed.Status = status })
	return err
}

// setPhase fails if the volume has changed, since a claim may have taken it.
func (t tenantSide) setPhase(ctx context.Context, volume *corev1.PersistentVolume, phase corev1.PersistentVolumePhase) error {
	_, err := objects.SetStatus(ctx, t.volumeAPI, volume, func(changed *corev1.PersistentVolume) { changed.Status.Phase = phase })
	return err
}

// hostSide has the host's caches and clients. The agent may not read the host's volumes.
type hostSide struct {
	id         tenant.ID
	namespaces *hostcache.Namespaces
	claims     *hostcache.Cache[claim]
	classes    objects.View[*storagev1.StorageClass]
	claimAPI   func(*hostcache.Namespace) objects.API[claim]
}

// classOf returns a host claim's class. Either may be nil.
func (h hostSide) classOf(host claim) *storagev1.StorageClass {
	if host == nil {
		return nil
	}
	return h.classes.Get("", ptr.Deref(className(host), ""))
}

// holderOf returns the host claim that has a volume, if its namespace is open.
func (h hostSide) holderOf(volume string) claim {
	for _, hostNS := range h.namespaces.All() {
		for _, host := range h.claims.All(hostNS) {
			if host.Spec.VolumeName == volume && h.id.Owns(host) && host.DeletionTimestamp == nil {
				return host
			}
		}
	}
	return nil
}

// namespaceOf returns nil for a host claim whose namespace has just closed.
func (h hostSide) namespaceOf(host claim) *hostcache.Namespace {
	for _, hostNS := range h.namespaces.All() {
		if hostNS.HostName == host.Namespace {
			return hostNS
		}
	}
	return nil
}

func (h hostSide) patch(ctx context.Context, before, after claim) error {
	hostNS := h.namespaceOf(before)
	if hostNS == nil {
		return hostcache.ErrClosed
	}
	return objects.Patch(ctx, h.claimAPI(hostNS), before, after)
}

func (h hostSide) remove(ctx context.Context, host claim) error {
	hostNS := h.namespaceOf(host)
	if hostNS == nil {
		return hostcache.ErrClosed
	}
	return objects.Remove(ctx, h.claimAPI(hostNS), host, nil)
}
