package sleep

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

var dev = tenant.Cluster{Namespace: "team", Name: "dev"}

func at(second int64) time.Time { return time.Unix(1e9+second, 0) }

func reasonOf(err error) (reason string) {
	if err != nil {
		reason, _ = report.Explain(err)
	}
	return reason
}

func TestTheLatestUseAndTheShortestWatchCount(t *testing.T) {
	early, late := tenant.Activity{UsedAt: at(5), Cause: "early", WatchedSince: at(3)}, tenant.Activity{UsedAt: at(9), WatchedSince: at(1)}
	late.Cause = strings.Repeat("x", 600)
	want := tenant.Activity{UsedAt: at(9), Cause: late.Cause[:500], WatchedSince: at(3)}
	for _, answers := range [][]tenant.Activity{{early, late}, {late, {}, early}} {
		if got, err := joinActivity(answers); got != want || err != nil {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	for _, answers := range [][]tenant.Activity{nil, {{UsedAt: at(5)}}} {
		if _, err := joinActivity(answers); reasonOf(err) != "NotWatched" {
			t.Errorf("without a watching agent: got %v", err)
		}
	}
}

func TestWhateverAStatusLacksCountsAsUse(t *testing.T) {
	for name, test := range map[string]struct {
		used, generation int64
		request          string
		want             bool
	}{
		"nothing":                {used: 10, generation: 1},
		"a request that it has":  {used: 10, generation: 1, request: "counted"},
		"a request to wake":      {used: 10, generation: 1, request: "new", want: true},
		"a later use":            {used: 11, generation: 1, want: true},
		"a state from elsewhere": {used: 9, generation: 1, want: true},
		"an edit":                {used: 10, generation: 2, want: true},
	} {
		status := controlplanev1.NestedControlPlaneStatus{ObservedGeneration: 1}
		status.LastActivity.Time.Time = at(10)
		latest := &controlplanev1.NestedControlPlane{}
		latest.Generation, latest.Annotations = test.generation, map[string]string{controlplanev1.WakeAnnotation: test.request}
		if got := isUsedSince(status, latest, controlplanev1.Activity{Time: metav1.NewTime(at(test.used))}, "counted"); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestATenantSleepsOnlyBehindItsOwnReadyService(t *testing.T) {
	for _, test := range []struct {
		host  string
		ready metav1.ConditionStatus
		want  string
	}{
		{dev.ServiceHost(tenant.APIServer), metav1.ConditionTrue, ""},
		{dev.ServiceHost(tenant.APIServer), metav1.ConditionFalse, "NoEndpoint"},
		{"dev.example.com", metav1.ConditionTrue, "OwnEndpoint"},
		{"dev.example.com", metav1.ConditionFalse, "NoEndpoint"},
	} {
		nested := &infrav1.NestedCluster{}
		nested.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: test.host, Port: 443}
		nested.Status.Conditions = []metav1.Condition{{Type: infrav1.EndpointReadyCondition, Status: test.ready}}
		if got := reasonOf(whyEndpointCannotWake(dev, nested)); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestATenantWithAPausedNestedClusterStaysAwake(t *testing.T) {
	nested := &infrav1.NestedCluster{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{clusterv1.PausedAnnotation: ""}}}
	if got := reasonOf(whyEndpointCannotWake(dev, nested)); got != "Paused" {
		t.Errorf("got %q", got)
	}
}

func TestAnAddressThatAnyoneCouldHaveIsNoControllers(t *testing.T) {
	pod := func(address string, phase corev1.PodPhase, hostNetwork bool) corev1.Pod {
		status := corev1.PodStatus{Phase: phase, PodIPs: []corev1.PodIP{{IP: address}}}
		return corev1.Pod{Spec: corev1.PodSpec{HostNetwork: hostNetwork}, Status: status}
	}
	got := addressesOf([]corev1.Pod{
		pod("10.0.0.2", corev1.PodRunning, false), pod("10.0.0.1", corev1.PodPending, false), pod("10.0.0.3", corev1.PodRunning, true),
		pod("10.0.0.4", corev1.PodFailed, false), pod("10.0.0.5", corev1.PodSucceeded, false),
	})
	if !slices.Equal(got, []string{"10.0.0.1", "10.0.0.2"}) {
		t.Errorf("got %v", got)
	}
}

func TestAllCheckoutsAskASleepingClusterWithOneValue(t *testing.T) {
	plane := &controlplanev1.NestedControlPlane{}
	if got := checkoutRequest(plane, "a"); got != "" {
		t.Errorf("one whose idle time is not counted is asked with %q", got)
	}
	plane.Status.Conditions = []metav1.Condition{
		{Type: controlplanev1.ActivityKnownCondition}, {Type: controlplanev1.RunningCondition, LastTransitionTime: metav1.NewTime(at(0))},
	}
	if checkoutRequest(plane, "a") == checkoutRequest(plane, "b") {
		t.Error("a second checkout of one that is awake is no use of it")
	}
	plane.Status.Mode, plane.Spec.Replicas = controlplanev1.ModeAsleep, new(int32(1))
	if a, b := checkoutRequest(plane, "a"), checkoutRequest(plane, "b"); a != b || a == "" {
		t.Errorf("one that sleeps is asked with %q and %q", a, b)
	}
}
