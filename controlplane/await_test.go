package controlplane

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyALeaseWhoseHolderIsGoneIsReleased(t *testing.T) {
	renewed := time.Unix(1e9, 0)
	lease := coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(renewed)), LeaseDurationSeconds: new(int32(20))}
	for name, c := range map[string]struct {
		goneAt time.Time
		age    time.Duration
		want   bool
	}{
		"held":                  {time.Time{}, 5 * time.Second, false},
		"expired, or a skew":    {time.Time{}, 25 * time.Second, false},
		"long expired":          {time.Time{}, time.Minute, true},
		"from before the sleep": {renewed.Add(time.Second), 5 * time.Second, true},
		"taken after the sleep": {renewed.Add(-time.Second), 5 * time.Second, false},
	} {
		if got := isAbandoned(lease, c.goneAt, renewed.Add(c.age)); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
