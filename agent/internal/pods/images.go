package pods

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/images"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/syncerror"
)

// guardImages gives each of the tenant's images in a host pod the pull policy that it must have on these nodes.
func guardImages(nodes []*corev1.Node, pod, source *corev1.Pod, age time.Duration) error {
	for _, pull := range hostpod.Pulls(&pod.Spec, source) {
		policy, err := images.Policy(nodes, pull.Image, *pull.Policy, age)
		if err != nil {
			return err
		}
		*pull.Policy = policy
	}
	return nil
}

// checkNewImages refuses an image that needs another pull policy than its container has, since that cannot change.
func checkNewImages(nodes func() []*corev1.Node, host, updated *corev1.Pod) error {
	before := hostpod.Pulls(&host.Spec, host)
	for i, pull := range hostpod.Pulls(&updated.Spec, host) {
		if pull.Image == before[i].Image {
			continue
		}
		if policy, _ := images.Policy(nodes(), pull.Image, *pull.Policy, images.ListDelay); policy != *pull.Policy {
			return syncerror.Refused(fmt.Errorf("the image %q cannot replace %q in place, since no node lists it as preloaded and "+
				"the kubelet would not check the login for it; delete the pod and make it again", pull.Image, before[i].Image))
		}
	}
	return nil
}
