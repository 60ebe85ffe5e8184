package nodes

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"nestling.example/nestling/agent/internal/nodes/tenantnode"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// hiddenValue is shown for a host label of which a DaemonSet asks only whether it exists.
const hiddenValue = "hidden"

// mayRunOn reports whether the host's scheduler could put a pod on a host node, given room.
func mayRunOn(settings translate.Tenant, own *corev1.PodSpec, host *corev1.Node, customised []*corev1.Node) bool {
	selects, tolerations := hostpod.NodeSelection(settings, own, customised)
	return selects(host) && !slices.ContainsFunc(host.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !tolerates(tolerations, taint)
	})
}

// isOutsideSelection reports whether a DaemonSet's pod selects a host node that the DaemonSet's template does not.
func isOutsideSelection(settings translate.Tenant, pod, template *corev1.PodSpec, onHost, customised []*corev1.Node) bool {
	byPod, _ := hostpod.NodeSelection(settings, pod, customised)
	// The pod has the tolerations that the controller adds, as for a cordon.
	byTemplate, _ := hostpod.NodeSelection(settings, &corev1.PodSpec{Affinity: template.Affinity, Tolerations: pod.Tolerations}, customised)
	return slices.ContainsFunc(onHost, func(host *corev1.Node) bool { return byPod(host) && !byTemplate(host) })
}

func tolerates(tolerations []corev1.Toleration, taint corev1.Taint) bool {
	return schedulinghelpers.TolerationsTolerateTaint(klog.Background(), tolerations, &taint, true)
}

// shownNode is tenantnode.Visible with what the tenant's DaemonSet controller needs to agree with the host's scheduler.
// It has the labels that the DaemonSets' pods select on, and none of the taints that all of the tenant's pods tolerate.
func shownNode(limits tenant.Limits, host *corev1.Node, daemons []*corev1.PodSpec, customised []*corev1.Node) *corev1.Node {
	node := tenantnode.Visible(host)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return tolerates(limits.Tolerations, taint) })
	for _, spec := range daemons {
		for _, wanted := range hostpod.NodeRequirements(spec) {
			value, set := host.Labels[wanted.Key]
			if !set || tenantnode.IsMirroredLabel(wanted.Key) || tenantnode.IsOwnLabel(wanted.Key, customised) {
				continue
			}
			// A tenant learns no more of a value than it could by placing a pod.
			_, isShown := node.Labels[wanted.Key]
			if isCompared(wanted.Operator, value) || slices.Contains(wanted.Values, value) {
				node.Labels[wanted.Key] = value
			} else if len(wanted.Values) == 0 && !isShown {
				node.Labels[wanted.Key] = hiddenValue
			}
		}
	}
	return node
}

// isCompared reports whether a label is a number that an operator compares. Any other value fails such a requirement.
func isCompared(operator corev1.NodeSelectorOperator, value string) bool {
	_, err := strconv.ParseInt(value, 10, 64)
	return err == nil && (operator == corev1.NodeSelectorOpGt || operator == corev1.NodeSelectorOpLt)
}
