package pods

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/quota"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

func (p *Controller) itemOf(source *corev1.Pod) quota.Item {
	return quota.Item{Kind: p.Pods.Name, HostNamespace: p.ID.HostNamespace(source.Namespace), Name: source.Name}
}

// awaitRoom returns nil if a pod's host pod fits the quota, beside those of a higher priority that wait for it.
// The quota is to a tenant what its nodes are to a plain cluster, so a pod that does not fit preempts others.
func (p *Controller) awaitRoom(ctx context.Context, hostNS *hostcache.Namespace, source, pod *corev1.Pod) error {
	entry, waits := p.waiters.get(source)
	entry.item, entry.usage = p.itemOf(source), translate.PodUsage(pod)
	refusal := p.Meter.Check(ctx, entry.item, entry.usage)
	isFull := syncerror.Is(refusal, quota.ExceededReason)
	if refusal == nil {
		refusal = p.yieldToWaiters(ctx, source, entry)
	}
	// One that fits now keeps its place until it is on the host, whose own count of the quota lags.
	if refusal != nil || waits {
		p.waiters.put(source, entry)
	}
	if isFull {
		if err := p.makeRoom(ctx, hostNS, source, pod, entry); err != nil {
			return err
		}
	}
	return refusal
}

// yieldToWaiters leaves the room to pods of a higher priority, unless they would not fit anyway.
func (p *Controller) yieldToWaiters(ctx context.Context, source *corev1.Pod, entry waiter) error {
	together := entry.usage
	for _, other := range p.waiters.from(priorityOf(source) + 1) {
		wanted := map[quota.Item]corev1.ResourceList{other.item: other.usage}
		if _, willFit := p.Meter.Victims(wanted, slices.Collect(maps.Keys(other.leaving()))); willFit {
			together = quotav1.Add(together, other.usage)
			if p.Meter.Check(ctx, entry.item, together) != nil {
				return syncerror.New(quota.ExceededReason, "what is left of the cluster's quota is kept for a pod of a higher priority")
			}
		}
	}
	return nil
}
