package teardown

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/tenant"
)

func TestARetainedVolumeOutlastsADeletionOnTheHostUnlessTheAdminFreesIt(t *testing.T) {
	for name, c := range map[string]struct {
		owner                   tenant.ID
		noted                   string
		released, withNamespace bool
		want                    bool
	}{
		"in use, with its namespace":   {"dev", "Retain", false, true, true},
		"released, with its namespace": {"dev", "Retain", true, true, true},
		"in use, by itself":            {"dev", "Retain", false, false, true},
		"released, by itself":          {"dev", "Retain", true, false, false},
		"under Delete":                 {"dev", "Delete", false, true, false},
		"of format v2":                 {"dev", "", false, true, true},
		"not the tenant's":             {"other", "Retain", false, true, false},
	} {
		claim, namespace := &corev1.PersistentVolumeClaim{}, &corev1.Namespace{}
		c.owner.Mark(&claim.ObjectMeta, "data", "uid")
		tenant.ID("dev").Mark(&namespace.ObjectMeta, "shop", "uid")
		claim.Annotations[tenant.ReclaimAnnotation] = c.noted
		if c.released {
			tenant.MarkReleased(&claim.ObjectMeta, time.Now())
		}
		if c.withNamespace {
			namespace.DeletionTimestamp = new(metav1.Now())
		}
		if got := outlastsClaim(claim, namespace); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
		claim.DeletionTimestamp = new(metav1.Now())
		if outlastsClaim(claim, namespace) {
			t.Errorf("%s: a second deletion undoes the first", name)
		}
	}
}
