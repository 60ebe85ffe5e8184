package claims

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/ephemeral"

	"nestling.example/nestling/agent/internal/translate"
)

const claimSynced = corev1.PersistentVolumeClaimConditionType(translate.SyncedCondition)

// checkVolume refuses a restriction that the tenant has added to a bound claim's volume. The host's class may be nil.
func checkVolume(source, host claim, volume *corev1.PersistentVolume, hostClass *storagev1.StorageClass) error {
	owner := fmt.Sprintf("the PersistentVolume %q", volume.Name)
	isExclusive := func(c claim) bool { return slices.Contains(c.Spec.AccessModes, corev1.ReadWriteOncePod) }
	switch {
	case volume.Spec.NodeAffinity != nil:
		return translate.Refuse("spec.nodeAffinity of "+owner,
			"the host decides where a volume can be used; give the pod an affinity instead")
	case isExclusive(source) && !isExclusive(host):
		return translate.Refuse("ReadWriteOncePod in spec.accessModes of "+owner, "it was made for other modes; claim it with those")
	}
	return checkMountOptions(owner, volume.Spec.MountOptions, cmp.Or(hostClass, &storagev1.StorageClass{}).MountOptions)
}

// withRefusal adds the condition that keeps new pods from a claim.
func withRefusal(status corev1.PersistentVolumeClaimStatus, why error) corev1.PersistentVolumeClaimStatus {
	status.Conditions = append(slices.Clone(status.Conditions), corev1.PersistentVolumeClaimCondition{
		Type: claimSynced, Status: corev1.ConditionFalse, Reason: translate.RefusedReason, Message: why.Error(),
	})
	return status
}

// WhyNotMountable explains why a pod may not start with a claim that it refers to. The words follow the claim's name.
func WhyNotMountable(pod *corev1.Pod, mounted claim) string {
	isEphemeral := slices.ContainsFunc(pod.Spec.Volumes, func(source corev1.Volume) bool {
		return source.Ephemeral != nil && ephemeral.VolumeClaimName(pod, &source) == mounted.Name
	})
	switch {
	// One that starts again after a sleep has held the claim all along.
	case mounted.DeletionTimestamp != nil && !translate.Started(pod):
		return "is being deleted"
	case mounted.Status.Phase == corev1.ClaimLost:
		return "has lost its volume"
	case isEphemeral && ephemeral.VolumeIsForPod(pod, mounted) != nil:
		return "was not created for this pod"
	case mounted.Spec.VolumeName != "" && mounted.Status.Phase != corev1.ClaimBound:
		return "is not bound yet; if this lasts, see its Events"
	}
	for _, condition := range mounted.Status.Conditions {
		if condition.Type == claimSynced {
			return "is refused: " + condition.Message
		}
	}
	return ""
}
