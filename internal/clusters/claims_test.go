package clusters

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAClaimHoldsDataOnceItIsBoundAndUntilItIsDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		volume  string
		deleted *metav1.Time
		want    bool
	}{
		"bound":   {"disk", nil, true},
		"pending": {"", nil, false},
		"deleted": {"disk", new(metav1.Now()), false},
	} {
		var claim corev1.PersistentVolumeClaim
		claim.Spec.VolumeName, claim.DeletionTimestamp = c.volume, c.deleted
		if got := holdsVolume(claim); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
