package plan

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
)

func TestAnAPIServerStartsBesideAnEtcdThatIsAboutToServe(t *testing.T) {
	now := time.Unix(1e9, 0)
	plane := &controlplanev1.NestedControlPlane{Spec: controlplanev1.NestedControlPlaneSpec{Version: "v1.34.3", Replicas: new(int32(1))}}
	for name, c := range map[string]struct {
		member    Member
		pods      int32
		isServing bool
		waits     bool
	}{
		"it has no node":            {waits: true},
		"it has just got one":       {member: Member{PendingSince: now.Add(-time.Second)}},
		"its volume is slow":        {member: Member{PendingSince: now.Add(-time.Minute)}, waits: true},
		"it runs":                   {member: Member{FirstRun: true}},
		"it needs a quorum":         {member: Member{FirstRun: true}, pods: 3, waits: true},
		"both are moved by a drain": {member: Member{PendingSince: now.Add(-time.Minute)}, isServing: true},
	} {
		state := State{IsServing: c.isServing, Etcd: EtcdState{HasServed: true, Pods: c.pods, Volumes: map[int]types.UID{0: "claim"}}}
		seen := Observed{Now: now, RandomID: "abcdef", Plane: plane}
		seen.Members[0] = c.member
		seen.Members[0].Claim = "claim"
		if got := Decide(state, seen).AwaitsEtcd; got != c.waits {
			t.Errorf("%s: waits is %t", name, got)
		}
	}
}
