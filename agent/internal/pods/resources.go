package pods

import (
	"context"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fit"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

const extendedIndex, noRoomReason = "extended", "InsufficientResources"

// watchOwnResources wakes the pods that wait for one of the resources that the tenant has given its nodes.
func (p *Controller) watchOwnResources() {
	p.Pods.InTenant.Index(extendedIndex, func(source *corev1.Pod) []string {
		return []string{strconv.FormatBool(len(translate.ExtendedRequests(source)) > 0)}
	})
	p.Pods.InTenant.OnChange(func(source *corev1.Pod) {
		if len(translate.ExtendedRequests(source)) > 0 && len(translate.OwnRequests(source, p.Nodes.Customised())) > 0 {
			wake(p.queue, p.Pods.InTenant.By(extendedIndex, "true"))
		}
	})
}

// fitToNodes keeps a host pod to the nodes that have enough of those resources left. If none has, it preempts others.
// The caller holds p.fitting until the pod is on the host.
func (p *Controller) fitToNodes(ctx context.Context, hostNS *hostcache.Namespace, source, pod *corev1.Pod, nodes []*corev1.Node) error {
	var rivals fit.Rivals
	for _, other := range p.Pods.InTenant.By(extendedIndex, "true") {
		switch {
		case other.UID == source.UID || translate.Ended(other):
		case p.launches.of(other.UID).arrived || p.Pods.CopyOf(other) != nil:
			rivals.Sent = append(rivals.Sent, other)
		case translate.IsLaunching(other) || translate.IsHinderedBy(other, noRoomReason):
			rivals.Waiting = append(rivals.Waiting, other)
		}
	}
	withRoom, victims := fit.Place(source, nodes, rivals)
	if len(withRoom) > 0 {
		translate.KeepToNodes(&pod.Spec, withRoom)
		return nil
	}
	// The victims' replacements must find this pod waiting, so it says so first.
	if translate.IsHinderedBy(source, noRoomReason) {
		if err := p.preemptAll(ctx, hostNS, source, pod, victims); err != nil {
			return err
		}
	}
	names := slices.Sorted(maps.Keys(translate.OwnRequests(source, nodes)))
	return syncerror.New(noRoomReason, "no node that the pod can run on has enough left of %v", names)
}
