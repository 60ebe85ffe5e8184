package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	nestlingmeta "nestling.example/nestling/api/meta"
	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/templates"
)

const throwawayName = "doctor"

// throwaway is the doctor's tenant. It is made and reached as `create` and `connect` would.
type throwaway struct {
	host       connect.Host
	kubernetes string
	patience   time.Duration
}

func (t throwaway) in(namespace string) *connect.Host {
	t.host.Namespace, t.host.Progress = namespace, io.Discard
	return &t.host
}

func (t throwaway) Start(ctx context.Context, namespace string, pullSecrets []corev1.LocalObjectReference) (*rest.Config, error) {
	h := t.in(namespace)
	objects, err := templates.Cluster{Namespace: namespace, Name: throwawayName, KubernetesVersion: t.kubernetes}.Render()
	for _, object := range objects {
		if object.GetKind() == controlplanev1.NestedControlPlaneKind {
			err = manifest.Edit(object, func(plane *controlplanev1.NestedControlPlane) {
				for _, secret := range pullSecrets {
					plane.Spec.ImagePullSecrets = append(plane.Spec.ImagePullSecrets, nestlingmeta.Reference{Name: secret.Name})
				}
			})
		}
	}
	if err == nil {
		err = createCluster(ctx, h, objects, false)
	}
	if err != nil {
		return nil, explain(err)
	}
	if cause := h.Tenant(throwawayName).WhyNotReady(ctx, t.patience); cause != "" {
		return nil, fmt.Errorf("it does not become ready. %s", cause)
	}
	opened, err := h.Tenant(throwawayName).Tunnel(ctx, 0)
	if err != nil {
		return nil, err
	}
	go func() { _ = opened.Serve(ctx, func(error) {}) }()
	return connect.Login(opened.Kubeconfig, 0)
}

func (t throwaway) Remove(ctx context.Context, namespace string) error {
	h, cluster := t.in(namespace), &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: throwawayName}}
	err := h.API.Get(ctx, h.Key(throwawayName), cluster)
	if meta.IsNoMatchError(err) {
		return nil
	}
	if err == nil {
		err = h.API.Delete(ctx, cluster)
	}
	if err == nil && !h.AwaitGone(ctx, cluster, t.patience) {
		return fmt.Errorf("the throwaway tenant is still being deleted; see `nestling describe %s -n %s`", throwawayName, namespace)
	}
	return client.IgnoreNotFound(err)
}
