package claims

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// claimController has the host provision a volume for each of the tenant's claims, and shows the tenant the binding.
type claimController struct {
	shared     *kinds.Shared
	kind       *kinds.Kind[claim]
	tenant     tenantSide
	host       hostSide
	manager    requests
	namespaces *namespaces.Controller
	volumes    *volumeController
	snapshots  *snapshots.Controller
	queue      *queue.Queue
}

func (c *claimController) sync(ctx context.Context, name queue.Key) error {
	source, hostNS := c.tenant.claims.Get(name.Namespace, name.Name), c.host.namespaces.Get(name.Namespace)
	if hostNS == nil && source != nil && source.DeletionTimestamp != nil && c.namespaces.IsAbsent(name.Namespace) {
		return c.release(ctx, source, nil)
	}
	if hostNS == nil {
		return nil
	}
	if source != nil {
		if err := c.host.claims.Watch(ctx, hostNS); err != nil {
			return err
		}
	}
	host := c.host.claims.Get(hostNS, name.Name)
	isCopy := host != nil && source != nil && c.shared.StandsFor(host, source)
	var (
		left *unclaimed
		err  error
	)
	if host != nil && !isCopy && c.host.id.Owns(host) {
		left, err = c.syncUnclaimed(ctx, hostNS, host)
		if err != nil {
			return err
		}
	}
	switch {
	case source == nil:
		c.reportUnclaimed(hostNS, left)
		return nil
	case source.DeletionTimestamp != nil:
		current, err := c.readCopy(ctx, hostNS, source)
		if err != nil {
			return err
		}
		return c.release(ctx, source, current)
	case isCopy:
		err = c.follow(ctx, hostNS, source, host)
	case c.askedVolume(source, left) != "":
		err = c.rebind(ctx, hostNS, source, host, left)
	case hadVolume(source):
		// The host's admin may put the claim back, so keep the host watched.
		c.queue.AddAfter(name, queue.SyncTimeout)
		err = c.markLost(ctx, source)
	case host == nil:
		err = c.create(ctx, hostNS, source)
	case !c.host.id.Owns(host):
		err = syncerror.NameTaken(claimKind, name.Name)
	default:
		err = c.freeName(ctx, hostNS, left, false)
	}
	return c.shared.Warn(source, err)
}

func (c *claimController) create(ctx context.Context, hostNS *hostcache.Namespace, source claim) error {
	settings, class := c.shared.Settings(), c.tenant.classOf(source)
	wanted, err := hostClaim(settings, source, class, hostClassFor(class, c.host.classes.All()))
	if err != nil {
		return syncerror.Refused(err)
	}
	// A host claim's class cannot change, and the admin may yet make one of this name.
	if name := className(source); name != nil && class == nil {
		return syncerror.New("WaitingForClass", "waiting for the StorageClass %q, which does not exist; create it, or name another", *name)
	}
	if from := source.Spec.DataSourceRef; !c.hostHasDataSource(source) {
		return syncerror.New("WaitingForDataSource", "waiting for the %s %q, which the host does not have", from.Kind, from.Name)
	}
	if err := awaitRenamings(renamingsIn(settings, c.manager.ledger.Read(), source.Namespace), c.host.claims.All(hostNS)); err != nil {
		return err
	}
	if err := objects.SetFinalizer(ctx, c.tenant.claimAPI(source.Namespace), source, controllerutil.AddFinalizer); err != nil {
		return err
	}
	_, err = c.host.claimAPI(hostNS).Create(ctx, wanted, metav1.CreateOptions{})
	return c.shared.HostRefusal(err)
}

// hostHasDataSource reports whether the host object with the name of a claim's data source is the tenant's copy of it.
// It is true of a claim that has no data source.
func (c *claimController) hostHasDataSource(source claim) bool {
	switch from := source.Spec.DataSourceRef; {
	case isClone(source):
		original := c.tenant.claims.Get(source.Namespace, from.Name)
		return original != nil && c.kind.CopyOf(original) != nil
	case isFromSnapshot(source):
		return c.snapshots.IsOnHost(source.Namespace, from.Name)
	}
	return true
}

