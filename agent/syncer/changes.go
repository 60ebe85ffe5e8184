package syncer

import (
	"context"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"nestling.example/nestling/agent/translate"
)

// passOnChanges gives a running host pod what the tenant has changed. One refused change holds up no other.
func (p *pods) passOnChanges(ctx context.Context, space *space, source, host *corev1.Pod) error {
	send := func(changed *corev1.Pod, subresource ...string) error {
		if equality.Semantic.DeepEqual(changed, host) {
			return nil
		}
		return p.hostRefusal(patch(ctx, p.hostAPI(host.Namespace), host, changed, subresource...))
	}
	err := errors.Join(send(p.UpdatedPod(source, host)), send(translate.WithGates(source, host), "status"))
	if resized := translate.Resized(source, host); !equality.Semantic.DeepEqual(resized.Spec, host.Spec) {
		err = errors.Join(err, p.meters.spend(ctx, chargeFor(host), translate.PodUsage(resized), func() error { return send(resized, "resize") }))
	}
	if len(source.Spec.EphemeralContainers) <= len(host.Spec.EphemeralContainers) {
		return err
	}
	wanted, debugErr := p.prepare(ctx, space, source)
	if debugErr == nil {
		debugErr = send(translate.WithDebuggers(wanted, host), "ephemeralcontainers")
	}
	return errors.Join(err, debugErr)
}

// passOnRoles is a write of its own, so that nothing the tenant puts into a pod can make the host refuse it.
func (p *pods) passOnRoles(ctx context.Context, space *space, source, host *corev1.Pod) error {
	around := p.neighbours(space)
	if node := p.nodes.visible.get("", host.Spec.NodeName); node != nil {
		deadline := p.DrainDeadline(node)
		around.DrainOverdue = !deadline.IsZero() && !time.Now().Before(deadline)
		if left := time.Until(deadline); left > 0 {
			p.queue.AddAfter(space.key(host.Name), left)
		}
	}
	changed := translate.WithRoles(host, translate.Roles(source, around))
	if maps.Equal(changed.Labels, host.Labels) {
		return nil
	}
	return patch(ctx, p.hostAPI(host.Namespace), host, changed)
}
