package volumes

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nestling.example/nestling/tenant"
)

func TestARebindingDeletesOnlyTheEarlierClaimOfAVolumeThatIsRetained(t *testing.T) {
	now := time.Now()
	holder := func(source types.UID, phase corev1.PersistentVolumeClaimPhase, deletedFor time.Duration) *corev1.PersistentVolumeClaim {
		claim := &corev1.PersistentVolumeClaim{Status: corev1.PersistentVolumeClaimStatus{Phase: phase}}
		tenant.ID("dev").Mark(&claim.ObjectMeta, "data", source)
		if deletedFor > 0 {
			claim.DeletionTimestamp = new(metav1.NewTime(now.Add(-deletedFor)))
		}
		return claim
	}
	const retains, deletes = corev1.PersistentVolumeReclaimRetain, corev1.PersistentVolumeReclaimDelete
	for name, c := range map[string]struct {
		holder    *corev1.PersistentVolumeClaim
		policy    corev1.PersistentVolumeReclaimPolicy
		discarded bool
		want      rebindStep
	}{
		"the earlier claim":             {holder("old", corev1.ClaimBound, 0), retains, false, deleteHolder},
		"its policy was set back":       {holder("old", corev1.ClaimBound, 0), deletes, false, retainVolume},
		"the earlier claim is going":    {holder("old", corev1.ClaimBound, time.Second), retains, false, awaitHolder},
		"the earlier claim does not go": {holder("old", corev1.ClaimBound, time.Hour), retains, false, reportHolder},
		"no claim":                      {nil, retains, false, createHolder},
		"no claim, and discarded":       {nil, retains, true, finishRebinding},
		"the new claim is pending":      {holder("new", corev1.ClaimPending, 0), retains, false, awaitHolder},
		"the new claim is bound":        {holder("new", corev1.ClaimBound, 0), retains, false, finishRebinding},
	} {
		if got := nextRebindStep(c.holder, "new", c.policy, c.discarded, now); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
