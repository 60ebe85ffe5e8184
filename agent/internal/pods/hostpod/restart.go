package hostpod

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/tenant"
)

// After a sleep a pod gets a new host pod. In the tenant it is to look like a pod whose node has rebooted.

// Run says whether a host pod is a pod's first.
type Run int

// After a sleep, a pod needs its old node or only prefers it.
const (
	FirstRun Run = iota
	RestartInPlace
	RestartAnywhere
)

// runsAnnotation is on such a host pod. It has, as JSON, how often each container has run before.
const runsAnnotation = tenant.Domain + "/earlier-runs"

func recordRuns(pod, source *corev1.Pod) {
	runs, status := map[string]int32{}, source.Status
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses) {
		if container.State.Running != nil || container.State.Terminated != nil || container.LastTerminationState.Terminated != nil {
			runs[container.Name] = container.RestartCount + 1
		}
	}
	content, _ := json.Marshal(runs) // It has only text and numbers.
	pod.Annotations[runsAnnotation] = string(content)
}

// earlierRuns returns nil for a pod's first host pod.
func earlierRuns(host *corev1.Pod) (runs map[string]int32) {
	if recorded, found := host.Annotations[runsAnnotation]; found {
		_ = json.Unmarshal([]byte(recorded), &runs) // Only recordRuns writes it.
	}
	return runs
}

// preferNode lets a bound pod go to another node if its own has no room. It returns the nodes without the tenant's taints on that
// one, since a taint does not keep a pod from starting again.
func preferNode(spec *corev1.PodSpec, nodes []*corev1.Node) []*corev1.Node {
	own := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{spec.NodeName}}
	preferred := &nodeAffinity(spec).PreferredDuringSchedulingIgnoredDuringExecution
	*preferred = append(*preferred, corev1.PreferredSchedulingTerm{
		Weight: 100, Preference: corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{own}},
	})
	nodes = slices.Clone(nodes)
	for i, node := range nodes {
		if node.Name == spec.NodeName {
			nodes[i] = &corev1.Node{ObjectMeta: node.ObjectMeta, Status: node.Status}
		}
	}
	spec.NodeName = ""
	return nodes
}

// withEarlierRuns adds to the status from a host pod what the tenant's pod has been through before.
func withEarlierRuns(status corev1.PodStatus, source, host *corev1.Pod) corev1.PodStatus {
	runs := earlierRuns(host)
	if runs == nil {
		return status
	}
	before := podstatus.Stopped(source.Status, host.CreationTimestamp)
	status.StartTime = source.Status.StartTime
	if status.Phase == corev1.PodPending && source.Status.Phase == corev1.PodRunning {
		status.Phase = corev1.PodRunning
	}
	for _, debugger := range before.EphemeralContainerStatuses {
		if runs[debugger.Name] > 0 {
			status.EphemeralContainerStatuses = append(status.EphemeralContainerStatuses, debugger)
		}
	}
	if len(status.ContainerStatuses) == 0 {
		status.InitContainerStatuses, status.ContainerStatuses = before.InitContainerStatuses, before.ContainerStatuses
		return status
	}
	exits := map[string]corev1.ContainerState{}
	earlier := before
	if hasSeen(source, runs) {
		earlier = source.Status
	}
	for _, container := range slices.Concat(earlier.InitContainerStatuses, earlier.ContainerStatuses) {
		exits[container.Name] = container.LastTerminationState
	}
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i, container := range statuses {
			statuses[i].RestartCount += runs[container.Name]
			if container.LastTerminationState.Terminated == nil && runs[container.Name] > 0 {
				statuses[i].LastTerminationState = exits[container.Name]
			}
		}
	}
	return status
}

// hasSeen reports whether a pod's status comes already from the host pod with these earlier runs.
func hasSeen(source *corev1.Pod, runs map[string]int32) bool {
	return slices.ContainsFunc(slices.Concat(source.Status.InitContainerStatuses, source.Status.ContainerStatuses),
		func(container corev1.ContainerStatus) bool {
			return runs[container.Name] > 0 && container.RestartCount >= runs[container.Name]
		})
}
