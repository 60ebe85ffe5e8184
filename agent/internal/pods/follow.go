package pods

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/obstacle"
	"nestling.example/nestling/agent/internal/translate"
)

// follow keeps a pod and its host pod in step.
func (p *Controller) follow(ctx context.Context, hostNS *hostcache.Namespace, source, host *corev1.Pod) error {
	p.launched.LoadOrStore(source.UID, nil)
	p.waiters.remove(source)
	// A refused label must not hold up a deletion.
	labelsErr, deletionErr := p.passOnControlLabels(ctx, hostNS, source, host), p.passOnDeletion(ctx, hostNS, source, host)
	if err := cmp.Or(labelsErr, deletionErr); err != nil {
		return err
	}
	if p.needsNewPlacement(source, host) {
		return p.withdraw(ctx, hostNS, source, host)
	}
	if source.Spec.NodeName == "" && host.Spec.NodeName != "" {
		return p.bind(ctx, hostNS, source, host.Spec.NodeName)
	}
	if translate.Ended(host) || host.DeletionTimestamp != nil {
		return p.passUpStatus(ctx, source, host, nil)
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
	if err := p.passUpStatus(ctx, source, host, tokenErr); err != nil {
		return err
	}
	return p.Warn(source, errors.Join(tokenErr, p.passOnChanges(ctx, hostNS, source, host)))
}

// passUpStatus also says why a pod that the kubelet has taken up still waits for its tokens.
func (p *Controller) passUpStatus(ctx context.Context, source, host *corev1.Pod, tokenErr error) error {
	status := p.PodStatus(source, host)
	if problem, ok := errors.AsType[*obstacle.Error](tokenErr); ok && translate.Started(host) && status.Phase == corev1.PodPending {
		status = translate.Hindered(status, source, problem.Reason, problem.Message, metav1.Now())
	}
	return p.setStatus(ctx, source, status)
}

func (p *Controller) passOnDeletion(ctx context.Context, hostNS *hostcache.Namespace, source, host *corev1.Pod) error {
	grace, hostGrace := source.DeletionGracePeriodSeconds, host.DeletionGracePeriodSeconds
	switch {
	case grace != nil && (hostGrace == nil || max(*grace, 1) < *hostGrace):
		// A grace period of zero would drop the host pod before its containers have stopped.
		return objects.Remove(ctx, p.Pods.HostAPI(hostNS), host, new(min(max(*grace, 1), translate.MaxGraceSeconds)))
	case grace == nil && hostGrace != nil && metav1.GetControllerOf(source) != nil && !translate.Ended(source):
		// The host is taking the pod away. Its controller should start a replacement now, as after any eviction.
		return objects.Remove(ctx, p.Pods.TenantAPI(source.Namespace), source, hostGrace)
	}
	return nil
}

// bind goes on to the tokens, for which the kubelet is waiting. The binding's own event brings the rest, and reports any obstacle.
func (p *Controller) bind(ctx context.Context, hostNS *hostcache.Namespace, source *corev1.Pod, node string) error {
	// The tenant deletes a pod that is bound to a node it does not have.
	if err := p.Nodes.Mirror(ctx, node); err != nil {
		return err
	}
	err := p.TenantClient.CoreV1().Pods(source.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: source.Name, UID: source.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	bound := *source
	bound.Spec.NodeName = node
	_, err = p.ensureTokens(ctx, hostNS, &bound)
	return err
}

// passOnChanges gives a running host pod what the tenant has changed. One refused change holds up no other.
func (p *Controller) passOnChanges(ctx context.Context, hostNS *hostcache.Namespace, source, host *corev1.Pod) error {
	send := func(changed *corev1.Pod, subresource ...string) error {
		if equality.Semantic.DeepEqual(changed, host) {
			return nil
		}
		return p.HostRefusal(objects.Patch(ctx, p.Pods.HostAPI(hostNS), host, changed, subresource...))
	}
	err := errors.Join(
		send(p.WithMetadata(source, host)),
		send(p.UpdatedPod(source, host)),
		send(translate.WithGates(source, host), "status"),
	)
	if resized := translate.Resized(source, host); !equality.Semantic.DeepEqual(resized.Spec, host.Spec) {
		err = errors.Join(err, p.Pods.WithinQuota(ctx, resized, func() error { return send(resized, "resize") }))
	}
	if len(source.Spec.EphemeralContainers) <= len(host.Spec.EphemeralContainers) {
		return err
	}
	wanted, debugErr := p.prepare(ctx, hostNS, source)
	if debugErr == nil {
		debugErr = send(translate.WithDebuggers(wanted, host), "ephemeralcontainers")
	}
	return errors.Join(err, debugErr)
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
