package controlplane

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
)

// harmToNodes says what the operation that an annotation asks for would do to joined nodes.
var harmToNodes = map[string]string{
	controlplanev1.RotateCAAnnotation:         "a kubelet keeps the CA with which it has joined, and would be locked out",
	controlplanev1.RotateSigningKeyAnnotation: "the pods would keep tokens that no longer work for up to an hour",
	controlplanev1.PrepareMoveAnnotation:      "the nodes would go on dialling this host",
}

// checkJoinedNodes refuses a change that a cluster's dedicated nodes would not live through.
func (r *reconciler) checkJoinedNodes(ctx context.Context, plane, old *controlplanev1.NestedControlPlane) (problems field.ErrorList) {
	refuse := func(path *field.Path, harm string) {
		if joined := r.whyJoined(ctx, old); joined != "" {
			problems = append(problems, field.Forbidden(path, fmt.Sprintf("%s, and %s; delete the nodes first", joined, harm)))
		}
	}
	if *plane.Spec.Replicas == 0 && *old.Spec.Replicas > 0 {
		refuse(field.NewPath("spec", "replicas"), "a sleep would leave the nodes' pods running with no control plane")
	}
	for annotation, harm := range harmToNodes {
		if request := plane.Annotations[annotation]; request != "" && request != old.Annotations[annotation] {
			refuse(field.NewPath("metadata", "annotations").Key(annotation), harm)
		}
	}
	return problems
}

// whyJoined returns nothing for a cluster that is known to have no dedicated node.
func (r *reconciler) whyJoined(ctx context.Context, plane *controlplanev1.NestedControlPlane) string {
	cluster, _ := clusters.Owner(ctx, r.host, plane.ObjectMeta)
	if cluster == nil || plane.Status.Version == "" || plane.Status.Mode == controlplanev1.ModeAsleep {
		return ""
	}
	if nested, _ := clusters.Infrastructure(ctx, r.host, cluster); !nested.IsDedicated() {
		return ""
	}
	var nodes corev1.NodeList
	list := func(ctx context.Context, tenant *remote.Connection) error {
		return tenant.List(ctx, &nodes, client.Limit(1))
	}
	if err := r.options.Pool.Use(ctx, cluster, list); err != nil {
		_, why := report.Explain(err)
		return "it may have joined nodes (" + why + ")"
	}
	if len(nodes.Items) > 0 {
		return fmt.Sprintf("the node %s has joined", nodes.Items[0].Name)
	}
	return ""
}
