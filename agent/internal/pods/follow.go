package pods

import (
	"context"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/translate"
)

// follow keeps a pod and its host pod in step.
func (p *Controller) follow(ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, source, host *corev1.Pod) error {
	p.launches.arrive(source.UID)
	p.room.waiters.remove(source)
	// A refused label must not hold up a deletion.
	if err := errors.Join(p.passOnControlLabels(ctx, settings, hostNS, source, host), p.passOnEnd(ctx, hostNS, source, host)); err != nil {
		return err
	}
	switch {
	case p.needsNewPlacement(source, host):
		return p.withdraw(ctx, hostNS, source, host)
	case source.Spec.NodeName == "" && host.Spec.NodeName != "" && !translate.Ended(source):
		return p.start(ctx, settings, hostNS, source, host.Spec.NodeName)
	case translate.Ended(host) || translate.Ended(source) || host.DeletionTimestamp != nil:
		return p.tenant.setStatus(ctx, source, hostpod.Status(settings, source, host))
	}
	tokenErr := p.tokens.renew(ctx, settings, hostNS, source, host)
	failed := p.passOnChanges(ctx, settings, hostNS, source, host)
	status := withSyncErrors(hostpod.Status(settings, source, host), source, tokenErr, failed, metav1.NewTime(p.clock.Now()))
	if err := p.tenant.setStatus(ctx, source, status); err != nil {
		return err
	}
	var nodeErr error
	// After a sleep it may be on another node, which the downward API names.
	if node := host.Spec.NodeName; node != "" && node != source.Spec.NodeName {
		nodeErr = p.nodes.Mirror(ctx, settings, node)
	}
	return p.tenant.warn(source, errors.Join(tokenErr, failed.all(), nodeErr))
}

// passOnControlLabels is a write of its own, so that nothing the tenant puts into a pod can make the host refuse it.
func (p *Controller) passOnControlLabels(
	ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, source, host *corev1.Pod,
) error {
	around := hostpod.Surroundings{Policies: p.policies.In(hostNS.Name)}
	if deadline := p.nodes.DrainDeadline(settings, host.Spec.NodeName); !deadline.IsZero() {
		left := deadline.Sub(p.clock.Now())
		around.DrainOverdue = left <= 0
		if left > 0 {
			p.queue.AddAfter(hostNS.Key(host.Name), left)
		}
	}
	changed := hostpod.WithControlLabels(settings.Limits, host, source, around)
	if maps.Equal(changed.Labels, host.Labels) && maps.Equal(changed.Annotations, host.Annotations) {
		return nil
	}
	return objects.Patch(ctx, p.host.api(hostNS), host, changed)
}

func (p *Controller) passOnEnd(ctx context.Context, hostNS *hostcache.Namespace, source, host *corev1.Pod) error {
	switch how, grace := endingOf(source, host); how {
	case deleteOnHost:
		return objects.Remove(ctx, p.host.api(hostNS), host, grace)
	case stopOnHost:
		// The version makes sure that the host pod has not just ended too, and would only lose its log.
		return p.host.api(hostNS).Delete(ctx, host.Name, *metav1.NewRVDeletionPrecondition(host.ResourceVersion))
	case evictInTenant:
		if err := p.tenant.setStatus(ctx, source, podstatus.Evicted(source.Status, metav1.NewTime(p.clock.Now()))); err != nil {
			return err
		}
		return p.tenant.remove(ctx, source, grace)
	}
	return nil
}

func (p *Controller) needsNewPlacement(source, host *corev1.Pod) bool {
	return mayWithdraw(source, host, p.launcher.predatesRestore(source)) &&
		(hostpod.IsPlacementOutdated(source, host, p.nodes.Customised()) ||
			!translate.Started(source) && p.references.claims.anyDeleted(source))
}

// withdraw deletes a host pod so that it is sent again: after a sleep, or because a pod's affinity cannot change in place.
func (p *Controller) withdraw(ctx context.Context, hostNS *hostcache.Namespace, source, host *corev1.Pod) error {
	p.launches.withdrawing(source.UID, host.UID)
	// The version makes sure that the scheduler has not bound it meanwhile.
	unchanged := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &host.UID, ResourceVersion: &host.ResourceVersion}}
	if err := p.host.api(hostNS).Delete(ctx, host.Name, unchanged); err != nil {
		p.launches.notWithdrawn(source.UID)
		return err
	}
	p.launches.withdrew(source.UID)
	return nil
}

// start binds a pod and issues its tokens, for which the kubelet is waiting. The binding's event brings the next sync, which
// does the rest and reports any SyncError.
func (p *Controller) start(
	ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, source *corev1.Pod, node string,
) error {
	// A SyncError has replaced the mark if the host took the pod and its answer was lost. The new mark's event brings the next sync.
	if needsMark(source) {
		return p.tenant.setStatus(ctx, source, podstatus.Launching(source.Status, metav1.NewTime(p.clock.Now())))
	}
	if err := p.nodes.Bind(ctx, settings, source, node); err != nil {
		return p.tenant.warn(source, err)
	}
	bound := *source
	bound.Spec.NodeName = node
	_, err := p.tokens.ensure(ctx, settings, hostNS, &bound)
	return err
}
