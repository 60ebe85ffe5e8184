package pods

import (
	"context"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fit"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

const extendedIndex, noRoomReason = "extended", "InsufficientResources"

func indexExtended(source *corev1.Pod) []string {
	return []string{strconv.FormatBool(len(fit.ExtendedRequests(source)) > 0)}
}

// fitToNodes keeps a host pod to the nodes that have enough left of the resources that the tenant has given them.
// If none has, it preempts others. The caller holds a lock until the pod is on the host.
func (r *room) fitToNodes(ctx context.Context, hostNS *hostcache.Namespace, source, pod *corev1.Pod, nodes []*corev1.Node) error {
	var rivals fit.Rivals
	for _, other := range r.tenant.pods.By(extendedIndex, "true") {
		switch {
		case other.UID == source.UID || translate.Ended(other):
		case r.launches.of(other.UID).stage == arrived || r.host.pods.CopyOf(other) != nil:
			rivals.Sent = append(rivals.Sent, other)
		case podstatus.IsLaunching(other) || podstatus.HasReason(other, noRoomReason):
			rivals.Waiting = append(rivals.Waiting, other)
		}
	}
	withRoom, victims := fit.Place(source, nodes, rivals)
	if len(withRoom) > 0 {
		hostpod.KeepToNodes(&pod.Spec, withRoom)
		return nil
	}
	// The victims' replacements must find this pod waiting, so it says so first.
	if podstatus.HasReason(source, noRoomReason) {
		if err := r.preemptAll(ctx, hostNS, source, pod, victims); err != nil {
			return err
		}
	}
	names := slices.Sorted(maps.Keys(fit.OwnRequests(source, nodes)))
	return syncerror.New(noRoomReason, "no node that the pod can run on has enough left of %v", names)
}
