package claims

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// askedVolume names the volume that a claim without a copy is to have in place of an empty one, if there is any.
// left is the host's earlier claim of that name, or nil.
func (c *claimController) askedVolume(source claim, left *unclaimed) string {
	name := source.Spec.VolumeName
	// A claim from an export of this cluster looks bound too, but its volume does not.
	if volume := c.tenant.volumes.Get("", name); hadVolume(source) && (volume == nil || isHeldBy(volume, source)) {
		// A restore has brought back a claim whose volume has gone to another since.
		if holder := c.host.holderOf(name); volume != nil && holder != nil && !c.volumes.hasSource(holder) {
			return name
		}
		return ""
	}
	if name != "" {
		return name
	}
	if reserved := c.tenant.volumes.By(reservedIndex, cache.MetaObjectToName(source).String()); len(reserved) > 0 {
		return reserved[0].Name
	}
	if left != nil && left.volume != nil && left.volume.Spec.ClaimRef == nil {
		return left.volume.Name
	}
	return ""
}

// rebind gives a claim the volume that an earlier one has left. Each write in the tenant brings the next sync.
func (c *claimController) rebind(ctx context.Context, hostNS *hostcache.Namespace, source, host claim, left *unclaimed) error {
	name := c.askedVolume(source, left)
	retained := c.tenant.volumes.Get("", name)
	if retained == nil || !objects.IsMirror(retained) {
		return syncerror.Refused(translate.Refuse("spec.volumeName",
			"it must name a PersistentVolume that an earlier claim of this cluster has left; remove it"))
	}
	asked, has := c.tenant.classOf(source), c.tenant.classes.Get("", retained.Spec.StorageClassName)
	if why := whyNotBindable(source, retained, c.tenant.hasClaimOf(retained), differOnHost(asked, has, c.host.classes.All())); why != "" {
		return syncerror.New("WaitingForVolume", "waiting for the PersistentVolume %q: %s", name, why)
	}
	if host != nil && host.Spec.VolumeName != name && host.DeletionTimestamp == nil {
		if !c.host.id.Owns(host) {
			return syncerror.NameTaken(claimKind, source.Name)
		}
		return c.freeName(ctx, hostNS, left, true)
	}
	if !hasFinalizer(source) || source.Spec.VolumeName == "" || wasBound(source) {
		return objects.Patch(ctx, c.tenant.claimAPI(source.Namespace), source, askingFor(source, name))
	}
	if err := c.volumes.giveTo(ctx, retained, source); err != nil {
		return err
	}
	wanted := tenant.Rebinding{Volume: name, Namespace: source.Namespace, Claim: source.Name, UID: source.UID}
	return c.manager.rebind(ctx, c.shared.Settings(), wanted)
}

// askingFor returns a claim that names a volume and is not bound to it yet. It gets the finalizer in the same write,
// or it would count as lost in between.
func askingFor(source claim, volume string) claim {
	asking := source.DeepCopy()
	controllerutil.AddFinalizer(asking, objects.HostFinalizer)
	asking.Spec.VolumeName = volume
	delete(asking.Annotations, storagehelpers.AnnBindCompleted)
	return asking
}

// whyNotBindable explains why a claim may not have a retained volume. As in a plain cluster, it takes the right to edit volumes
// to move one into another namespace. isInUse says that the volume's claim exists.
func whyNotBindable(source claim, retained *corev1.PersistentVolume, isInUse, isOfOtherClass bool) string {
	switch ref := retained.Spec.ClaimRef; {
	case isInUse && !isHeldBy(retained, source):
		return "another claim has it"
	case retained.DeletionTimestamp != nil:
		return "it is being deleted"
	case isHeldBy(retained, source):
		return ""
	case !isFree(retained):
		return "another claim has it"
	case ref != nil && (ref.Namespace != source.Namespace || ref.UID == "" && ref.Name != source.Name):
		return fmt.Sprintf("it is kept for %s/%s; remove its spec.claimRef", ref.Namespace, ref.Name)
	case retained.Spec.Capacity.Storage().Cmp(*source.Spec.Resources.Requests.Storage()) < 0:
		return "it is smaller than the claim's request"
	case !storagehelpers.CheckAccessModes(source, retained) || storagehelpers.CheckVolumeModeMismatches(&source.Spec, &retained.Spec):
		return "it has other access modes, or another volume mode"
	case isOfOtherClass:
		// One of the classes may encrypt, for instance.
		return "its class stands for another class of the host than the claim's does"
	}
	return ""
}

// giveTo binds a retained volume in the tenant. The update fails if the volume has changed, so two claims never both get it.
func (v *volumeController) giveTo(ctx context.Context, retained *corev1.PersistentVolume, source claim) (err error) {
	if !isHeldBy(retained, source) {
		retained = retained.DeepCopy()
		retained.Spec.ClaimRef = claimRef(source)
		retained, err = v.tenant.volumeAPI.Update(ctx, retained, metav1.UpdateOptions{})
		if err != nil {
			return err
		}
	}
	return v.tenant.setPhase(ctx, retained, corev1.VolumeBound)
}
