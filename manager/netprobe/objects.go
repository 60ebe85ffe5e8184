package netprobe

import (
	"net"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	networkingapply "k8s.io/client-go/applyconfigurations/networking/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/workload"
)

const (
	// deadline leaves a pod as much time to start as to dial.
	deadline = 2 * Patience
	// The kubelet reports a pod's address only after its postStart hook. So a plugin that waits for the address is late by this much.
	addressDelaySeconds = 3
)

var podLabels = labels.Set{"app.kubernetes.io/name": Name}

func policy(namespace string) *networkingapply.NetworkPolicyApplyConfiguration {
	allowed := networkingapply.NetworkPolicyPort().WithProtocol(corev1.ProtocolTCP).WithPort(intstr.FromInt32(config.MetricsPort))
	return networkingapply.NetworkPolicy(Name, namespace).WithSpec(networkingapply.NetworkPolicySpec().
		WithPodSelector(metaapply.LabelSelector().WithMatchLabels(podLabels)).
		WithPolicyTypes(networkingv1.PolicyTypeEgress).
		WithEgress(networkingapply.NetworkPolicyEgressRule().WithPorts(allowed)))
}

// job runs where the manager may, and pulls the image as the manager does.
func job(manager *corev1.Pod, image string, hostAssignsUser bool) *batchv1.Job {
	address := func(port int) string { return net.JoinHostPort(manager.Status.PodIP, strconv.Itoa(port)) }
	pod := workload.RestrictedPod(workload.Restricted(corev1.Container{
		Name: "probe", Image: image, ImagePullPolicy: corev1.PullIfNotPresent,
		Args:      []string{"probe", Action, address(config.MetricsPort) + "," + address(config.ProbePort)},
		Resources: workload.Resources(corev1.ResourceRequirements{}, "10m", "32Mi"),
		Lifecycle: &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: addressDelaySeconds}}},
	}), hostAssignsUser)
	pod.NodeSelector = labels.Merge(pod.NodeSelector, manager.Spec.NodeSelector)
	pod.Tolerations, pod.ImagePullSecrets = manager.Spec.Tolerations, manager.Spec.ImagePullSecrets
	if manager.Spec.HostNetwork {
		pod.Affinity = awayFrom(manager.Spec.NodeName)
	}
	spec := workload.RunOnce(corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podLabels}, Spec: pod}, deadline)
	// This removes the Job of a manager that has stopped meanwhile.
	spec.TTLSecondsAfterFinished = new(int32(time.Minute.Seconds()))
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: manager.Namespace, GenerateName: Name + "-"}, Spec: spec}
}

// awayFrom prefers any other node, since a plugin may let a pod reach its own node whatever the policies say.
func awayFrom(node string) *corev1.Affinity {
	another := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{
			{Weight: 100, Preference: corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{another}}},
		},
	}}
}

// mayOpenForbiddenPort reports whether another policy could let the probe's pod through, since policies add up.
func mayOpenForbiddenPort(other networkingv1.NetworkPolicy) bool {
	selector, err := metav1.LabelSelectorAsSelector(&other.Spec.PodSelector)
	if err != nil || !selector.Matches(podLabels) || !slices.Contains(other.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
		return false
	}
	mayBeIt := func(open networkingv1.NetworkPolicyPort) bool {
		return open.Port == nil || open.Port.Type == intstr.String ||
			open.Port.IntVal <= config.ProbePort && config.ProbePort <= ptr.Deref(open.EndPort, open.Port.IntVal)
	}
	return slices.ContainsFunc(other.Spec.Egress, func(rule networkingv1.NetworkPolicyEgressRule) bool {
		return len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, mayBeIt)
	})
}
