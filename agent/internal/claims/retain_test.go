package claims

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAnAdmittedRetainIsUndoneOnlyByALaterDelete(t *testing.T) {
	const keeps, frees = corev1.PersistentVolumeReclaimRetain, corev1.PersistentVolumeReclaimDelete
	for name, c := range map[string]struct {
		version, admittedAt string
		policy, want        corev1.PersistentVolumeReclaimPolicy
	}{
		"nothing was admitted":       {"10", "", frees, frees},
		"retained long ago":          {"10", "", keeps, keeps},
		"to be recycled":             {"10", "", corev1.PersistentVolumeReclaimRecycle, keeps},
		"the change is not stored":   {"10", "10", frees, keeps},
		"the cache is further back":  {"9", "10", frees, keeps},
		"the change is stored":       {"11", "10", keeps, keeps},
		"it was set to Delete again": {"12", "10", frees, frees},
	} {
		volume := &corev1.PersistentVolume{}
		volume.ResourceVersion, volume.Spec.PersistentVolumeReclaimPolicy = c.version, c.policy
		if got := policyForHost(volume, c.admittedAt); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
