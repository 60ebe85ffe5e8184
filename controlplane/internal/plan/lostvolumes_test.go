package plan

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
)

func TestVolumesCountAsLostOnlyWhenEtcdCanHaveNoQuorum(t *testing.T) {
	one := EtcdState{Volumes: map[int]types.UID{0: "a"}}
	two := EtcdState{Pods: 2, Volumes: map[int]types.UID{0: "a", 1: "b"}}
	three := EtcdState{Pods: 3, Volumes: map[int]types.UID{0: "a", 1: "b", 2: "c"}}
	for name, c := range map[string]struct {
		state             EtcdState
		members           []Member
		isEphemeral, want bool
	}{
		"it has never served":                {},
		"asleep, with its claim":             {state: one, members: []Member{{Claim: "a"}}},
		"another pod on its claim":           {state: one, members: []Member{{Pod: "new", Claim: "a"}}},
		"its claim is gone":                  {state: one, want: true},
		"another claim of that name":         {state: one, members: []Member{{Claim: "new"}}, want: true},
		"a restored claim that serves":       {state: one, members: []Member{{Claim: "new", Ready: true}}},
		"one of two":                         {state: two, members: []Member{{Claim: "a"}}, want: true},
		"one of three":                       {state: three, members: []Member{{Claim: "a"}, {}, {Claim: "c"}}},
		"two of three":                       {state: three, members: []Member{{}, {}, {Claim: "c"}}, want: true},
		"members that have yet to join":      {state: EtcdState{Pods: 3, Volumes: one.Volumes}, members: []Member{{Claim: "a"}}},
		"members that have left":             {state: EtcdState{Volumes: three.Volumes}, members: []Member{{Claim: "a"}}},
		"ephemeral, in a pod that restarts":  {state: one, members: []Member{{Pod: "a"}}, isEphemeral: true},
		"ephemeral, and its pod is replaced": {state: one, members: []Member{{Pod: "new"}}, isEphemeral: true, want: true},
	} {
		seen := Observed{Plane: &controlplanev1.NestedControlPlane{}}
		if c.isEphemeral {
			seen.Plane.Spec.Etcd.Storage.Type = controlplanev1.EphemeralStorage
		}
		copy(seen.Members[:], c.members)
		if got := HasLostVolumes(State{Etcd: c.state}, seen); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
