package pods

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// Check returns the refusal that the agent would give a pod, as far as that can be known before the pod is stored.
func (p *Controller) Check(ctx context.Context, source *corev1.Pod) error {
	if _, err := p.Pod(source, translate.Surroundings{Nodes: p.Nodes.Customised()}); err != nil {
		return err
	}
	if err := p.checkRuntime(ctx, source); syncerror.Is(err, translate.RefusedReason) {
		return err
	}
	return nil
}

func (p *Controller) checkRuntime(ctx context.Context, source *corev1.Pod) error {
	name := source.Spec.RuntimeClassName
	if name == nil {
		return nil
	}
	class, err := p.TenantClient.NodeV1().RuntimeClasses().Get(ctx, *name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return syncerror.New("MissingReference", "waiting for the RuntimeClass %q, which does not exist", *name)
	}
	if err != nil {
		return err
	}
	if err := p.CheckRuntime(class); err != nil {
		return syncerror.Refused(err)
	}
	return nil
}

// awaitRuntime returns nil for a pod whose runtime the host would use. As in a plain cluster whose nodes lack a handler,
// any other gets a node and does not start.
func (p *Controller) awaitRuntime(ctx context.Context, source *corev1.Pod) error {
	refusal := p.checkRuntime(ctx, source)
	if !syncerror.Is(refusal, translate.RefusedReason) || source.Spec.NodeName != "" || !translate.WasRefused(source) {
		return refusal
	}
	nodes, customised := p.Nodes.Allowed(), p.Nodes.Customised()
	if i := slices.IndexFunc(nodes, func(node *corev1.Node) bool { return p.MayRunOn(&source.Spec, node, customised) }); i >= 0 {
		if err := p.bind(ctx, source, nodes[i].Name); err != nil {
			return err
		}
	}
	return refusal
}
