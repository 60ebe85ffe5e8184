package hostpod

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"nestling.example/nestling/agent/internal/nodes/tenantnode"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// placementAnnotation has a hash of the node affinity into which the tenant's own labels and taints were turned.
const placementAnnotation = tenant.Domain + "/placement"

// IsPlacementOutdated reports whether the tenant's nodes have changed, since a host pod was made, in a way that concerns it.
func IsPlacementOutdated(source, host *corev1.Pod, nodes []*corev1.Node) bool {
	placement := host.Annotations[placementAnnotation]
	if earlierRuns(host) != nil {
		anywhere := source.Spec.DeepCopy()
		others := preferNode(anywhere, nodes)
		if applyOwnNodes(anywhere, others) == placement {
			return false
		}
	}
	return applyOwnNodes(source.Spec.DeepCopy(), nodes) != placement
}

// applyOwnNodes rewrites a pod so that the host's scheduler honours labels, taints and cordons that only the tenant's nodes
// have, and does not look for their resources. It names those nodes by their hostname label. It returns a hash of the
// result, or nothing if they do not matter.
func applyOwnNodes(spec *corev1.PodSpec, nodes []*corev1.Node) string {
	if len(nodes) == 0 {
		return ""
	}
	before := spec.Affinity.String()
	var required []corev1.NodeSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		if tenantnode.IsOwnLabel(key, nodes) {
			wanted := corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{spec.NodeSelector[key]}}
			required = append(required, byHostname(wanted, nodes))
			delete(spec.NodeSelector, key)
		}
	}
	for _, term := range nodeTerms(spec.Affinity) {
		for i, wanted := range term.MatchExpressions {
			if tenantnode.IsOwnLabel(wanted.Key, nodes) {
				term.MatchExpressions[i] = byHostname(wanted, nodes)
			}
		}
	}
	// No taint keeps a pod off the node that it names.
	if spec.NodeName == "" {
		required = append(required, avoidTaints(spec, nodes, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)...)
		if avoided := avoidTaints(spec, nodes, corev1.TaintEffectPreferNoSchedule); avoided != nil {
			preferred := &nodeAffinity(spec).PreferredDuringSchedulingIgnoredDuringExecution
			*preferred = append(*preferred, corev1.PreferredSchedulingTerm{
				Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: avoided},
			})
		}
	}
	if len(required) > 0 {
		terms := requiredNodeTerms(spec)
		for i := range terms {
			terms[i].MatchExpressions = append(terms[i].MatchExpressions, required...)
		}
	}
	after, dropped := spec.Affinity.String(), dropOwnResources(spec, nodes)
	if len(dropped) > 0 {
		after += fmt.Sprint(dropped)
	}
	if after != before {
		return tenant.Hash(after)
	}
	return ""
}

func nodeTerms(affinity *corev1.Affinity) (terms []corev1.NodeSelectorTerm) {
	if affinity == nil || affinity.NodeAffinity == nil {
		return nil
	}
	if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		terms = append(terms, required.NodeSelectorTerms...)
	}
	for _, preferred := range affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms = append(terms, preferred.Preference)
	}
	return terms
}

// byHostname returns a requirement that picks the same nodes. One that a node without labels meets lists those that fail it.
func byHostname(wanted corev1.NodeSelectorRequirement, nodes []*corev1.Node) corev1.NodeSelectorRequirement {
	selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{wanted}}},
	})
	meets := func(node *corev1.Node) bool {
		matches, _ := selector.Match(node)
		return matches
	}
	operator, byDefault := corev1.NodeSelectorOpIn, meets(&corev1.Node{})
	if byDefault {
		operator = corev1.NodeSelectorOpNotIn
	}
	names := hostnames(nodes, func(node *corev1.Node) bool { return meets(node) != byDefault })
	// The list may not be empty.
	return corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: operator, Values: append(names, translate.Nowhere)}
}

// avoidTaints returns a requirement, if one is needed, against the nodes whose own taints with these effects a pod does not tolerate.
func avoidTaints(spec *corev1.PodSpec, nodes []*corev1.Node, effects ...corev1.TaintEffect) []corev1.NodeSelectorRequirement {
	names := hostnames(nodes, func(node *corev1.Node) bool {
		return slices.ContainsFunc(tenantnode.OwnTaintsAndCordon(node), func(taint corev1.Taint) bool {
			return slices.Contains(effects, taint.Effect) &&
				!schedulinghelpers.TolerationsTolerateTaint(klog.Background(), spec.Tolerations, &taint, true)
		})
	})
	if len(names) == 0 {
		return nil
	}
	return []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpNotIn, Values: names}}
}

func hostnames(nodes []*corev1.Node, include func(*corev1.Node) bool) (names []string) {
	for _, node := range nodes {
		if name := node.Labels[corev1.LabelHostname]; name != "" && include(node) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// dropOwnResources takes them out of a pod, since the agent counts them and the host does not have them. It returns their names.
func dropOwnResources(spec *corev1.PodSpec, nodes []*corev1.Node) (dropped []corev1.ResourceName) {
	own := tenantnode.OwnResourceNames(nodes)
	for _, container := range containers(spec) {
		for _, name := range quotav1.Intersection(own, quotav1.ResourceNames(container.Resources.Requests)) {
			delete(container.Resources.Requests, name)
			delete(container.Resources.Limits, name)
			dropped = append(dropped, name)
		}
	}
	return dropped
}

// KeepToNodes narrows a host pod's affinity to these nodes.
func KeepToNodes(spec *corev1.PodSpec, nodes []*corev1.Node) {
	names, terms := append(hostnames(nodes, func(*corev1.Node) bool { return true }), translate.Nowhere), requiredNodeTerms(spec)
	for i := range terms {
		terms[i].MatchExpressions = append(terms[i].MatchExpressions, corev1.NodeSelectorRequirement{
			Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: names,
		})
	}
}
