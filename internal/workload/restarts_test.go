package workload

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAPodInACrashLoopDoesNotPassForAvailableBetweenItsCrashes(t *testing.T) {
	now := time.Now()
	pod := func(lastRun, thisRun time.Duration) corev1.Pod {
		started := metav1.NewTime(now.Add(-thisRun))
		status := corev1.ContainerStatus{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}}
		if lastRun > 0 {
			status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
				ExitCode: 1, Message: "starting\nbad CA", StartedAt: metav1.NewTime(started.Add(-lastRun)), FinishedAt: started,
			}
		}
		return corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Status: corev1.PodStatus{
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{status},
		}}
	}
	const second, crashing = time.Second, "pod a exits with code 1: bad CA"
	for name, c := range map[string]struct {
		pods []corev1.Pod
		want string
	}{
		"its first run":           {[]corev1.Pod{pod(0, second)}, ""},
		"it waits for its Lease":  {[]corev1.Pod{pod(25*second, 20*second)}, crashing},
		"it has got past that":    {[]corev1.Pod{pod(25*second, time.Minute)}, ""},
		"it had run for a day":    {[]corev1.Pod{pod(24*time.Hour, second)}, ""},
		"another replica is well": {[]corev1.Pod{pod(second, second), pod(0, time.Hour)}, ""},
	} {
		got := ""
		if problem := runsSteadily(c.pods, now); problem != nil {
			got = problem.Error()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
