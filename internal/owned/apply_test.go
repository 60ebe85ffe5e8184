package owned

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestOnlyAChangeThatAnApplyCouldMendChangesTheFingerprint(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*corev1.Service)
		noticed bool
	}{
		"status":  {func(s *corev1.Service) { s.ResourceVersion, s.Status.Conditions = "2", make([]metav1.Condition, 1) }, false},
		"spec":    {func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeNodePort }, true},
		"a label": {func(s *corev1.Service) { s.Labels = Managed }, true},
	} {
		changed := &corev1.Service{}
		c.change(changed)
		before := changed.DeepCopy()
		if noticed := fingerprint(changed) != fingerprint(&corev1.Service{}); noticed != c.noticed || !reflect.DeepEqual(changed, before) {
			t.Errorf("%s: noticed is %v, and the object is now %v", name, noticed, changed)
		}
	}
}

func TestACustomResourcesSpecIsInItsFingerprint(t *testing.T) {
	changed := &clusterv1.Cluster{Spec: clusterv1.ClusterSpec{Paused: new(true)}}
	if fingerprint(changed) == fingerprint(&clusterv1.Cluster{}) {
		t.Error("only its metadata counts")
	}
}
