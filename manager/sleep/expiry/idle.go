package expiry

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/sleep"
)

// An activator that listens this soon after a tenant fell asleep has missed no request to its API.
const usualHandover = time.Minute

// listening says since when the activator has got every request to a sleeping tenant, or why it does not now.
type listening struct {
	since time.Time
	gap   error
}

// idleLifetime counts only a time in which a use would have been seen. The error says why none is being counted.
func idleLifetime(seconds int32, plane *controlplanev1.NestedControlPlane, visited sleep.Visited, activator listening) (Lifetime, error) {
	if err := whyUseIsUnseen(plane, visited); err != nil {
		return Lifetime{}, err
	}
	idle := Lifetime{Start: plane.Status.LastActivity.Time.Time, Seconds: seconds, IsIdleness: true}
	if !plane.SleepsUntilRequest() {
		return idle, nil
	}
	if activator.gap != nil {
		return Lifetime{}, activator.gap
	}
	// Until it fell asleep, the agent saw the requests to its API. Nobody saw its visitors.
	fellAsleep := conditions.GetLastTransitionTime(plane, controlplanev1.RunningCondition)
	isUnbroken := len(visited.Services) == 0 && fellAsleep != nil && activator.since.Before(fellAsleep.Add(usualHandover))
	if !isUnbroken && activator.since.After(idle.Start) {
		idle.Start = activator.since
	}
	return idle, nil
}

func whyUseIsUnseen(plane *controlplanev1.NestedControlPlane, visited sleep.Visited) error {
	known := conditions.Get(plane, controlplanev1.ActivityKnownCondition)
	servesVisitors := len(visited.Services) > 0 && plane.Status.Mode != controlplanev1.ModeAsleep
	switch {
	case known == nil || conditions.IsTrue(plane, clusterv1.PausedCondition):
		return report.Stalled("NotWatched", "it is not watched yet, is paused, or waits in its pool")
	case known.Status != metav1.ConditionTrue:
		return report.Stalled(known.Reason, "%s", known.Message)
	case visited.Unknown != nil:
		return visited.Unknown
	case servesVisitors || plane.SleepsUntilRequest() && slices.ContainsFunc(visited.Services, bypassesActivator):
		return report.Stalled("ServesVisitors", "it may have visitors, who are seen only while it sleeps, over TCP and a lone cluster IP")
	}
	return nil
}

// bypassesActivator is true of a headless Service too, whose callers dial the workload's own port. Only one IP family gets a slice.
func bypassesActivator(service corev1.Service) bool {
	isNotTCP := func(port corev1.ServicePort) bool { return port.Protocol != corev1.ProtocolTCP }
	spec := service.Spec
	return spec.ClusterIP == corev1.ClusterIPNone || len(spec.IPFamilies) > 1 || slices.ContainsFunc(spec.Ports, isNotTCP)
}
