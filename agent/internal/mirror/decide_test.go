package mirror

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/tenant"
)

func TestOnlyAMirrorIsOverwrittenOrRemoved(t *testing.T) {
	own := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "login"}}
	shown := own.DeepCopy()
	shown.Labels = map[string]string{tenant.SharedLabel: markOf(own)}
	copied := shown.DeepCopy()
	copied.Namespace = "blog"
	for name, c := range map[string]struct {
		isOffered, isKnown bool
		current            *corev1.Secret
		want               action
	}{
		"a new offer":                   {true, true, nil, create},
		"a mirror":                      {true, true, shown, update},
		"the tenant's own":              {true, true, own, reportNameTaken},
		"the tenant's copy of a mirror": {true, true, copied, reportNameTaken},
		"a withdrawn mirror":            {false, true, shown, remove},
		"the carriers are not read yet": {false, false, shown, leave},
		"withdrawn, the tenant's own":   {false, true, own, leave},
		"withdrawn, the tenant's copy":  {false, true, copied, leave},
		"withdrawn and gone":            {false, true, nil, leave},
	} {
		found := state{isKnown: c.isKnown, isOffered: c.isOffered, exists: c.current != nil}
		found.isMirror = found.exists && IsShown(c.current)
		if got := decide(found); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
