package hostpod

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An ephemeral container cannot be taken out of a pod again. So each is translated and sent on its own, and one that is
// refused holds up neither its pod nor the next.

// WithoutDebuggers returns a tenant's pod as it is first sent. It shares the rest with the original.
func WithoutDebuggers(source *corev1.Pod) *corev1.Pod {
	pod := *source
	pod.Spec.EphemeralContainers = nil
	return &pod
}

// NewDebuggers returns a pod for each ephemeral container that the other pod lacks, with that container and no other.
// One that has run before a sleep is not new.
func NewDebuggers(source, other *corev1.Pod) (alone []*corev1.Pod) {
	for _, debugger := range source.Spec.EphemeralContainers {
		if containerNamed(&other.Spec, debugger.Name) == nil && earlierRuns(other)[debugger.Name] == 0 {
			alone = append(alone, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: source.Name},
				Spec: corev1.PodSpec{
					EphemeralContainers: []corev1.EphemeralContainer{debugger},
					EnableServiceLinks:  source.Spec.EnableServiceLinks, DNSPolicy: corev1.DNSNone,
				},
			})
		}
	}
	return alone
}

// DebuggerAsPod returns a tenant's pod that runs only the container of one from NewDebuggers. With it the host can judge
// a container whose own pod it does not have yet.
func DebuggerAsPod(source, alone *corev1.Pod) *corev1.Pod {
	debugger := alone.Spec.EphemeralContainers[0]
	return &corev1.Pod{ObjectMeta: alone.ObjectMeta, Spec: corev1.PodSpec{
		Containers:      []corev1.Container{{Name: debugger.Name, Image: debugger.Image, SecurityContext: debugger.SecurityContext}},
		SecurityContext: source.Spec.SecurityContext, HostUsers: source.Spec.HostUsers, DNSPolicy: corev1.DNSDefault,
	}}
}

// WithDebugger returns a host pod with the container of a translated pod from NewDebuggers.
func WithDebugger(host, alone *corev1.Pod) *corev1.Pod {
	changed := *host
	changed.Spec.EphemeralContainers = slices.Concat(host.Spec.EphemeralContainers, alone.Spec.EphemeralContainers)
	return &changed
}
