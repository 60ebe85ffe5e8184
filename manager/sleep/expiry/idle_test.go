package expiry

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/sleep"
)

func TestOnlyATimeInWhichAUseWouldBeSeenIsIdle(t *testing.T) {
	const used, fellAsleep = 100, 200
	at := func(second int64) metav1.Time { return metav1.NewTime(time.Unix(second, 0)) }
	serving := func(protocol corev1.Protocol) sleep.Visited {
		return sleep.Visited{Services: []corev1.Service{{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Protocol: protocol}}}}}}
	}
	tcp, udp := serving(corev1.ProtocolTCP), serving(corev1.ProtocolUDP)
	for name, test := range map[string]struct {
		asleep, scaledDown, paused, unwatched, unanswered bool
		visited                                           sleep.Visited
		// listening is 0 if no activator is.
		listening, start int64
		reason           string
	}{
		"awake":                         {start: used},
		"not watched":                   {unwatched: true, reason: "NotWatched"},
		"paused":                        {paused: true, reason: "NotWatched"},
		"an agent does not answer":      {unanswered: true, reason: "NoAnswer"},
		"its Services are unknown":      {visited: sleep.Visited{Unknown: errors.New("broken")}, reason: "Failed"},
		"awake with visitors":           {visited: tcp, reason: "ServesVisitors"},
		"scaled down with visitors":     {asleep: true, scaledDown: true, visited: udp, start: used},
		"asleep":                        {asleep: true, listening: fellAsleep + 59, start: used},
		"asleep, and heard late":        {asleep: true, listening: fellAsleep + 60, start: fellAsleep + 60},
		"asleep without an activator":   {asleep: true, reason: "NoActivator"},
		"asleep with visitors":          {asleep: true, visited: tcp, listening: fellAsleep, start: fellAsleep},
		"heard since before its use":    {asleep: true, visited: tcp, listening: used - 1, start: used},
		"asleep with visitors over UDP": {asleep: true, visited: udp, listening: fellAsleep, reason: "ServesVisitors"},
	} {
		plane := &controlplanev1.NestedControlPlane{}
		plane.Status.LastActivity.Time, plane.Status.Mode, plane.Spec.Replicas = at(used), controlplanev1.ModeRunning, new(int32(1))
		known := metav1.Condition{Type: controlplanev1.ActivityKnownCondition, Status: metav1.ConditionTrue}
		paused := metav1.Condition{Type: clusterv1.PausedCondition}
		switch {
		case test.paused:
			paused.Status = metav1.ConditionTrue
		case test.unwatched:
			known.Type = "Other"
		case test.unanswered:
			known.Status, known.Reason = metav1.ConditionFalse, "NoAnswer"
		case test.scaledDown:
			plane.Spec.Replicas = new(int32(0))
		}
		if test.asleep {
			plane.Status.Mode = controlplanev1.ModeAsleep
		}
		running := metav1.Condition{Type: controlplanev1.RunningCondition, LastTransitionTime: at(fellAsleep)}
		plane.Status.Conditions = []metav1.Condition{known, paused, running}
		activator := listening{since: at(test.listening).Time}
		if test.listening == 0 {
			activator.gap = report.Stalled("NoActivator", "none")
		}
		want, reason := Lifetime{}, ""
		if test.reason == "" {
			want = Lifetime{Start: at(test.start).Time, Seconds: 50, IsIdleness: true}
		}
		got, err := idleLifetime(50, plane, test.visited, activator)
		if err != nil {
			reason, _ = report.Explain(err)
		}
		if got != want || reason != test.reason {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
