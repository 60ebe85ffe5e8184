package activity

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	clocktesting "k8s.io/utils/clock/testing"
)

func TestTheLaterOfAVisitAndARequestIsTheLastUse(t *testing.T) {
	for visitedAt, want := range map[time.Time]string{
		{}:                      "a request by alice",
		start.Add(-time.Second): "a request by alice",
		start.Add(time.Second):  "a visit",
	} {
		clock := clocktesting.NewFakeClock(start)
		tracker := Tracker{
			Clock: clock, Pods: func() []*corev1.Pod { return nil }, LastVisit: func() (time.Time, string) { return visitedAt, "a visit" },
		}
		tracker.hear([]auditv1.Event{request("alice", "kubectl/v1.34.3")})
		clock.Step(time.Minute)
		if told := tracker.current(); told.Cause != want {
			t.Errorf("with a visit at %v: got %+v, want %s", visitedAt, told, want)
		}
	}
}
