package pods

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/translate"
)

// follow keeps a pod and its host pod in step.
func (p *Controller) follow(ctx context.Context, hostNS *hostcache.Namespace, source, host *corev1.Pod) error {
	p.launches.arrive(source.UID)
	p.waiters.remove(source)
	// A refused label must not hold up a deletion.
	labelsErr, deletionErr := p.passOnControlLabels(ctx, hostNS, source, host), p.passOnEnd(ctx, hostNS, source, host)
	if err := cmp.Or(labelsErr, deletionErr); err != nil {
		return err
	}
	if p.needsNewPlacement(source, host) {
		return p.withdraw(ctx, hostNS, source, host)
	}
	if source.Spec.NodeName == "" && host.Spec.NodeName != "" && !translate.Ended(source) {
		return p.start(ctx, hostNS, source, host.Spec.NodeName)
	}
	if translate.Ended(host) || translate.Ended(source) || host.DeletionTimestamp != nil {
		return p.setStatus(ctx, source, p.PodStatus(source, host))
	}
	var (
		renewed  bool
		tokenErr error
	)
	// A token names its pod's node, so it is issued once that is known.
	if host.Spec.NodeName != "" {
		renewed, tokenErr = p.ensureTokens(ctx, hostNS, source)
	}
	// The kubelet reads the volumes of a starting pod again anyway.
	if renewed && host.Status.Phase != corev1.PodPending {
		tokenErr = refresh(ctx, p.Pods, hostNS, source)
	}
	failed := p.passOnChanges(ctx, hostNS, source, host)
	if err := p.setStatus(ctx, source, withObstacles(p.PodStatus(source, host), source, tokenErr, failed, metav1.Now())); err != nil {
		return err
	}
	return p.Warn(source, errors.Join(tokenErr, failed.all()))
}

func (p *Controller) passOnEnd(ctx context.Context, hostNS *hostcache.Namespace, source, host *corev1.Pod) error {
	switch how, grace := endingOf(source, host); how {
	case deleteOnHost:
		return objects.Remove(ctx, p.Pods.HostAPI(hostNS), host, grace)
	case stopOnHost:
		// The version makes sure that the host pod has not just ended too, and would only lose its log.
		return p.Pods.HostAPI(hostNS).Delete(ctx, host.Name, *metav1.NewRVDeletionPrecondition(host.ResourceVersion))
	case evictInTenant:
		if err := p.setStatus(ctx, source, translate.Evicted(source.Status, metav1.Now())); err != nil {
			return err
		}
		return objects.Remove(ctx, p.Pods.TenantAPI(source.Namespace), source, grace)
	}
	return nil
}

// start goes on to the tokens, for which the kubelet is waiting. The binding's own event brings the rest, and reports any SyncError.
func (p *Controller) start(ctx context.Context, hostNS *hostcache.Namespace, source *corev1.Pod, node string) error {
	if needsMark(source) {
		return p.setStatus(ctx, source, translate.Launching(source.Status, metav1.Now())) // Its event brings the next sync.
	}
	if err := p.bind(ctx, source, node); err != nil {
		return p.Warn(source, err)
	}
	bound := *source
	bound.Spec.NodeName = node
	_, err := p.ensureTokens(ctx, hostNS, &bound)
	return err
}

func (p *Controller) bind(ctx context.Context, source *corev1.Pod, node string) error {
	// The tenant deletes a pod that is bound to a node it does not have.
	if err := p.Nodes.Mirror(ctx, node); err != nil {
		return err
	}
	return p.TenantClient.CoreV1().Pods(source.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: source.Name, UID: source.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
}

// passOnControlLabels is a write of its own, so that nothing the tenant puts into a pod can make the host refuse it.
func (p *Controller) passOnControlLabels(ctx context.Context, hostNS *hostcache.Namespace, source, host *corev1.Pod) error {
	around := translate.Surroundings{Policies: p.NetworkPolicies.In(hostNS.Name)}
	if deadline := p.Nodes.DrainDeadlineOf(host.Spec.NodeName); !deadline.IsZero() {
		around.DrainOverdue = !time.Now().Before(deadline)
		if left := time.Until(deadline); left > 0 {
			p.queue.AddAfter(hostNS.Key(host.Name), left)
		}
	}
	changed := p.WithControlLabels(host, source, around)
	if maps.Equal(changed.Labels, host.Labels) && maps.Equal(changed.Annotations, host.Annotations) {
		return nil
	}
	return objects.Patch(ctx, p.Pods.HostAPI(hostNS), host, changed)
}