// follow shows the tenant the binding and the status of a claim's copy, and passes a new size to the host.
func (c *claimController) follow(ctx context.Context, hostNS *hostcache.Namespace, source, host claim) error {
	// Replacing a claim, or its list of finalizers, drops the agent's. The write's event brings the next sync.
	if !hasFinalizer(source) {
		return objects.SetFinalizer(ctx, c.tenant.claimAPI(source.Namespace), source, controllerutil.AddFinalizer)
	}
	status := claimStatus(source, host)
	if host.Status.Phase != corev1.ClaimBound {
		return c.tenant.setStatus(ctx, source, status)
	}
	volume, err := c.volumes.mirror(ctx, source, host)
	if err != nil {
		return err
	}
	if err := c.volumes.markHost(ctx, host, volume, markClaimed); err != nil {
		return err
	}
	if !wasBound(source) {
		return objects.Patch(ctx, c.tenant.claimAPI(source.Namespace), source, boundClaim(source, host))
	}
	if why := checkVolume(source, host, volume, c.host.classOf(host)); why != nil {
		status = withRefusal(status, why)
	}
	if err := c.tenant.setStatus(ctx, source, status); err != nil {
		return err
	}
	if ptr.Deref(source.Spec.VolumeAttributesClassName, "") != "" {
		c.shared.Recorder.Event(source, corev1.EventTypeWarning, translate.RefusedReason,
			"spec.volumeAttributesClassName has no effect: the host's admin sets what a volume can do, with its StorageClass")
	}
	if !needsResize(source, host) {
		return nil
	}
	resized := host.DeepCopy()
	resized.Spec.Resources.Requests = source.Spec.Resources.Requests
	return c.kind.WithinQuota(ctx, resized, func() error {
		return c.shared.HostRefusal(objects.Patch(ctx, c.host.claimAPI(hostNS), host, resized))
	})
}

// markLost reports a bound claim whose host claim is gone. It gets no new one, because an empty volume could be mistaken for its data.
func (c *claimController) markLost(ctx context.Context, source claim) error {
	if found, err := c.kind.HasCopy(ctx, source); found || err != nil || source.Status.Phase == corev1.ClaimLost {
		return err
	}
	c.shared.Recorder.Event(source, corev1.EventTypeWarning, "ClaimLost",
		"its volume was removed from the host; delete the claim to get a new, empty one")
	status := source.Status
	status.Phase = corev1.ClaimLost
	return c.tenant.setStatus(ctx, source, status)
}

// readCopy asks the host's API for a claim's copy. It returns nil if there is none.
func (c *claimController) readCopy(ctx context.Context, hostNS *hostcache.Namespace, source claim) (claim, error) {
	host, err := c.host.claimAPI(hostNS).Get(ctx, source.Name, metav1.GetOptions{})
	if err != nil || !c.shared.StandsFor(host, source) {
		return nil, client.IgnoreNotFound(err)
	}
	return host, nil
}

// release records a claim's deletion on its volume and on its host claim, which may be nil. It deletes nothing: as in a plain
// cluster, the data is reclaimed once the claim is gone, and pods and other finalizers may delay that.
func (c *claimController) release(ctx context.Context, source, host claim) error {
	name := source.Spec.VolumeName
	if host != nil {
		name = host.Spec.VolumeName
	}
	// The host may have bound it only just now.
	if host != nil && host.Status.Phase == corev1.ClaimBound && host.DeletionTimestamp == nil && !wasBound(source) && hasFinalizer(source) {
		if _, err := c.volumes.mirror(ctx, source, host); err != nil {
			return err
		}
	}
	volume, err := c.volumes.noteDeletion(ctx, name, source)
	if err != nil {
		return err
	}
	if err := c.volumes.markHost(ctx, host, volume, c.volumes.markReleased); err != nil {
		return err
	}
	return objects.SetFinalizer(ctx, c.tenant.claimAPI(source.Namespace), source, controllerutil.RemoveFinalizer)
}
