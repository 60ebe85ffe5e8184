package translate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/tenant"
)

// ClassName returns the class that a claim names, if any. As in Kubernetes, the old annotation goes before the field.
func ClassName(claim *corev1.PersistentVolumeClaim) *string {
	if name, found := claim.Annotations[corev1.BetaStorageClassAnnotation]; found {
		return &name
	}
	return claim.Spec.StorageClassName
}

// Claim returns the host claim for one of the tenant's that is not bound yet. Its class, and the host's for which that
// stands, may be nil.
func (t Tenant) Claim(
	source *corev1.PersistentVolumeClaim, class, hostClass *storagev1.StorageClass,
) (*corev1.PersistentVolumeClaim, error) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: t.Meta(source, source.Name), Spec: *source.Spec.DeepCopy()}
	if err := ScreenSpec(&claim.Spec); err != nil {
		return nil, err
	}
	if claim.Spec.DataSourceRef != nil && !IsClone(source) && !IsFromSnapshot(source) {
		return nil, &Refusal{"spec.dataSourceRef", "it would set a controller of the host to work; name a claim or a VolumeSnapshot"}
	}
	const advice = "it does not reach the host; remove it, and use a class that encrypts"
	encrypts := func(key, value string) bool {
		return asksForEncryption.MatchString(key) && !strings.EqualFold(value, "false")
	}
	if err := RefuseFirst(source.Annotations, "the annotation %s", advice, encrypts); err != nil {
		return nil, err
	}
	if name := ClassName(source); name != nil && *name == "" {
		return nil, &Refusal{"spec.storageClassName", "an empty one would take a volume that the host has made for another purpose; " +
			"name a class, or leave it out"}
	}
	field, name := "spec.storageClassName", ptr.Deref(ClassName(source), "")
	if class != nil && !IsMirroredClass(class) {
		field = fmt.Sprintf("parameters.%s of the StorageClass %q", HostClassParameter, class.Name)
		name = HostClassName(class, class.Parameters)
	}
	if err := t.Require(field, name, t.Limits.StorageClasses); err != nil {
		return nil, err
	}
	// The host's default could change between these checks and the write.
	if hostClass != nil {
		name = cmp.Or(name, hostClass.Name)
	}
	claim.Spec.StorageClassName = nil
	if name != "" {
		claim.Spec.StorageClassName = &name
	}
	claim.Annotations[tenant.ReclaimAnnotation] = string(FirstPolicy(class, hostClass))
	if class == nil {
		return claim, nil
	}
	return claim, checkClass(class, hostClass)
}

// IsClone reports whether a claim starts with another's data.
func IsClone(claim *corev1.PersistentVolumeClaim) bool {
	return startsFrom(claim, corev1.GroupName, string(Claim))
}

// IsFromSnapshot reports whether a claim starts with a snapshot's data.
func IsFromSnapshot(claim *corev1.PersistentVolumeClaim) bool {
	return startsFrom(claim, snapshotv1.GroupName, SnapshotKind)
}

func startsFrom(claim *corev1.PersistentVolumeClaim, group, kind string) bool {
	from := claim.Spec.DataSourceRef
	return from != nil && ptr.Deref(from.APIGroup, "") == group && from.Kind == kind
}

// WasBound reports whether a claim has ever had its volume, and does not just ask for it.
func WasBound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, volume.AnnBindCompleted)
}

// WhyNotBindable explains why a claim may not have a volume that has outlasted another. As in a plain cluster,
// it takes the right to edit volumes to move one into another namespace.
func WhyNotBindable(claim *corev1.PersistentVolumeClaim, retained *corev1.PersistentVolume) string {
	switch held := retained.Spec.ClaimRef; {
	case retained.DeletionTimestamp != nil:
		return "it is being deleted"
	case held != nil && held.UID == claim.UID:
		return ""
	case retained.Status.Phase != corev1.VolumeReleased && retained.Status.Phase != corev1.VolumeAvailable:
		return "another claim has it"
	case held != nil && (held.Namespace != claim.Namespace || held.UID == "" && held.Name != claim.Name):
		return fmt.Sprintf("it is kept for %s/%s; remove its spec.claimRef", held.Namespace, held.Name)
	case retained.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0:
		return "it is smaller than the claim's request"
	case !volume.CheckAccessModes(claim, retained) || volume.CheckVolumeModeMismatches(&claim.Spec, &retained.Spec):
		return "it has other access modes, or another volume mode"
	}
	return ""
}

// ClaimRef refers to a claim from its volume.
func ClaimRef(claim *corev1.PersistentVolumeClaim) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: string(Claim), Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
}

// BoundClaim returns the tenant's claim, pointed at the volume to which its host claim is bound.
func BoundClaim(source, host *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	claim := source.DeepCopy()
	claim.Spec.VolumeName = host.Spec.VolumeName
	claim.Spec.StorageClassName = cmp.Or(claim.Spec.StorageClassName, ClassName(claim), host.Spec.StorageClassName)
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	return claim
}

// ClaimStatus returns a host claim's status for the tenant's claim. Each side's own controller says whether it is unused.
func ClaimStatus(source, host *corev1.PersistentVolumeClaim) corev1.PersistentVolumeClaimStatus {
	isUnused := func(condition corev1.PersistentVolumeClaimCondition) bool {
		return condition.Type == corev1.PersistentVolumeClaimUnused
	}
	status := *host.Status.DeepCopy()
	status.Conditions = slices.DeleteFunc(status.Conditions, isUnused)
	if i := slices.IndexFunc(source.Status.Conditions, isUnused); i >= 0 {
		status.Conditions = slices.Insert(status.Conditions, min(i, len(status.Conditions)), source.Status.Conditions[i])
	}
	return status
}

// Volume returns what the tenant sees of the volume behind a bound claim: nothing of where the data is.
func (t Tenant) Volume(source, host *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	reclaim := corev1.PersistentVolumeReclaimRetain
	if host.Annotations[tenant.ReclaimAnnotation] == string(corev1.PersistentVolumeReclaimDelete) {
		reclaim = corev1.PersistentVolumeReclaimDelete
	}
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name: host.Spec.VolumeName, Labels: map[string]string{tenant.Label: string(t.ID)},
			Annotations: map[string]string{volume.AnnDynamicallyProvisioned: tenant.Domain},
		},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: host.Status.Capacity, AccessModes: host.Status.AccessModes, VolumeMode: host.Spec.VolumeMode,
			StorageClassName:              ptr.Deref(cmp.Or(ClassName(source), host.Spec.StorageClassName), ""),
			PersistentVolumeReclaimPolicy: reclaim,
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: tenant.Domain, VolumeHandle: host.Spec.VolumeName},
			},
			ClaimRef: ClaimRef(source),
		},
	}
}

// LeftOverVolume is Volume for a claim that the tenant no longer has. Nobody has asked for its data to go.
func (t Tenant) LeftOverVolume(gone, host *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	left := t.Volume(gone, host)
	left.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	return left
}

// ReclaimPolicy returns what a volume's policy means for its data. Kubernetes keeps a volume that it cannot recycle.
func ReclaimPolicy(mirror *corev1.PersistentVolume) corev1.PersistentVolumeReclaimPolicy {
	if mirror.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
		return corev1.PersistentVolumeReclaimDelete
	}
	return corev1.PersistentVolumeReclaimRetain
}
