// Package fit counts the extended resources that a tenant has given its own nodes, of which the host's scheduler
// knows nothing. It is pure.
package fit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/nodes/tenantnode"
)

// Rivals are the other pods that ask for extended resources.
type Rivals struct {
	// Sent are on the host. One without a node counts on every node that it could get.
	Sent []*corev1.Pod
	// Waiting have found no room so far.
	Waiting []*corev1.Pod
}

// Place returns the nodes with room for a pod. If there is none, it returns the pods that must go to make some.
func Place(pod *corev1.Pod, nodes []*corev1.Node, rivals Rivals) (withRoom []*corev1.Node, victims []*corev1.Pod) {
	wanted := OwnRequests(pod, nodes)
	for _, node := range nodes {
		if !mayGet(pod, node) {
			continue
		}
		sent := filter(rivals.Sent, func(other *corev1.Pod) bool { return mayGet(other, node) })
		// Room is kept for a waiting pod of a higher priority, unless it would be of no use to it.
		ahead := filter(rivals.Waiting, func(other *corev1.Pod) bool {
			staying := filter(sent, func(held *corev1.Pod) bool { return !outranks(other, held) })
			return outranks(other, pod) && mayGet(other, node) && fits(OwnRequests(other, nodes), node, staying)
		})
		if fits(wanted, node, slices.Concat(sent, ahead)) {
			withRoom = append(withRoom, node)
		} else if chosen := chooseVictims(pod, wanted, node, slices.Concat(sent, ahead)); isLessLoss(chosen, victims) {
			victims = chosen
		}
	}
	if len(withRoom) > 0 {
		return withRoom, nil
	}
	return nil, victims
}

// chooseVictims spares the most important pods first. It returns the rest with the least loss first.
func chooseVictims(pod *corev1.Pod, wanted corev1.ResourceList, node *corev1.Node, holders []*corev1.Pod) (victims []*corev1.Pod) {
	mayGo := func(held *corev1.Pod) bool { return outranks(pod, held) || held.DeletionTimestamp != nil }
	staying := filter(holders, func(held *corev1.Pod) bool { return !mayGo(held) })
	if ptr.Deref(pod.Spec.PreemptionPolicy, "") == corev1.PreemptNever || !fits(wanted, node, staying) {
		return nil
	}
	for _, held := range slices.Backward(slices.SortedFunc(slices.Values(filter(holders, mayGo)), ComparePreemption)) {
		if spared := append(slices.Clone(staying), held); fits(wanted, node, spared) {
			staying = spared
		} else {
			victims = slices.Insert(victims, 0, held)
		}
	}
	return victims
}

// isLessLoss goes by each list's most important pod. An empty list makes no room.
func isLessLoss(these, those []*corev1.Pod) bool {
	return len(these) > 0 && (len(those) == 0 || ComparePreemption(these[len(these)-1], those[len(those)-1]) < 0)
}

func fits(wanted corev1.ResourceList, node *corev1.Node, holders []*corev1.Pod) bool {
	left := tenantnode.OwnResources(node)
	for _, held := range holders {
		left = quota.Subtract(left, ExtendedRequests(held))
	}
	return len(quota.IsNegative(quota.Mask(quota.Subtract(left, wanted), quota.ResourceNames(wanted)))) == 0
}

func mayGet(pod *corev1.Pod, node *corev1.Node) bool {
	if pod.Spec.NodeName != "" {
		return pod.Spec.NodeName == node.Name
	}
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	taints := tenantnode.OwnTaintsAndCordon(node)
	if node.Spec.Unschedulable {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	return matches && !slices.ContainsFunc(taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			!scheduling.TolerationsTolerateTaint(klog.Background(), pod.Spec.Tolerations, &taint, true)
	})
}

func outranks(pod, other *corev1.Pod) bool {
	return scheduling.PodPriority(pod) > scheduling.PodPriority(other)
}

func filter(pods []*corev1.Pod, keep func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !keep(pod) })
}

// ComparePreemption orders pods as they are preempted: those that are being deleted anyway, then by priority,
// and then the youngest first.
func ComparePreemption(a, b *corev1.Pod) int {
	if leaves := a.DeletionTimestamp != nil; leaves != (b.DeletionTimestamp != nil) {
		if leaves {
			return -1
		}
		return 1
	}
	return cmp.Or(
		cmp.Compare(scheduling.PodPriority(a), scheduling.PodPriority(b)),
		b.CreationTimestamp.Compare(a.CreationTimestamp.Time),
		cmp.Compare(a.UID, b.UID),
	)
}
