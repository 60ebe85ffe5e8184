package syncer

import (
	"context"
	"errors"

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
	err := errors.Join(
		send(p.UpdatedPod(source, host)),
		send(translate.Resized(source, host), "resize"),
		send(translate.WithGates(source, host), "status"),
	)
	if len(source.Spec.EphemeralContainers) <= len(host.Spec.EphemeralContainers) {
		return err
	}
	wanted, debugErr := p.prepare(ctx, space, source)
	if debugErr == nil {
		debugErr = send(translate.WithDebuggers(wanted, host), "ephemeralcontainers")
	}
	return errors.Join(err, debugErr)
}
