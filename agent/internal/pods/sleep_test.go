package pods

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func TestOnlyAPodThatARebootWouldStartIsRestarted(t *testing.T) {
	slept := evidence{sleptThrough: true}
	for _, c := range []struct {
		pod   string
		known evidence
		want  verdict
	}{
		{"restarts bound running", slept, restart},
		{"restarts bound running", evidence{stage: unsent}, restart},
		{"restarts bound running stopped", evidence{}, restart},
		{"restarts bound running", evidence{sleptThrough: true, predatesRestore: true}, restart},
		{"restarts bound running", evidence{}, mayHaveRun},
		{"restarts bound running stopped", evidence{sleptThrough: true, stage: arrived}, mayHaveRun},
		{"restarts bound running stopped", evidence{predatesRestore: true}, mayHaveRun},
		{"restarts bound failed", slept, mayHaveRun},
		{"bound running", slept, mayHaveRun},
		{"bound running stopped", evidence{sleptThrough: true, stage: unsent}, mayHaveRun},
		{"marked", slept, mayHaveRun},
		{"restarts", slept, send},
	} {
		if got := decideLaunch(podThat(t, c.pod), c.known); got != c.want {
			t.Errorf("a pod that is %q, with %+v: got %d, want %d", c.pod, c.known, got, c.want)
		}
	}
}

func TestADeletionOnTheHostIsPutDownToASleepOnlyNearIt(t *testing.T) {
	// podThat's pods are deleted with this deadline.
	deadline := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	asleep, justWoken := tenant.Config{Asleep: true}, tenant.Config{WokeAt: deadline.Add(-20 * time.Second)}
	for name, c := range map[string]struct {
		config       tenant.Config
		source, host string
		late         time.Duration
		want         bool
	}{
		"awake":                          {tenant.Config{}, "running", "running", 0, false},
		"going to sleep":                 {asleep, "running", "running", 0, true},
		"a Job, in a sleep for idleness": {tenant.Config{Asleep: true, IsIdle: true}, "running", "running", 0, false},
		"a server, in that sleep":        {tenant.Config{Asleep: true, IsIdle: true}, "running restarts", "running", 0, true},
		"finished, with its log":         {asleep, "running", "failed", 0, false},
		"deleted by the tenant":          {asleep, "running deleted=30", "running", 0, false},
		"ended by its deletion":          {asleep, "running", "failed deleted=30", 0, true},
		"still stopping after the wake":  {justWoken, "running", "running deleted=30", 0, true},
		"on a node that has failed":      {justWoken, "running", "running deleted=30", time.Minute, false},
		"drained after the wake":         {justWoken, "running", "running deleted=5", 0, false},
		"drained, with no sleep":         {tenant.Config{}, "running", "running deleted=30", 0, false},
	} {
		fixture.Same(t, name, stopsForSleep(c.config, podThat(t, c.source), podThat(t, c.host), deadline.Add(c.late)), c.want)
	}
}

func TestAPodThatChoseItsNodeIsKnown(t *testing.T) {
	for text, want := range map[string]bool{
		`{managedFields: [{fieldsV1: {"f:spec": {"f:containers": {}}}}]}`:                 false,
		`{managedFields: [{fieldsV1: {"f:metadata": {"f:labels": {"f:nodeName": {}}}}}]}`: false,
		`{managedFields: [{manager: empty}, {fieldsV1: {"f:spec": {"f:nodeName": {}}}}]}`: true,
		`{ownerReferences: [{kind: DaemonSet, controller: true}]}`:                        true,
		`{ownerReferences: [{kind: ReplicaSet, controller: true}, {kind: DaemonSet}]}`:    false,
	} {
		pod := &corev1.Pod{ObjectMeta: *fixture.Parse[metav1.ObjectMeta](t, text)}
		pod.Spec.SchedulerName = corev1.DefaultSchedulerName
		fixture.Same(t, text, choseItsNode(pod), want)
	}
	fixture.Same(t, "a scheduler of its own", choseItsNode(&corev1.Pod{Spec: corev1.PodSpec{SchedulerName: "own"}}), true)
}
