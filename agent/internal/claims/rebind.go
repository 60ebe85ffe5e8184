package claims

import (
	"context"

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

const volumeIndex, reservedIndex, holderIndex = "volume", "reserved", "holder"

func holderUID(volume *corev1.PersistentVolume) []string {
	if isOffered(volume) {
		return nil
	}
	return []string{string(volume.Spec.ClaimRef.UID)}
}

// reservedFor returns the claim for which the tenant's admin keeps a volume, by naming it without a UID.
func reservedFor(volume *corev1.PersistentVolume) []string {
	if held := volume.Spec.ClaimRef; held != nil && held.UID == "" && objects.IsMirror(volume) {
		return []string{cache.NewObjectName(held.Namespace, held.Name).String()}
	}
	return nil
}

func isHeldBy(volume *corev1.PersistentVolume, source claim) bool {
	return volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID == source.UID
}

// askedVolume names the volume that a claim without a copy is to have in place of an empty one, if there is any.
// The host may have left an earlier claim of its name.
func (c *controller) askedVolume(source claim, left *unclaimed) string {
	name := source.Spec.VolumeName
	// A claim from an export of this cluster looks bound too, but its volume does not.
	if volume := c.volumes.Get("", name); hadVolume(source) && (volume == nil || isHeldBy(volume, source)) {
		// A restore has brought back a claim whose volume has gone to another since.
		if holder := c.holderOf(name); volume != nil && holder != nil && !c.hasSource(holder) {
			return name
		}
		return ""
	}
	if name != "" {
		return name
	}
	if reserved := c.volumes.By(reservedIndex, cache.MetaObjectToName(source).String()); len(reserved) > 0 {
		return reserved[0].Name
	}
	if left != nil && left.volume != nil && left.volume.Spec.ClaimRef == nil {
		return left.volume.Name
	}
	return ""
}

// isOfAnotherClass keeps a claim of a class that encrypts, for instance, from a volume of one that does not.
func (c *controller) isOfAnotherClass(volume *corev1.PersistentVolume, source claim) bool {
	asked, has := c.classOf(source), c.classes.Get("", volume.Spec.StorageClassName)
	onHost := c.hostClasses.All()
	return asked != nil && has != nil && translate.HostClass(asked, onHost) != translate.HostClass(has, onHost)
}

// rebind gives a claim a volume that has outlasted another. Each write in the tenant brings the next sync.
func (c *controller) rebind(ctx context.Context, hostNS *hostcache.Namespace, source, host claim, left *unclaimed) error {
	name := c.askedVolume(source, left)
	retained := c.volumes.Get("", name)
	if retained == nil || !objects.IsMirror(retained) {
		return syncerror.Refused(&translate.Refusal{
			Field: "spec.volumeName", Advice: "it must name a PersistentVolume that an earlier claim of this cluster has left; remove it",
		})
	}
	why := translate.WhyNotBindable(source, retained)
	if c.hasLivingClaim(retained) && !isHeldBy(retained, source) {
		why = "another claim has it"
	}
	if why == "" && !isHeldBy(retained, source) && c.isOfAnotherClass(retained, source) {
		why = "its class stands for another class of the host than the claim's does"
	}
	if why != "" {
		return syncerror.New("WaitingForVolume", "waiting for the PersistentVolume %q: %s", name, why)
	}
	if host != nil && host.Spec.VolumeName != name && host.DeletionTimestamp == nil {
		if !c.shared.Settings().ID.Owns(host) {
			return syncerror.NameTaken(c.claims.Name, source.Name)
		}
		return c.freeName(ctx, hostNS, left, true)
	}
	asking := source.DeepCopy()
	if controllerutil.AddFinalizer(asking, objects.HostFinalizer) || source.Spec.VolumeName == "" || translate.WasBound(source) {
		asking.Spec.VolumeName = name
		delete(asking.Annotations, storagehelpers.AnnBindCompleted)
		return objects.Patch(ctx, c.claims.TenantAPI(source.Namespace), source, asking)
	}
	if err := c.hold(ctx, retained, source); err != nil {
		return err
	}
	return c.namespaces.RebindVolume(ctx, tenant.Rebinding{Volume: name, Namespace: source.Namespace, Claim: source.Name, UID: source.UID})
}

// hold writes against the volume's version, so that two claims never both get it.
func (c *controller) hold(ctx context.Context, retained *corev1.PersistentVolume, source claim) (err error) {
	if !isHeldBy(retained, source) {
		retained = retained.DeepCopy()
		retained.Spec.ClaimRef = translate.ClaimRef(source)
		if retained, err = c.volumeAPI.Update(ctx, retained, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return c.setPhase(ctx, retained, corev1.VolumeBound)
}

// hasLivingClaim does not go by the volume's phase, which is written after its claim.
func (c *controller) hasLivingClaim(volume *corev1.PersistentVolume) bool {
	held := volume.Spec.ClaimRef
	if held == nil {
		return false
	}
	source := c.claims.InTenant.Get(held.Namespace, held.Name)
	return source != nil && source.UID == held.UID
}
