package podstatus

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

var now = metav1.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func conditions(status corev1.PodStatus) string {
	var all []string
	for _, condition := range status.Conditions {
		all = append(all, strings.TrimPrefix(string(condition.Type), tenant.Domain+"/")+"="+string(condition.Status)+"/"+condition.Reason)
	}
	return strings.Join(all, " ")
}

func TestABlockedPodIsUnschedulableOnlyWhileItWaitsForTheHostsScheduler(t *testing.T) {
	const plain = "schedulerName: default-scheduler"
	for _, c := range []struct{ spec, reason, want string }{
		{plain, "Refused", "Synced=False/Refused PodScheduled=False/Unschedulable"},
		{plain, "Unschedulable", "PodScheduled=False/Unschedulable"},
		{plain + ", nodeName: a", "Unschedulable", "Synced=False/Unschedulable"},
		{plain + ", schedulingGates: [{name: wait}]", "Refused", "Synced=False/Refused"},
		{"schedulerName: own", "Refused", "Synced=False/Refused"},
	} {
		source := fixture.Pod(t, "{"+c.spec+"}")
		source.Status = Launching(source.Status, now)
		blocked := Blocked(source.Status, source, c.reason, "why", now)
		fixture.Same(t, c.spec, conditions(blocked), c.want)
		fixture.Same(t, "the source afterwards", conditions(source.Status), "Synced=Unknown/Launching")
		source.Status = blocked
		fixture.Same(t, "the same again, later", Blocked(blocked, source, c.reason, "why", metav1.NewTime(now.Add(time.Hour))), blocked)
	}
}

func TestALossIsPutDownToTheLastStopThatThePodPredates(t *testing.T) {
	before, after, later := now.Add(-time.Hour), now.Add(time.Hour), now.Add(2*time.Hour)
	for name, c := range map[string]struct {
		config    tenant.Config
		isDeleted bool
		want      string
	}{
		"no stop":                 {tenant.Config{}, false, "RemovedFromHost"},
		"earlier stops":           {tenant.Config{WokeAt: before, Restored: before}, false, "RemovedFromHost"},
		"a sleep":                 {tenant.Config{WokeAt: after}, false, "ClusterSlept"},
		"a sleep after a restore": {tenant.Config{Restored: after, WokeAt: later}, false, "ClusterSlept"},
		"a restore after a sleep": {tenant.Config{WokeAt: after, Restored: later}, false, "ClusterRestored"},
		"deleted":                 {tenant.Config{}, true, ""},
		"deleted, and a sleep":    {tenant.Config{WokeAt: after}, true, "ClusterSlept"},
	} {
		source := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: now}}
		if c.isDeleted {
			source.DeletionTimestamp = &now
		}
		final := Final(c.config, source, corev1.PodStatus{StartTime: &now}, now)
		fixture.Same(t, name, []string{string(final.Phase), final.Reason}, []string{"Failed", c.want})
		fixture.Same(t, name+": disrupted", Find(final.Conditions, corev1.DisruptionTarget) != nil, c.want != "")
		fixture.Same(t, name+": lost to a restore", IsLostToRestore(c.config, source), c.want == "ClusterRestored")
	}
}

func TestALostPodKeepsTheExitsThatWereSeen(t *testing.T) {
	last := fixture.Parse[corev1.PodStatus](t, `{phase: Running,
		initContainerStatuses: [{name: done, state: {terminated: {exitCode: 0}}}],
		containerStatuses: [{name: web, ready: true, state: {running: {}}}]}`)
	status := Removed(*last, now)
	fixture.Same(t, "the init container", status.InitContainerStatuses[0].State, last.InitContainerStatuses[0].State)
	fixture.Same(t, "the container", status.ContainerStatuses[0], *fixture.Parse[corev1.ContainerStatus](t,
		"{name: web, started: false, state: {terminated: {exitCode: 137, reason: RemovedFromHost, finishedAt: '2030-01-01T00:00:00Z'}}}"))
	fixture.Same(t, "the conditions", conditions(status),
		"ContainersReady=False/RemovedFromHost Ready=False/RemovedFromHost DisruptionTarget=True/RemovedFromHost")
	fixture.Same(t, "the original", last.ContainerStatuses[0].Ready, true)
}

func TestAPreemptionStaysTheCauseOfADisruption(t *testing.T) {
	fixture.Same(t, "evicted", conditions(Evicted(corev1.PodStatus{}, now)), "DisruptionTarget=True/RemovedFromHost")
	fixture.Same(t, "preempted first", conditions(Evicted(Preempted(corev1.PodStatus{}, now), now)),
		"DisruptionTarget=True/PreemptionByScheduler")
}
