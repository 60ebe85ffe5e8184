package tenantnode

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"nestling.example/nestling/tenant"
)

// The agent records on each node what came from the host. Everything else on it is the tenant's own.
const (
	// fromHostAnnotation lists which of a node's taints, and whether its cordon, came from the host.
	fromHostAnnotation = tenant.Domain + "/from-host"
	cordon             = "cordon"
	// hostLabelsAnnotation lists the host's labels that a node shows for a DaemonSet.
	hostLabelsAnnotation = tenant.Domain + "/host-labels"
	// hostResourcesAnnotation lists which of a node's extended resources came from the host.
	hostResourcesAnnotation = tenant.Domain + "/host-resources"
)

func isFromHost(node *corev1.Node, record, name string) bool {
	return isOfFormatV1(node, record) || slices.Contains(strings.Fields(node.Annotations[record]), name)
}

// IsCustomised reports whether the tenant has given one of its nodes a label, a taint, a resource or a cordon.
func IsCustomised(node *corev1.Node) bool {
	for key := range node.Labels {
		if hasOwnLabel(node, key) {
			return true
		}
	}
	return hasOwnCordon(node) || len(ownTaints(node)) > 0 || len(OwnResources(node)) > 0
}

// IsMirroredLabel reports whether every node shows this label as the host or the agent has set it.
func IsMirroredLabel(key string) bool { return key == tenant.Label || slices.Contains(nodeLabels, key) }

func hasOwnLabel(node *corev1.Node, key string) bool {
	value, set := node.Labels[key]
	return set && !IsMirroredLabel(key) && !slices.Contains(strings.Fields(node.Annotations[hostLabelsAnnotation]), key+"="+value)
}

// IsOwnLabel reports whether the tenant has given this label to any of the nodes.
func IsOwnLabel(key string, nodes []*corev1.Node) bool {
	return slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return hasOwnLabel(node, key) })
}

func taintName(taint corev1.Taint) string { return taint.Key + ":" + string(taint.Effect) }

func hasOwnCordon(node *corev1.Node) bool {
	return node.Spec.Unschedulable && !isFromHost(node, fromHostAnnotation, cordon)
}

// ownTaints leaves out those of Kubernetes itself. The API server gives one to each new node, and nothing here would lift it.
func ownTaints(node *corev1.Node) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
		return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || isFromHost(node, fromHostAnnotation, taintName(taint))
	})
}

// OwnTaintsAndCordon returns the taints that the tenant has given a node, with one for its cordon.
func OwnTaintsAndCordon(node *corev1.Node) []corev1.Taint {
	taints := ownTaints(node)
	if hasOwnCordon(node) {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	return taints
}

// IsExtended reports whether a resource is not one of Kubernetes' own.
func IsExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// OwnResources returns the extended resources that the tenant has given a node.
func OwnResources(node *corev1.Node) corev1.ResourceList {
	own := maps.Clone(node.Status.Capacity)
	maps.DeleteFunc(own, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return !IsExtended(name) || isFromHost(node, hostResourcesAnnotation, string(name))
	})
	return own
}

// OwnResourceNames names those of all the nodes.
func OwnResourceNames(nodes []*corev1.Node) (names []corev1.ResourceName) {
	for _, node := range nodes {
		names = slices.AppendSeq(names, maps.Keys(OwnResources(node)))
	}
	return names
}
