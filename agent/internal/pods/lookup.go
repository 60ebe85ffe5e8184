package pods

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/pods/podstatus"
)

// Locate returns the host namespace in which one of the tenant's pods runs under its own name.
func (p *Controller) Locate(ctx context.Context, namespace, name string) (hostNamespace string, found bool, err error) {
	source := p.tenant.pods.Get(namespace, name)
	switch {
	case source == nil:
		return "", false, nil
	case p.host.namespaces.Get(namespace) != nil:
		found = p.host.pods.CopyOf(source) != nil
	default:
		found, err = p.host.pods.HasCopy(ctx, source)
	}
	return p.host.id.HostNamespace(namespace), found, err
}

// BoundPods returns the tenant's pods that have a node. One that has moved in a sleep names the node on which it runs now.
func (p *Controller) BoundPods() []corev1.Pod {
	bound, config := []corev1.Pod{}, p.settings().Config
	for _, source := range p.tenant.pods.All() {
		if source.Spec.NodeName == "" {
			continue
		}
		pod := *source
		if podstatus.PredatesWake(config, source) {
			if host := p.host.pods.CopyOf(source); host != nil {
				pod.Spec.NodeName = cmp.Or(host.Spec.NodeName, pod.Spec.NodeName)
			}
		}
		bound = append(bound, pod)
	}
	return bound
}

// PodsIn returns the tenant's pods in a namespace, or in all for "". They must not be changed.
func (p *Controller) PodsIn(namespace string) []*corev1.Pod {
	if namespace == "" {
		return p.tenant.pods.All()
	}
	return p.tenant.pods.In(namespace)
}

// LongestOverdue returns for how long the most overdue of the running pods' tokens has been due for renewal.
func (p *Controller) LongestOverdue() (longest time.Duration) {
	for _, source := range p.tenant.pods.All() {
		hostNS := p.host.namespaces.Get(source.Namespace)
		if hostNS == nil || source.Status.Phase != corev1.PodRunning || source.DeletionTimestamp != nil {
			continue
		}
		if secret := p.tokens.onHost(hostNS, source.Name); secret != nil {
			longest = max(longest, p.clock.Since(hostpod.RenewalTime(secret)))
		}
	}
	return longest
}
