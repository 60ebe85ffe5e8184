package claims

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

// syncUnclaimed handles a host claim whose source was deleted, or went missing as in a restore. It returns nil for one that is going.
func (c *claimController) syncUnclaimed(ctx context.Context, hostNS *hostcache.Namespace, cached claim) (*unclaimed, error) {
	// A host claim is marked before its volume goes, so the volume must be read first.
	left := &unclaimed{restored: c.shared.Settings().Restored}
	if name := cached.Spec.VolumeName; name != "" {
		volume, err := c.tenant.volumeAPI.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			left.volume = volume
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	host, err := c.host.claimAPI(hostNS).Get(ctx, cached.Name, metav1.GetOptions{})
	if err != nil || host.ResourceVersion != cached.ResourceVersion || host.DeletionTimestamp != nil {
		return nil, client.IgnoreNotFound(err) // The change brings the next sync.
	}
	left.host = host
	switch left.next() {
	case remove:
		return nil, c.host.remove(ctx, host)
	case discard:
		return nil, c.volumes.discard(ctx, host.Spec.VolumeName, host)
	case show:
		left.volume, err = c.tenant.volumeAPI.Create(ctx, leftOverVolume(c.host.id, goneSource(hostNS, host), host), metav1.CreateOptions{})
	}
	return left, err
}

func goneSource(hostNS *hostcache.Namespace, host claim) claim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: kinds.GoneSource(hostNS, host)}
}

// reportUnclaimed tells the tenant of data that the host keeps, in an Event about the claim that is gone. left may be nil.
func (c *claimController) reportUnclaimed(hostNS *hostcache.Namespace, left *unclaimed) {
	if left == nil || hasNoData(left.host) || tenant.SourceUID(left.host) == tenant.NoClaim || left.isVolumeDiscarded() {
		return
	}
	source := goneSource(hostNS, left.host)
	if !left.isReleased() {
		_ = c.shared.Warn(source, errLeftOver(left.host))
		return
	}
	c.shared.Recorder.Eventf(source, corev1.EventTypeNormal, "VolumeRetained",
		"the host keeps the volume of an earlier claim %q, and it counts for the quota", source.Name)
}

func errLeftOver(host claim) error {
	return syncerror.New("ClaimLeftOver", "the host keeps the volume of an earlier claim %q, because it may hold data; "+
		`to give it to a new claim of that name, run: kubectl patch persistentvolume %s -p '{"spec":{"claimRef":{"uid":null}}}'; `+
		"to delete the data, set that volume's reclaim policy to Delete", host.Name, host.Spec.VolumeName)
}

// freeName is for a new claim whose name an earlier one still has on the host. That one's change brings the next sync.
func (c *claimController) freeName(ctx context.Context, hostNS *hostcache.Namespace, left *unclaimed, hasChosen bool) error {
	if left == nil || left.volume != nil && c.tenant.hasClaimOf(left.volume) {
		return nil
	}
	switch left.forNamesake(hasChosen) {
	case remove:
		return c.host.remove(ctx, left.host)
	case rename:
		return c.manager.rebind(ctx, c.shared.Settings(), tenant.Renaming(left.host.Spec.VolumeName, hostNS.Name))
	case refuse:
		return errLeftOver(left.host)
	}
	return nil
}
