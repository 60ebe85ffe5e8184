package pods

import (
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/utils/clock"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/quota"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// room finds a new pod room in the quota, and among the resources that the tenant has given its nodes. It orders the pods that
// wait by their priority, and preempts for them.
type room struct {
	clock    clock.PassiveClock
	tenant   tenantSide
	host     hostSide
	meter    *quota.Meter
	launches *launches
	waiters  *waiters
	// preempting is held from the choice of victims until they are deleted.
	preempting sync.Mutex
}

func (r *room) itemOf(source *corev1.Pod) quota.Item {
	return quota.Item{Kind: r.host.pods.Name, HostNamespace: r.host.id.HostNamespace(source.Namespace), Name: source.Name}
}

// fitToQuota returns nil if a pod's host pod fits the quota, beside those of a higher priority that wait for it.
// The quota is to a tenant what its nodes are to a plain cluster, so a pod that does not fit preempts others.
func (r *room) fitToQuota(ctx context.Context, hostNS *hostcache.Namespace, source, pod *corev1.Pod) error {
	entry, waits := r.waiters.get(source)
	entry.item, entry.usage = r.itemOf(source), translate.PodUsage(pod)
	refusal := r.meter.Check(ctx, entry.item, entry.usage)
	isFull := syncerror.Is(refusal, quota.ExceededReason)
	if refusal == nil {
		refusal = r.yieldToWaiters(ctx, source, entry)
	}
	// One that fits now keeps its place until it is on the host, whose own count of the quota lags.
	if refusal != nil || waits {
		r.waiters.put(source, entry)
	}
	if isFull {
		if err := r.makeRoom(ctx, hostNS, source, pod, entry); err != nil {
			return err
		}
	}
	return refusal
}

// yieldToWaiters leaves the room to pods of a higher priority, unless they would not fit anyway.
func (r *room) yieldToWaiters(ctx context.Context, source *corev1.Pod, entry waiter) error {
	together := entry.usage
	for _, other := range r.waiters.from(priorityOf(source) + 1) {
		wanted := map[quota.Item]corev1.ResourceList{other.item: other.usage}
		if _, willFit := r.meter.Victims(wanted, slices.Collect(maps.Keys(other.leaving(r.clock.Now())))); willFit {
			together = quotav1.Add(together, other.usage)
			if r.meter.Check(ctx, entry.item, together) != nil {
				return syncerror.New(quota.ExceededReason, "what is left of the cluster's quota is kept for a pod of a higher priority")
			}
		}
	}
	return nil
}
