package teardown

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestANoteKeepsANamespaceOnlyWhileItsObjectIsThere(t *testing.T) {
	owners := []metav1.OwnerReference{{Kind: "VolumeSnapshot", Name: "daily", Controller: new(true)}}
	for name, c := range map[string]struct {
		note metav1.ObjectMeta
		want bool
	}{
		"its object is there":  {metav1.ObjectMeta{OwnerReferences: owners}, true},
		"it has been orphaned": {metav1.ObjectMeta{}, false},
		"it is being deleted":  {metav1.ObjectMeta{OwnerReferences: owners, DeletionTimestamp: new(metav1.Now())}, false},
	} {
		if got := keepsNamespace(metav1.PartialObjectMetadata{ObjectMeta: c.note}); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
