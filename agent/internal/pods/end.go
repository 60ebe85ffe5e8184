package pods

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// endIfGone ends a pod whose host pod is gone, and lets it go if the tenant has deleted it.
func (p *Controller) endIfGone(ctx context.Context, source *corev1.Pod) error {
	if !translate.Ended(source) {
		// The cache may only be behind.
		if found, err := p.Pods.HasCopy(ctx, source); found || err != nil {
			return err
		}
	}
	return p.end(ctx, source)
}

// end does the same for a pod that is known not to be on the host.
func (p *Controller) end(ctx context.Context, source *corev1.Pod) error {
	if !translate.Ended(source) {
		if p.PredatesStop(source) {
			if err := p.ExemptFromWebhooks(ctx, source); err != nil && !apierrors.IsInvalid(err) {
				return err
			}
		}
		final := source.DeepCopy()
		if last := p.launches.of(source.UID).last; last != nil {
			final.Status = p.PodStatus(source, last)
		}
		if !translate.Ended(final) {
			final.Status = p.FinalStatus(source, final.Status, metav1.Now())
		}
		return p.setStatus(ctx, source, final.Status)
	}
	if mayRemove(source) {
		return objects.Remove(ctx, p.Pods.TenantAPI(source.Namespace), source, new(int64(0)))
	}
	return nil
}

// removeOrphan deletes a host pod whose source is gone. successor, if set, has that source's name and is waiting for it.
func (p *Controller) removeOrphan(ctx context.Context, hostNS *hostcache.Namespace, successor, orphan *corev1.Pod) (err error) {
	if !p.launches.of(tenant.SourceUID(orphan)).forced {
		err = p.Pods.RemoveOrphan(ctx, hostNS, orphan)
	} else if grace := hostGrace(0, orphan); grace != nil {
		err = objects.Remove(ctx, p.Pods.HostAPI(hostNS), orphan, grace)
	}
	if err != nil || successor == nil || translate.Started(successor) || p.launches.of(tenant.SourceUID(orphan)).forced {
		return err
	}
	return p.report(ctx, successor, syncerror.New("WaitingForPredecessor", "waiting for an earlier pod of this name to stop"))
}
