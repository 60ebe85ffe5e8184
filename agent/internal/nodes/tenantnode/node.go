// Package tenantnode makes the node that a tenant sees of a host node, and tells what the tenant has added to it. It is pure.
package tenantnode

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	"nestling.example/nestling/tenant"
)

// metricsPathAnnotation has metrics-server say which node it means, since all have the same kubelet.
const metricsPathAnnotation = "metrics.k8s.io/resource-metrics-path"

var (
	nodeLabels = []string{
		corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable,
		corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelInstanceTypeStable,
	}
	nodeConditions = []corev1.NodeConditionType{
		corev1.NodeReady, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure,
	}
	// The tenant's API server refuses these resizes unless the node declares them. Other features would be
	// taken for the agent's, such as how it serves exec.
	nodeFeatures = []string{"InPlacePodLevelResourcesVerticalScaling", "InPlacePodVerticalScalingInitContainers"}
)

// Visible returns what any tenant may know of a host node. It says nothing of what runs there.
func Visible(host *corev1.Node) *corev1.Node {
	info := host.Status.NodeInfo
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: host.Name, Labels: map[string]string{}},
		Spec:       corev1.NodeSpec{Unschedulable: host.Spec.Unschedulable},
		Status: corev1.NodeStatus{
			Capacity: host.Status.Capacity, Allocatable: host.Status.Allocatable,
			NodeInfo: corev1.NodeSystemInfo{
				KernelVersion: info.KernelVersion, OSImage: info.OSImage, ContainerRuntimeVersion: info.ContainerRuntimeVersion,
				KubeletVersion: info.KubeletVersion, OperatingSystem: info.OperatingSystem, Architecture: info.Architecture,
			},
		},
	}
	for _, feature := range host.Status.DeclaredFeatures {
		if slices.Contains(nodeFeatures, feature) {
			node.Status.DeclaredFeatures = append(node.Status.DeclaredFeatures, feature)
		}
	}
	for _, key := range nodeLabels {
		if value, set := host.Labels[key]; set {
			node.Labels[key] = value
		}
	}
	for _, taint := range host.Spec.Taints {
		// The host evicts by itself. A NoExecute taint here would make the tenant do it a second time.
		if taint.Effect != corev1.TaintEffectNoExecute {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
	for _, condition := range host.Status.Conditions {
		if slices.Contains(nodeConditions, condition.Type) {
			condition.LastHeartbeatTime = condition.LastTransitionTime // A heartbeat would be a write in every tenant.
			node.Status.Conditions = append(node.Status.Conditions, condition)
		}
	}
	for _, address := range host.Status.Addresses {
		if address.Type == corev1.NodeInternalIP || address.Type == corev1.NodeHostName {
			node.Status.Addresses = append(node.Status.Addresses, address)
		}
	}
	return node
}

// WithSpec returns the tenant's node with the labels and the spec of a Visible one. It keeps the labels, the taints and
// the cordon that the tenant has given it.
func WithSpec(id tenant.ID, visible, current *corev1.Node) *corev1.Node {
	node := current.DeepCopy()
	node.Name = visible.Name
	metav1.SetMetaDataLabel(&node.ObjectMeta, tenant.Label, string(id))
	withHostLabels(node, visible)
	node.Spec.Taints = slices.Clone(visible.Spec.Taints)
	for _, own := range ownTaints(current) {
		if !slices.ContainsFunc(visible.Spec.Taints, func(taint corev1.Taint) bool { return taint.MatchTaint(&own) }) {
			node.Spec.Taints = append(node.Spec.Taints, own)
		}
	}
	node.Spec.Unschedulable = visible.Spec.Unschedulable || hasOwnCordon(current)
	var fromHost []string
	for _, taint := range visible.Spec.Taints {
		fromHost = append(fromHost, taintName(taint))
	}
	if visible.Spec.Unschedulable && !hasOwnCordon(current) {
		fromHost = append(fromHost, cordon)
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, fromHostAnnotation, strings.Join(fromHost, " "))
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, metricsPathAnnotation, "/nodes/"+node.Name+tenant.ResourceMetricsPath)
	return node
}

// withHostLabels replaces the labels that came from the host, and records those that not every node has.
func withHostLabels(node, visible *corev1.Node) {
	maps.DeleteFunc(node.Labels, func(key, _ string) bool { return key != tenant.Label && !hasOwnLabel(node, key) })
	var selected []string
	for _, key := range slices.Sorted(maps.Keys(visible.Labels)) {
		if _, isOwn := node.Labels[key]; isOwn {
			continue
		}
		node.Labels[key] = visible.Labels[key]
		if !IsMirroredLabel(key) {
			selected = append(selected, key+"="+visible.Labels[key])
		}
	}
	delete(node.Annotations, hostLabelsAnnotation)
	if len(selected) > 0 {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, hostLabelsAnnotation, strings.Join(selected, " "))
	}
}

// WithStatus returns the tenant's node with the status of a Visible one. Its kubelet is the agent. It keeps the extended
// resources and the conditions that the tenant has given it.
func WithStatus(config tenant.Config, visible, current *corev1.Node) *corev1.Node {
	node := current.DeepCopy()
	node.Status = *visible.Status.DeepCopy()
	withResources(node, visible, OwnResources(current))
	for _, condition := range current.Status.Conditions {
		if !slices.Contains(nodeConditions, condition.Type) {
			node.Status.Conditions = append(node.Status.Conditions, condition)
		}
	}
	forPods := tenant.AddressName(config.AgentIP)
	node.Status.Addresses = append(node.Status.Addresses,
		corev1.NodeAddress{Type: corev1.NodeInternalDNS, Address: config.AgentHost},
		corev1.NodeAddress{Type: corev1.NodeExternalDNS, Address: forPods})
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = tenant.AgentPort
	return node
}

// withResources gives a node the host's resources beside the tenant's own. The record of which are the host's
// must be written together with them.
func withResources(node, visible *corev1.Node, own corev1.ResourceList) {
	var fromHost []string
	for _, name := range slices.Sorted(maps.Keys(visible.Status.Capacity)) {
		delete(own, name)
		if IsExtended(name) {
			fromHost = append(fromHost, string(name))
		}
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, hostResourcesAnnotation, strings.Join(fromHost, " "))
	node.Status.Capacity, node.Status.Allocatable = quotav1.Add(visible.Status.Capacity, own), quotav1.Add(visible.Status.Allocatable, own)
}
