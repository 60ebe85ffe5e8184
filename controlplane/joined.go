package controlplane

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/remote"
)

// harmToNodes says what the operation that an annotation asks for would do to joined nodes.
var harmToNodes = map[string]string{
	controlplanev1.RotateCAAnnotation:         "a kubelet keeps the CA with which it has joined, and would be locked out",
	controlplanev1.RotateSigningKeyAnnotation: "the pods would keep tokens that no longer work for up to an hour",
	controlplanev1.PrepareMoveAnnotation:      "the nodes would go on dialling this host",
}

// checkJoinedNodes refuses a change that a cluster's dedicated nodes would not live through.
func (r *reconciler) checkJoinedNodes(
	ctx context.Context, plane, old *controlplanev1.NestedControlPlane, state plan.State,
) (problems field.ErrorList) {
	now := r.host.Clock.Now()
	noConsent := state.Abandon.Allows(plane, old, now)
	if noConsent == nil {
		return nil
	}
	advice := "set the annotation " + controlplanev1.AbandonNodesAnnotation + "=true"
	if !errors.Is(noConsent, plan.ErrNoConsent) {
		advice += fmt.Sprintf("#%d, since %v", now.Unix(), noConsent)
	}
	joined := sync.OnceValues(func() ([]metav1.PartialObjectMetadata, error) { return r.joinedNodes(ctx, old) })
	refuse := func(path *field.Path, fact, harm string) {
		problems = append(problems, field.Forbidden(path, fmt.Sprintf("%s, and %s; delete the nodes first, or %s", fact, harm, advice)))
	}
	refuseAny := func(path *field.Path, harm string) {
		if nodes, err := joined(); err != nil {
			refuse(path, fmt.Sprintf("it may have joined nodes (%v)", err), harm)
		} else if len(nodes) > 0 {
			refuse(path, "the node "+nodes[0].Name+" has joined", harm)
		}
	}
	annotations := field.NewPath("metadata", "annotations")
	isAsked := func(name string) bool {
		return plane.Annotations[name] != "" && plane.Annotations[name] != old.Annotations[name]
	}
	if *plane.Spec.Replicas == 0 && *old.Spec.Replicas > 0 {
		refuseAny(field.NewPath("spec", "replicas"), "a sleep would leave the nodes' pods running with no control plane")
	}
	for name, harm := range harmToNodes {
		if isAsked(name) {
			refuseAny(annotations.Key(name), harm)
		}
	}
	if name := controlplanev1.RestoreAnnotation; isAsked(name) {
		nodes, _ := joined() // An API that is down is what a restore is for.
		made := backup.CreationTime(strings.Split(plane.Annotations[name], "#")[0])
		isNewer := func(node metav1.PartialObjectMetadata) bool { return node.CreationTimestamp.After(made) }
		if i := slices.IndexFunc(nodes, isNewer); i >= 0 && !made.IsZero() {
			refuse(annotations.Key(name), "the node "+nodes[i].Name+" has joined after that backup",
				"would be missing until its kubelet is restarted")
		}
	}
	return problems
}

func (r *reconciler) joinedNodes(ctx context.Context, plane *controlplanev1.NestedControlPlane) ([]metav1.PartialObjectMetadata, error) {
	cluster, _ := clusters.Owner(ctx, r.host, plane.ObjectMeta)
	if cluster == nil || plane.Status.Version == "" || plane.Status.Mode == controlplanev1.ModeAsleep {
		return nil, nil
	}
	if nested, _ := clusters.Infrastructure(ctx, r.host, cluster); !nested.IsDedicated() {
		return nil, nil
	}
	const most = 5000
	var nodes metav1.PartialObjectMetadataList
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	err := r.options.Pool.Use(ctx, cluster, func(ctx context.Context, tenant *remote.Connection) error {
		return tenant.API.List(ctx, &nodes, client.Limit(most))
	})
	return nodes.Items, err
}
