package activity

import (
	"testing"
	"testing/synctest"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"nestling.example/nestling/tenant"
)

func request(name, client string) auditv1.Event {
	return auditv1.Event{User: authenticationv1.UserInfo{Username: name}, UserAgent: client}
}

func TestOnlyPeopleAndPipelinesUseATenant(t *testing.T) {
	const admin, system, kubectl = "kubernetes-admin", "system:serviceaccount:kube-system:", "kubectl/v1.34.3"
	tracker := Tracker{ID: "dev-k3x6q2mzt7ab", ActivitySettings: tenant.ActivitySettings{IgnoredUsers: []string{"robot:*"}}}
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

func TestASilenceIsNoIdleness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := Tracker{Pods: func() []*corev1.Pod { return nil }}
		expect := func(when string, want time.Time) {
			if got := tracker.current().WatchedSince; !got.Equal(want) {
				t.Errorf("%s: watched since %v, want %v", when, got, want)
			}
		}
		expect("before any event", time.Time{})
		start := time.Now()
		for range 10 {
			tracker.hear(nil)
			<-time.After(heartbeat)
		}
		expect("while heartbeats come", start)
		<-time.After(longestSilence)
		expect("once they have stopped", time.Time{})
		tracker.hear(nil)
		expect("when they are back", time.Now())
	})
}
