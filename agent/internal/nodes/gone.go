package nodes

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// A pod's node name cannot change, and the tenant deletes a pod whose node it lacks. So a node that the host has removed stays in
// the tenant while it has a pod that may have started elsewhere after a sleep.

func outlastsNode(config tenant.Config, pod *corev1.Pod) bool {
	return pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && translate.Started(pod) && !translate.Ended(pod) &&
		podstatus.PredatesWake(config, pod)
}

// keepGone shows such a node as one that does not answer. The taint keeps DaemonSets from making pods for it.
func (n *Controller) keepGone(ctx context.Context, current *corev1.Node) error {
	gone := corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule}
	if !slices.ContainsFunc(current.Spec.Taints, func(taint corev1.Taint) bool { return taint.MatchTaint(&gone) }) {
		tainted := current.DeepCopy()
		tainted.Spec.Taints = append(tainted.Spec.Taints, gone)
		_, err := n.tenant.Nodes().Update(ctx, tainted, metav1.UpdateOptions{})
		return err
	}
	_, err := objects.SetStatus(ctx, n.tenant.Nodes(), current, func(node *corev1.Node) {
		node.Status.Conditions = []corev1.NodeCondition{{
			Type: corev1.NodeReady, Status: corev1.ConditionUnknown, Reason: "RemovedFromHost",
			Message: "The host has removed this node. It stays for its pods, which run on other nodes after a sleep.",
		}}
	})
	return err
}
