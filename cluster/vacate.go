package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// whyStopped returns the control plane's reason for not serving, and what it says, or nothing while it serves.
func (s *scope) whyStopped() (reason string, _ error) {
	if !conditions.IsFalse(s.plane, controlplanev1.RunningCondition) {
		return "", nil
	}
	running := conditions.Get(s.plane, controlplanev1.RunningCondition)
	return running.Reason, report.Resting(running.Reason, "%s", running.Message)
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
	err := s.Live.List(ctx, &pods, client.MatchingLabels{tenant.Label: string(s.Cluster.ID())})
	running := sets.New[string]()
	for _, pod := range pods.Items {
		if namespaces[pod.Namespace] != nil {
			running.Insert(pod.Namespace)
		}
	}
	for namespace := range running {
		err = cmp.Or(err, s.empty(ctx, namespace, &corev1.Pod{}))
	}
	if err == nil && len(running) > 0 {
		s.pass.WakeAt(time.Now().Add(time.Second))
		return report.Waiting("Stopping", "waiting for the tenant's pods to stop")
	}
	return err
}

// stopNewer ends what runs in a namespace that a restore has left over. The tenant could no longer see it.
func (s *scope) stopNewer(ctx context.Context, leftOver *corev1.Namespace) error {
	var backstop corev1.ResourceQuota
	err := client.IgnoreNotFound(s.Get(ctx, client.ObjectKey{Namespace: leftOver.Name, Name: backstopName}, &backstop))
	running := quota.Mask(backstop.Status.Used, []corev1.ResourceName{corev1.ResourcePods, corev1.ResourceServices})
	if err != nil || quota.IsZero(running) || !leftOver.CreationTimestamp.Before(&s.plane.Status.LastRestoreTime) {
		return err
	}
	return s.empty(ctx, leftOver.Name, &corev1.Pod{}, &corev1.Service{}, &networkingv1.Ingress{})
}

// empty deletes what the agent has made of these kinds in a host namespace.
func (s *scope) empty(ctx context.Context, namespace string, kinds ...client.Object) (err error) {
	for _, kind := range kinds {
		err = cmp.Or(err, s.DeleteAllOf(ctx, kind, client.InNamespace(namespace), client.MatchingLabels{tenant.Label: string(s.Cluster.ID())}))
	}
	return err
}

// vacate removes, once the agent has stopped, what the garbage collector cannot: objects outside this namespace.
// With keepVolumes, a namespace that has a bound claim stays, with nothing else in it.
func (s *scope) vacate(ctx context.Context, keepVolumes bool) error {
	if err := cmp.Or(s.Remove(ctx, s.agentClusterBinding()), workload.AwaitStopped(ctx, s.Set, tenant.Agent)); err != nil {
		return err
	}
	if keepVolumes {
		if err := s.retainVolumes(ctx); err != nil {
			return err
		}
	}
	// The cache may not hold one that was made a moment ago, and there will be no later chance.
	remaining, err := s.hostNamespaces(ctx, s.Live)
	maps.DeleteFunc(remaining, func(_ string, namespace *corev1.Namespace) bool { return owned.IsRetained(namespace) })
	if err != nil || len(remaining) == 0 {
		return err
	}
	for _, namespace := range remaining {
		if err := s.Uncached().Remove(ctx, namespace); err != nil {
			return err
		}
	}
	return report.Waiting("Deleting", "waiting for %d host namespaces to go, among them %q", len(remaining), slices.Min(slices.Collect(maps.Keys(remaining))))
}

func (s *scope) retainVolumes(ctx context.Context) error {
	claims, err := clusters.BoundClaims(ctx, s.Set)
	holders := sets.New[string]()
	for _, claim := range claims {
		holders.Insert(claim.Namespace)
	}
	for name := range holders {
		err = cmp.Or(err,
			s.Remove(ctx, s.agentNamespaceBinding(name)),
			s.empty(ctx, name, &corev1.Pod{}, &corev1.Service{}, &corev1.Secret{}, &corev1.ConfigMap{}, &networkingv1.Ingress{}, &policyv1.PodDisruptionBudget{}),
			s.Retain(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	return err
}
