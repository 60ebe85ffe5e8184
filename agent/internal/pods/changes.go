package pods

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// failedChanges has the errors of the changes that have not reached a host pod, by where its status shows them.
type failedChanges struct {
	resize, other error
	// debuggers has the error of each by its name.
	debuggers map[string]error
}

func (f failedChanges) all() error {
	err := errors.Join(f.other, f.resize)
	for _, failed := range f.debuggers {
		err = errors.Join(err, failed)
	}
	return err
}

// passOnChanges gives a running host pod what the tenant has changed. One refused change holds up no other.
func (p *Controller) passOnChanges(ctx context.Context, hostNS *hostcache.Namespace, source, host *corev1.Pod) (failed failedChanges) {
	send := func(changed *corev1.Pod, subresource ...string) error {
		if equality.Semantic.DeepEqual(changed, host) {
			return nil
		}
		return p.HostRefusal(objects.Patch(ctx, p.Pods.HostAPI(hostNS), host, changed, subresource...))
	}
	updated := p.UpdatedPod(source, host)
	updateErr := checkNewImages(p.Nodes.Allowed, host, updated)
	if updateErr == nil {
		updateErr = send(updated)
	}
	failed.other = errors.Join(
		updateErr,
		send(p.WithMetadata(source, host)),
		send(p.WithTolerations(source, host)),
		send(translate.WithGates(source, host), "status"),
	)
	if resized := translate.Resized(source, host); !equality.Semantic.DeepEqual(resized.Spec, host.Spec) {
		failed.resize = p.Pods.WithinQuota(ctx, resized, func() error { return send(resized, "resize") })
	}
	failed.debuggers = map[string]error{}
	for _, alone := range translate.NewDebuggers(source, host) {
		wanted, err := p.prepare(ctx, hostNS, alone)
		if err == nil {
			err = send(translate.WithDebugger(host, wanted), "ephemeralcontainers")
		}
		failed.debuggers[alone.Spec.EphemeralContainers[0].Name] = err
	}
	return failed
}

// CheckDebuggers returns the refusal, if there would be one, of an ephemeral container that a pod is about to get.
func (p *Controller) CheckDebuggers(ctx context.Context, source, old *corev1.Pod) error {
	hostNS, host := p.HostNamespaces.Get(source.Namespace), p.Pods.CopyOf(source)
	for _, alone := range translate.NewDebuggers(source, old) {
		wanted, err := p.Pod(alone, translate.Surroundings{})
		if err != nil {
			return err
		}
		switch {
		case hostNS == nil:
		case host != nil:
			changed := translate.WithDebugger(host, wanted)
			err = objects.Patch(ctx, objects.DryRun(p.Pods.HostAPI(hostNS)), host, changed, "ephemeralcontainers")
		default:
			if wanted, err = p.Pod(translate.DebuggerAsPod(source, alone), translate.Surroundings{}); err == nil {
				err = p.dryRun(ctx, hostNS, wanted)
			}
		}
		if refusal := p.HostRefusal(err); syncerror.Is(refusal, translate.RefusedReason) && !syncerror.IsHostQuota(err) {
			return refusal
		}
	}
	return nil
}
