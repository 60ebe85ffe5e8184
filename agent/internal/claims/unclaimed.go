package claims

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// tendUnclaimed looks after a host claim whose source was deleted, or went missing as in a restore. It returns nil for one that is going.
func (c *controller) tendUnclaimed(ctx context.Context, hostNS *hostcache.Namespace, cached claim) (*unclaimed, error) {
	// A host claim is marked before its volume goes, so the volume must be read first.
	left := &unclaimed{restored: c.shared.Settings().Restored}
	if name := cached.Spec.VolumeName; name != "" {
		volume, err := c.volumeAPI.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			left.volume = volume
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	host, err := c.claims.HostAPI(hostNS).Get(ctx, cached.Name, metav1.GetOptions{})
	if err != nil || host.ResourceVersion != cached.ResourceVersion || host.DeletionTimestamp != nil {
		return nil, client.IgnoreNotFound(err) // The change brings the next sync.
	}
	left.host = host
	switch left.next() {
	case remove:
		return nil, objects.Remove(ctx, c.claims.HostAPI(hostNS), host, nil)
	case discard:
		return nil, c.discard(ctx, host.Spec.VolumeName, host)
	case show:
		left.volume, err = c.volumeAPI.Create(ctx, c.shared.Settings().LeftOverVolume(goneSource(hostNS, host), host), metav1.CreateOptions{})
	}
	return left, err
}

func goneSource(hostNS *hostcache.Namespace, host claim) claim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: kinds.GoneSource(hostNS, host)}
}

// reportUnclaimed says that the host keeps some data, on the claim that is gone.
func (c *controller) reportUnclaimed(hostNS *hostcache.Namespace, left *unclaimed) {
	switch source := goneSource(hostNS, left.host); {
	case hasNoData(left.host) || source.UID == tenant.NoClaim || left.volume != nil && forVolume(left.volume) == discard:
	case left.isReleased():
		c.shared.Recorder.Eventf(source, corev1.EventTypeNormal, "VolumeRetained",
			"the host keeps the volume of an earlier claim %q, and it counts for the quota", source.Name)
	default:
		_ = c.shared.Warn(source, errLeftOver(left.host))
	}
}

func errLeftOver(host claim) error {
	return syncerror.New("ClaimLeftOver", "the host keeps the volume of an earlier claim %q, because it may hold data; "+
		`to give it to a new claim of that name, run: kubectl patch persistentvolume %s -p '{"spec":{"claimRef":{"uid":null}}}'; `+
		"to delete the data, set that volume's reclaim policy to Delete", host.Name, host.Spec.VolumeName)
}

// freeName makes way for a claim whose name an earlier one still has on the host. That one's change brings the next sync.
func (c *controller) freeName(ctx context.Context, hostNS *hostcache.Namespace, left *unclaimed, hasChosen bool) error {
	if left == nil || left.volume != nil && c.hasLivingClaim(left.volume) {
		return nil
	}
	switch left.forNamesake(hasChosen) {
	case remove:
		return objects.Remove(ctx, c.claims.HostAPI(hostNS), left.host, nil)
	case rename:
		return c.namespaces.RebindVolume(ctx, tenant.Renaming(left.host.Spec.VolumeName, hostNS.Name))
	case refuse:
		return errLeftOver(left.host)
	}
	return nil
}

// holderOf returns the host claim that has a volume, if the agent watches its namespace.
func (c *controller) holderOf(volume string) claim {
	for _, hostNS := range c.shared.HostNamespaces.All() {
		for _, host := range c.claims.OnHost.All(hostNS) {
			if host.Spec.VolumeName == volume && c.shared.Settings().ID.Owns(host) && host.DeletionTimestamp == nil {
				return host
			}
		}
	}
	return nil
}

// namespaceOf returns nil for a host claim whose namespace has just closed.
func (c *controller) namespaceOf(host claim) *hostcache.Namespace {
	for _, hostNS := range c.shared.HostNamespaces.All() {
		if hostNS.HostName == host.Namespace {
			return hostNS
		}
	}
	return nil
}

func (c *controller) onHost(host claim, write func(objects.API[claim]) error) error {
	hostNS := c.namespaceOf(host)
	if hostNS == nil {
		return hostcache.ErrClosed
	}
	return write(c.claims.HostAPI(hostNS))
}

// hasSource reports whether a host claim stands for one of the tenant's.
func (c *controller) hasSource(host claim) bool {
	hostNS := c.namespaceOf(host)
	if hostNS == nil {
		return false
	}
	source := c.claims.InTenant.Get(hostNS.Name, host.Name)
	return source != nil && c.shared.StandsFor(host, source)
}

// classOnHost returns the class of a host claim. Either may be nil.
func (c *controller) classOnHost(host claim) *storagev1.StorageClass {
	if host == nil {
		return nil
	}
	return c.hostClasses.Get("", ptr.Deref(translate.ClassName(host), ""))
}
