package claims

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

const claimKind = string(translate.Claim)

// hostClaim returns the copy of a claim that is not bound yet. Its class, and the host's class for which that stands, may be nil.
func hostClaim(t translate.Tenant, source claim, class, hostClass *storagev1.StorageClass) (claim, error) {
	host := &corev1.PersistentVolumeClaim{ObjectMeta: t.Meta(source, source.Name), Spec: *source.Spec.DeepCopy()}
	if err := translate.ScreenSpec(&host.Spec); err != nil {
		return nil, err
	}
	if err := checkClaim(source); err != nil {
		return nil, err
	}
	field, name := "spec.storageClassName", ptr.Deref(className(source), "")
	if class != nil && !translate.IsMirroredClass(class) {
		field = fmt.Sprintf("parameters.%s of the StorageClass %q", translate.HostClassParameter, class.Name)
		name = translate.HostClassName(class, class.Parameters)
	}
	if err := t.Require(field, name, t.Limits.StorageClasses); err != nil {
		return nil, err
	}
	if err := checkClass(class, hostClass); err != nil {
		return nil, err
	}
	// The host's default could change between these checks and the write.
	if hostClass != nil {
		name = cmp.Or(name, hostClass.Name)
	}
	host.Spec.StorageClassName = nil
	if name != "" {
		host.Spec.StorageClassName = &name
	}
	return withPolicy(host, firstPolicy(class, hostClass)), nil
}

// checkClaim refuses what the allowlist cannot tell by a field's name.
func checkClaim(source claim) error {
	if source.Spec.DataSourceRef != nil && !isClone(source) && !isFromSnapshot(source) {
		return translate.Refuse("spec.dataSourceRef", "it would set a controller of the host to work; name a claim or a VolumeSnapshot")
	}
	const advice = "it does not reach the host; remove it, and use a class that encrypts"
	encrypts := func(key, value string) bool {
		return translate.AsksForEncryption.MatchString(key) && !strings.EqualFold(value, "false")
	}
	if err := translate.RefuseFirst(source.Annotations, "the annotation %s", advice, encrypts); err != nil {
		return err
	}
	if name := className(source); name != nil && *name == "" {
		return translate.Refuse("spec.storageClassName",
			"an empty one would take a volume that the host has made for another purpose; name a class, or leave it out")
	}
	return nil
}

func isClone(source claim) bool { return startsFrom(source, corev1.GroupName, claimKind) }

func isFromSnapshot(source claim) bool {
	return startsFrom(source, snapshotv1.GroupName, translate.SnapshotKind)
}

func startsFrom(source claim, group, kind string) bool {
	from := source.Spec.DataSourceRef
	return from != nil && ptr.Deref(from.APIGroup, "") == group && from.Kind == kind
}

// withPolicy returns a host claim with the note of its volume's reclaim policy.
func withPolicy(host claim, policy corev1.PersistentVolumeReclaimPolicy) claim {
	host = host.DeepCopy()
	metav1.SetMetaDataAnnotation(&host.ObjectMeta, tenant.ReclaimAnnotation, string(policy))
	return host
}

// boundClaim returns the tenant's claim, pointed at the volume to which its host claim is bound.
func boundClaim(source, host claim) claim {
	bound := source.DeepCopy()
	bound.Spec.VolumeName = host.Spec.VolumeName
	bound.Spec.StorageClassName = cmp.Or(bound.Spec.StorageClassName, className(bound), host.Spec.StorageClassName)
	metav1.SetMetaDataAnnotation(&bound.ObjectMeta, storagehelpers.AnnBindCompleted, "yes")
	return bound
}

// claimStatus returns a host claim's status for the tenant's claim. Each side's own controller says whether it is unused.
func claimStatus(source, host claim) corev1.PersistentVolumeClaimStatus {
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

// volumeFor returns what the tenant sees of the volume behind a bound claim. It shows nothing of where the data is.
func volumeFor(id tenant.ID, source, host claim) *corev1.PersistentVolume {
	policy := corev1.PersistentVolumeReclaimRetain
	if notesDelete(host) {
		policy = corev1.PersistentVolumeReclaimDelete
	}
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name: host.Spec.VolumeName, Labels: map[string]string{tenant.Label: string(id)},
			Annotations: map[string]string{storagehelpers.AnnDynamicallyProvisioned: tenant.Domain},
		},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: host.Status.Capacity, AccessModes: host.Status.AccessModes, VolumeMode: host.Spec.VolumeMode,
			StorageClassName:              ptr.Deref(cmp.Or(className(source), host.Spec.StorageClassName), ""),
			PersistentVolumeReclaimPolicy: policy,
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: tenant.Domain, VolumeHandle: host.Spec.VolumeName},
			},
			ClaimRef: claimRef(source),
		},
	}
}

// leftOverVolume is volumeFor a claim that the tenant no longer has. It is retained, since nobody has asked for its data to go.
func leftOverVolume(id tenant.ID, gone, host claim) *corev1.PersistentVolume {
	return volumeFor(id, gone, withPolicy(host, corev1.PersistentVolumeReclaimRetain))
}

func claimRef(source claim) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: claimKind, Namespace: source.Namespace, Name: source.Name, UID: source.UID}
}
