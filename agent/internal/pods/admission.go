package pods

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// Check returns the refusal that the agent would give a pod, as far as that can be known before the pod is stored.
func (p *Controller) Check(ctx context.Context, source *corev1.Pod) error {
	settings := p.settings()
	if _, err := hostpod.For(settings, source, hostpod.Surroundings{Nodes: p.nodes.Customised()}); err != nil {
		return err
	}
	if err := checkRuntime(ctx, p.tenant, settings, source); syncerror.Is(err, translate.RefusedReason) {
		return err
	}
	return nil
}

func checkRuntime(ctx context.Context, inTenant tenantSide, settings translate.Tenant, source *corev1.Pod) error {
	name := source.Spec.RuntimeClassName
	if name == nil {
		return nil
	}
	class, err := inTenant.client.NodeV1().RuntimeClasses().Get(ctx, *name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return syncerror.New("MissingReference", "waiting for the RuntimeClass %q, which does not exist", *name)
	}
	if err != nil {
		return err
	}
	if err := hostpod.CheckRuntime(settings.Limits, class); err != nil {
		return syncerror.Refused(err)
	}
	return nil
}

// CheckDebuggers returns the refusal, if there would be one, of an ephemeral container that a pod is about to get.
func (p *Controller) CheckDebuggers(ctx context.Context, source, old *corev1.Pod) error {
	settings, hostNS, host := p.settings(), p.host.namespaces.Get(source.Namespace), p.host.pods.CopyOf(source)
	for _, alone := range hostpod.NewDebuggers(source, old) {
		wanted, err := hostpod.For(settings, alone, hostpod.Surroundings{})
		if err != nil {
			return err
		}
		switch {
		case hostNS == nil:
		case host != nil:
			err = objects.Patch(ctx, objects.DryRun(p.host.api(hostNS)), host, hostpod.WithDebugger(host, wanted), "ephemeralcontainers")
		default:
			wanted, err = hostpod.For(settings, hostpod.DebuggerAsPod(source, alone), hostpod.Surroundings{})
			if err == nil {
				err = p.host.dryRun(ctx, hostNS, wanted)
			}
		}
		if refusal := p.host.refusal(err); syncerror.Is(refusal, translate.RefusedReason) && !syncerror.IsHostQuota(err) {
			return refusal
		}
	}
	return nil
}
