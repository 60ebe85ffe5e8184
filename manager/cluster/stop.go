package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	quota "k8s.io/apiserver/pkg/quota/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/controlplane/statesecret"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/sleep/expiry"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

// whyStopped repeats what the control plane says while it does not serve. What to do then follows from its mode.
func (s *scope) whyStopped() error {
	if !conditions.IsFalse(s.plane, controlplanev1.RunningCondition) {
		return nil
	}
	running := conditions.Get(s.plane, controlplanev1.RunningCondition)
	return report.Stalled(running.Reason, "%s", running.Message)
}

// vacateForMove removes the tenant's namespaces. That is too much to do on the word of a status.
func (s *scope) vacateForMove(ctx context.Context) error {
	if err := statesecret.ConfirmReadyToMove(ctx, s.Set, s.plane.UID); err != nil {
		return err
	}
	return cmp.Or(teardown.Vacate(ctx, s.Set, true), s.whyStopped())
}

// stopPods ends a sleeping tenant's pods, once no agent could take that for their failure and replace them.
func (s *scope) stopPods(ctx context.Context, namespaces map[string]*corev1.Namespace) error {
	if err := workload.AwaitStopped(ctx, s.Set, tenant.Agent); err != nil {
		return err
	}
	if conditions.GetReason(s.nested, infrav1.NamespacesReadyCondition) == controlplanev1.AsleepReason {
		return nil // They have stopped, and the list below is costly.
	}
	var pods metav1.PartialObjectMetadataList
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	err := s.Host.Live.List(ctx, &pods, client.MatchingLabels{tenant.Label: string(s.Cluster.ID())})
	running := sets.New[string]()
	for _, pod := range pods.Items {
		if namespaces[pod.Namespace] != nil && !tenant.IsOperators(&pod) {
			running.Insert(pod.Namespace)
		}
	}
	for namespace := range running {
		err = errors.Join(err, teardown.Empty(ctx, s.Set, namespace, &corev1.Pod{}))
	}
	if err == nil && len(running) > 0 {
		s.pass.RequeueAt(time.Now().Add(time.Second))
		return report.Waiting("Stopping", "waiting for the tenant's pods to stop")
	}
	return err
}

// stopNewer ends what runs in a namespace that a restore has left over. The tenant could no longer see it.
func (s *scope) stopNewer(ctx context.Context, leftOver *corev1.Namespace) error {
	var backstop corev1.ResourceQuota
	err := client.IgnoreNotFound(s.Host.Get(ctx, client.ObjectKey{Namespace: leftOver.Name, Name: backstopName}, &backstop))
	running := quota.Mask(backstop.Status.Used, []corev1.ResourceName{corev1.ResourcePods, corev1.ResourceServices})
	if err != nil || quota.IsZero(running) || !leftOver.CreationTimestamp.Before(&s.plane.Status.LastRestoreTime) {
		return err
	}
	kinds := append(teardown.Routes(), &corev1.Pod{}, &corev1.Service{}, &networkingv1.Ingress{})
	return teardown.Empty(ctx, s.Set, leftOver.Name, kinds...)
}

// isOverdue reports whether an expiry that the policy demands has passed. Until then it asks for a pass at that time.
func (s *scope) isOverdue() bool {
	demanded := expiry.Demanded(s.policy, s.cluster, s.nested)
	if demanded.IsOver(s.Host.Clock.Now()) {
		return true
	}
	s.pass.RequeueAt(demanded.End())
	return false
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
