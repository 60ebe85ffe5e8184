package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
)

// expire deletes the Cluster once its lifetime is over, or it has been idle for too long.
func (s *scope) expire(ctx context.Context) error {
	lifetime := endingFirst(fixedLifetime(s.cluster, s.nested), s.idleLifetime(ctx), time.Now())
	end, isDue := s.Host.Reporter.Expiry(ctx, s.pass, lifetime)
	if s.nested.Status.ExpirationTime = end; !isDue {
		return nil
	}
	if lifetime.IsIdleness {
		if err := s.confirmIdle(ctx); err != nil {
			s.pass.Record(infrav1.IdleTimeCountedCondition, err)
			return nil
		}
	}
	// The cache may not show yet that the lifetime has been raised, or that the Cluster or a part is paused.
	var latest infrav1.NestedCluster
	plane, err := clusters.ControlPlane(ctx, s.Host.Live, s.cluster)
	if err == nil || report.IsWaiting(err) {
		err = s.Host.Live.Get(ctx, client.ObjectKeyFromObject(s.nested), &latest)
	}
	if err != nil || !isStillDue(s.nested, &latest, plane) {
		return client.IgnoreNotFound(err)
	}
	err = s.Host.Delete(ctx, s.cluster, client.Preconditions{ResourceVersion: &s.cluster.ResourceVersion})
	if err == nil {
		s.Host.Reporter.Record(ctx, s.cluster, report.Event{Reason: "Expired", Message: "Deleted the Cluster, as spec.lifecycle asks"})
	}
	return client.IgnoreNotFound(err)
}

// isOverdue reports whether an expiry that the policy demands has passed. Until then it asks for a pass at that time.
func (s *scope) isOverdue() bool {
	end := demandedEnd(s.policy, fixedLifetime(s.cluster, s.nested))
	if end.IsZero() || time.Now().Before(end) {
		s.pass.RequeueAt(end)
		return false
	}
	return true
}

// stopExpired stops the agent and the pods of a cluster that a pause keeps from being deleted. Its data stays.
func (s *scope) stopExpired(ctx context.Context) {
	expired := report.Stalled("Expired", "its pods are stopped, since it is past the expiry that %s demands; it is deleted once nothing "+
		"pauses it, unless its lifetime is raised", s.policy)
	problem := s.stopAgent(ctx)
	if problem == nil {
		var namespaces map[string]*corev1.Namespace
		if namespaces, problem = s.hostNamespaces(ctx, s.Host.Client); problem == nil {
			problem = s.stopPods(ctx, namespaces)
		}
	}
	for _, condition := range []string{infrav1.AgentAvailableCondition, infrav1.DNSAvailableCondition, clusterv1.ReadyCondition} {
		s.pass.Record(condition, cmp.Or(problem, expired))
	}
}

func (s *scope) stopAgent(ctx context.Context) error {
	agent := &appsv1.Deployment{ObjectMeta: s.agentMeta()}
	if found, err := s.Load(ctx, agent); !found || *agent.Spec.Replicas == 0 {
		return err
	}
	before := agent.DeepCopy()
	agent.Spec.Replicas = new(int32(0))
	return s.Host.Patch(ctx, agent, client.MergeFrom(before))
}

// confirmIdle follows a request's way, so that none can slip past between the two looks.
func (s *scope) confirmIdle(ctx context.Context) error {
	if err := s.options.Activators.ConfirmNoRequest(ctx, s.Cluster.ID()); err != nil {
		return err
	}
	return s.options.ConfirmIdle(ctx, s.Set, s.plane)
}

// idleLifetime has no seconds while the idle time is not counted.
func (s *scope) idleLifetime(ctx context.Context) report.Lifetime {
	seconds := s.nested.Spec.Lifecycle.DeleteAfterIdleSeconds
	if seconds == 0 {
		conditions.Delete(s.nested, infrav1.IdleTimeCountedCondition)
		return report.Lifetime{}
	}
	since, err := s.idleSince(ctx)
	s.pass.Record(infrav1.IdleTimeCountedCondition, err)
	if err != nil {
		return report.Lifetime{}
	}
	return report.Lifetime{Start: since, Seconds: seconds, IsIdleness: true}
}

// idleSince counts only a time in which a use would have been seen.
func (s *scope) idleSince(ctx context.Context) (time.Time, error) {
	known, used := conditions.Get(s.plane, controlplanev1.ActivityKnownCondition), s.plane.Status.LastActivity.Time.Time
	switch {
	case known == nil || conditions.IsTrue(s.plane, clusterv1.PausedCondition):
		return time.Time{}, report.Stalled("NotWatched", "it is not watched yet, is paused, or waits in its pool")
	case known.Status != metav1.ConditionTrue:
		return time.Time{}, report.Stalled(known.Reason, "%s", known.Message)
	}
	visited, err := s.visitedServices(ctx)
	hasUnseenPort := slices.ContainsFunc(visited, func(service corev1.Service) bool {
		return slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Protocol != corev1.ProtocolTCP })
	})
	switch {
	case err != nil:
		return time.Time{}, err
	case len(visited) > 0 && s.plane.Status.Mode != controlplanev1.ModeAsleep || hasUnseenPort && s.plane.SleepsUntilRequest():
		return time.Time{}, report.Stalled("ServesVisitors", "it may have visitors, who are seen only over TCP and while it sleeps")
	case !s.plane.SleepsUntilRequest():
		return used, nil
	}
	listening, err := s.options.Activators.ListeningSince(ctx, s.Cluster.ID(), 1+len(visited))
	// Until it fell asleep, the agent saw the requests to its API.
	fellAsleep := conditions.GetLastTransitionTime(s.plane, controlplanev1.RunningCondition).Time
	if len(visited) == 0 && listening.Before(fellAsleep.Add(time.Minute)) {
		return used, err
	}
	return slices.MaxFunc([]time.Time{used, listening}, time.Time.Compare), err
}
