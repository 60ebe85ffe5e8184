package namespaces

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

const maxStoppedTenants = 1 << 16

// Stopper ends the pods of tenants that are asleep or past their expiry.
type Stopper struct {
	// stopped has, by UID, the generation at which an agent's Deployment was when its tenant had no pods left. Only an agent makes
	// pods, and none starts without a new generation. This spares each pass a costly list.
	stopped *lru.Cache
}

// NewStopper returns one that knows of no tenant yet.
func NewStopper() *Stopper { return &Stopper{lru.New(maxStoppedTenants)} }

// StopPods deletes the host pods that still run once a tenant's agent has stopped. It returns no error if all have gone.
func (s *Stopper) StopPods(ctx context.Context, t parts.Tenant) (recheck time.Time, _ error) {
	agent := &appsv1.Deployment{ObjectMeta: t.Meta(tenant.Agent)}
	if err := t.Set.Host.Get(ctx, client.ObjectKeyFromObject(agent), agent); client.IgnoreNotFound(err) != nil {
		return recheck, err
	}
	if err := workload.AwaitStopped(ctx, t.Set, tenant.Agent); err != nil {
		return recheck, err
	}
	if generation, _ := s.stopped.Get(agent.UID); agent.UID != "" && generation == agent.Generation {
		return recheck, nil
	}
	running, err := namespacesWithPods(ctx, t)
	for namespace := range running {
		err = errors.Join(err, teardown.StopPods(ctx, t.Set, namespace))
	}
	switch {
	case err != nil:
		return recheck, err
	case len(running) > 0:
		return t.After(time.Second), report.Waiting("Stopping", "waiting for the tenant's pods to stop")
	}
	s.stopped.Add(agent.UID, agent.Generation)
	return recheck, nil
}

func namespacesWithPods(ctx context.Context, t parts.Tenant) (sets.Set[string], error) {
	var pods metav1.PartialObjectMetadataList
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	namespaces, err := t.Namespaces(ctx, t.Set.Host)
	marked, live := client.MatchingLabels{tenant.Label: string(t.ID())}, client.MatchingFieldsSelector{Selector: teardown.LivePods}
	err = errors.Join(err, t.Set.Host.Live.List(ctx, &pods, marked, live))
	running := sets.New[string]()
	for _, pod := range pods.Items {
		if namespaces[pod.Namespace] != nil && !tenant.IsOperators(&pod) {
			running.Insert(pod.Namespace)
		}
	}
	return running, err
}
