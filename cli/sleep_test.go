package cli

import (
	"strings"
	"testing"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
)

func TestWakeBringsBackTheReplicasThatSleepTookAway(t *testing.T) {
	for _, test := range []struct {
		commands      string
		before, after int32
	}{
		{"sleep", 3, 0}, {"sleep wake", 3, 3}, {"sleep sleep wake", 3, 3}, {"wake", 3, 3}, {"wake", 0, 1},
	} {
		plane := &controlplanev1.NestedControlPlane{}
		plane.Spec.Replicas = new(test.before)
		for command := range strings.FieldsSeq(test.commands) {
			scale(plane, command == "sleep")
		}
		if _, isNoted := plane.Annotations[awakeAnnotation]; *plane.Spec.Replicas != test.after || isNoted != (test.after == 0) {
			t.Errorf("%+v: got %d replicas and %v", test, *plane.Spec.Replicas, plane.Annotations)
		}
	}
}
