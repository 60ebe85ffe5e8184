package activity

import (
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	clocktesting "k8s.io/utils/clock/testing"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/tenant"
)

var start = time.Unix(1_000_000, 0)

func request(name, client string) auditv1.Event {
	return auditv1.Event{User: authenticationv1.UserInfo{Username: name}, UserAgent: client}
}

func TestOnlyPeopleAndPipelinesUseATenant(t *testing.T) {
	const admin, system, kubectl = "kubernetes-admin", "system:serviceaccount:kube-system:", "kubectl/v1.34.3"
	tracker := Tracker{ID: "dev-k3x6q2mzt7ab", IgnoredUsers: tenant.Allowed{"robot:*"}}
	pod := request("system:serviceaccount:shop:operator", "operator/v1")
	pod.User.Extra = map[string]authenticationv1.ExtraValue{serviceaccount.PodNameKey: {"operator-0"}}
	as := func(name string) auditv1.Event {
		proxied := pod
		proxied.ImpersonatedUser = &authenticationv1.UserInfo{Username: name}
		return proxied
	}
	for _, c := range []struct {
		event auditv1.Event
		want  bool
	}{
		{request(admin, kubectl), true},
		{request(system+"deployer", kubectl), true},
		{request("robotnik", kubectl), true},
		{request("robot:scanner", kubectl), false},
		{request(admin, tenant.ManagerUserAgent), false},
		{request(admin, "manager/v1.14.2 cluster-api-controller-manager (linux/amd64) cluster.x-k8s.io/abcdef0"), false},
		{request(system+"job-controller", "kube-controller-manager/v1.34.3"), false},
		{request(string(tracker.ID), "nestling-vn-agent"), false},
		{request("", kubectl), false},
		{pod, false},
		{as("alice"), true},
		{as("robot:scanner"), false},
		{as(system + "deployer"), false},
	} {
		if tracker.isUse(c.event) != c.want {
			t.Errorf("%s with %s: got %v", c.event.User.Username, c.event.UserAgent, !c.want)
		}
	}
}

func TestARunBetweenTwoLooksIsAUse(t *testing.T) {
	const cronJobs = "system:serviceaccount:kube-system:cronjob-controller"
	job := func(user, verb string, code int32) []auditv1.Event {
		event := request(user, "kube-controller-manager/v1.34.3")
		event.Verb, event.ResponseStatus = verb, &metav1.Status{Code: code}
		event.ObjectRef = &auditv1.ObjectReference{APIGroup: "batch", Resource: "jobs", Namespace: "default"}
		return []auditv1.Event{event}
	}
	ended := func(policy corev1.RestartPolicy) []*corev1.Pod {
		end := metav1.NewTime(start.Add(-time.Second))
		state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: end}}
		return []*corev1.Pod{{
			Spec:   corev1.PodSpec{RestartPolicy: policy},
			Status: corev1.PodStatus{Phase: corev1.PodSucceeded, ContainerStatuses: []corev1.ContainerStatus{{State: state}}},
		}}
	}
	for name, c := range map[string]struct {
		events []auditv1.Event
		pods   []*corev1.Pod
		want   bool
	}{
		"a Job whose pod is gone":     {job(cronJobs, "create", 201), nil, true},
		"a Job that is refused":       {job(cronJobs, "create", 403), nil, false},
		"an old Job that is pruned":   {job(cronJobs, "delete", 200), nil, false},
		"an ignored user's Job":       {job("robot", "create", 201), nil, false},
		"a pod that has finished":     {nil, ended(corev1.RestartPolicyNever), true},
		"a server that has restarted": {nil, ended(corev1.RestartPolicyAlways), false},
	} {
		tracker := Tracker{
			IgnoredUsers: tenant.Allowed{"robot"}, Clock: clocktesting.NewFakeClock(start), Pods: func() []*corev1.Pod { return c.pods },
		}
		tracker.hear(c.events)
		if told := tracker.current(); told.UsedAt.IsZero() == c.want {
			t.Errorf("%s: got %+v", name, told)
		}
	}
}

func TestOnlyABarePodsFilesAreAtStake(t *testing.T) {
	const running, files = "status: {phase: Running}, ", "spec: {restartPolicy: Always, volumes: [{emptyDir: {}}]}"
	for text, want := range map[string]bool{
		running + files: true,
		running + files + ", metadata: {ownerReferences: [{controller: true}]}":            false,
		running + "spec: {restartPolicy: Always, volumes: [{emptyDir: {medium: Memory}}]}": false,
		"status: {phase: Pending}, " + files:                                               false,
	} {
		pod := fixture.Parse[corev1.Pod](t, "{"+text+"}")
		tracker := Tracker{Clock: clocktesting.NewFakeClock(start), Pods: func() []*corev1.Pod { return []*corev1.Pod{pod} }}
		told := tracker.current()
		fixture.Same(t, text, []bool{told.AtStake != "", told.UsedAt.IsZero()}, []bool{want, true})
	}
}

func TestASilenceIsNoIdleness(t *testing.T) {
	clock := clocktesting.NewFakeClock(start)
	tracker := Tracker{Clock: clock, Pods: func() []*corev1.Pod { return nil }}
	expect := func(when string, want time.Time) {
		if got := tracker.current().WatchedSince; !got.Equal(want) {
			t.Errorf("%s: watched since %v, want %v", when, got, want)
		}
	}
	expect("before any event", time.Time{})
	for range 10 {
		tracker.hear(nil)
		clock.Step(heartbeat)
	}
	expect("while heartbeats come", start)
	clock.Step(longestSilence)
	expect("once they have stopped", time.Time{})
	tracker.hear(nil)
	expect("when they are back", clock.Now())
}

func TestAPodThatRunsOnceIsAUseUntilItSeemsStuck(t *testing.T) {
	clock := clocktesting.NewFakeClock(start)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(start)}}
	pod.Spec.RestartPolicy, pod.Status.Phase = corev1.RestartPolicyNever, corev1.PodPending
	tracker := Tracker{Clock: clock, Pods: func() []*corev1.Pod { return []*corev1.Pod{pod} }}
	expect := func(when string, want time.Time) {
		if got := tracker.current().UsedAt; !got.Equal(want) {
			t.Errorf("%s: used at %v, want %v", when, got, want)
		}
	}
	expect("while it starts", start)
	clock.Step(podstatus.LongestStart)
	expect("once it seems stuck", start)
	pod.Status.Phase = corev1.PodRunning
	expect("while it runs", clock.Now())
}
