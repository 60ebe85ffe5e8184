package addons

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/api/meta"
)

func TestAnAddonLeavesItsObjectsUnderRetainOrWhenItOrphansThem(t *testing.T) {
	now, recorded := new(metav1.Now()), map[string]string{propagationAnnotation: "Orphan"}
	for name, test := range map[string]struct {
		metadata metav1.ObjectMeta
		policy   meta.DeletionPolicy
		want     bool
	}{
		"deleted":                    {metav1.ObjectMeta{DeletionTimestamp: now}, "", false},
		"deleted in the foreground":  {metav1.ObjectMeta{DeletionTimestamp: now, Finalizers: []string{"foregroundDeletion"}}, "", false},
		"deleted under Retain":       {metav1.ObjectMeta{DeletionTimestamp: now}, meta.DeletionPolicyRetain, true},
		"orphaning":                  {metav1.ObjectMeta{DeletionTimestamp: now, Finalizers: []string{"orphan"}}, "", true},
		"the collector has finished": {metav1.ObjectMeta{DeletionTimestamp: now, Annotations: recorded}, "", true},
		"made from that one's YAML":  {metav1.ObjectMeta{Annotations: recorded}, "", false},
	} {
		addon := &addonsv1.NestedAddon{ObjectMeta: test.metadata}
		addon.Spec.DeletionPolicy = test.policy
		if got := leavesObjects(addon); got != test.want {
			t.Errorf("%s: got %t, want %t", name, got, test.want)
		}
	}
}
