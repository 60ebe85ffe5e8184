package pods

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// endIfGone ends a pod whose host pod is gone, and lets it go if the tenant has deleted it.
func (p *Controller) endIfGone(ctx context.Context, settings translate.Tenant, source *corev1.Pod) error {
	if !translate.Ended(source) {
		// The cache may only be behind.
		if found, err := p.host.pods.HasCopy(ctx, source); found || err != nil {
			return err
		}
	}
	return p.end(ctx, settings, source)
}

// end does the same for a pod that is known not to be on the host.
func (p *Controller) end(ctx context.Context, settings translate.Tenant, source *corev1.Pod) error {
	if translate.Ended(source) {
		if !mayRemove(source) {
			return nil
		}
		return p.tenant.remove(ctx, source, new(int64(0)))
	}
	if podstatus.IsLostToRestore(settings.Config, source) {
		if err := p.exemptFromWebhooks(ctx, source); err != nil && !apierrors.IsInvalid(err) {
			return err
		}
	}
	final := *source
	if last := p.launches.of(source.UID).last; last != nil {
		final.Status = hostpod.Status(settings, source, last)
	}
	if !translate.Ended(&final) {
		final.Status = podstatus.Final(settings.Config, source, final.Status, metav1.NewTime(p.clock.Now()))
	}
	return p.tenant.setStatus(ctx, source, final.Status)
}

// removeOrphan deletes a host pod whose source is gone. successor, if set, has that source's name and is waiting for it.
func (p *Controller) removeOrphan(ctx context.Context, hostNS *hostcache.Namespace, successor, orphan *corev1.Pod) error {
	if p.launches.of(tenant.SourceUID(orphan)).forced {
		if grace := hostGrace(0, orphan); grace != nil {
			return objects.Remove(ctx, p.host.api(hostNS), orphan, grace)
		}
		return nil
	}
	if err := p.host.pods.RemoveOrphan(ctx, hostNS, orphan); err != nil || successor == nil || translate.Started(successor) {
		return err
	}
	return p.report(ctx, successor, syncerror.New("WaitingForPredecessor", "waiting for an earlier pod of this name to stop"))
}
