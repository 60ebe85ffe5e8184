package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/templates"
)

var errExists = errors.New("exists already")

func createCommand() *cobra.Command {
	var (
		template templates.Cluster
		wait     bool
		timeout  time.Duration
	)
	command := onHost(&cobra.Command{
		Use: "create NAME", Short: "Create a tenant cluster", Args: oneArgument,
		Example: "  nestling create dev -n team-a --wait",
	}, func(ctx context.Context, h *host, args []string) error {
		template.Namespace, template.Name = h.namespace, args[0]
		if err := h.create(ctx, template); err != nil || !wait {
			return err
		}
		return h.awaitReady(ctx, template.Name, timeout)
	})
	flags := command.Flags()
	flags.StringVar(&template.KubernetesVersion, "kubernetes-version", version.Kubernetes, "the tenant's Kubernetes version")
	flags.BoolVar(&wait, "wait", false, "show each step, and return when the cluster can run pods")
	flags.DurationVar(&timeout, "timeout", defaultTimeout, "how long to wait")
	return command
}

// create makes all of a cluster's objects, or none if the host would refuse one.
func (h *host) create(ctx context.Context, template templates.Cluster) error {
	objects, err := template.Render()
	if err != nil {
		return err
	}
	if err := h.ensureNamespace(ctx); err != nil {
		return err
	}
	for _, options := range [][]client.CreateOption{{client.DryRunAll}, nil} {
		for _, object := range manifest.Unstructured(objects) {
			err := h.Create(ctx, object.DeepCopy(), options...)
			if apierrors.IsAlreadyExists(err) {
				return fmt.Errorf("%s %q %w in the namespace %q; choose another name, or delete it first", object.GetKind(), object.GetName(), errExists, h.namespace)
			}
			if err != nil {
				return err
			}
		}
	}
	fmt.Fprintf(h.out, "cluster.cluster.x-k8s.io/%s created\n", template.Name)
	return nil
}

func (h *host) ensureNamespace(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: h.namespace}}
	// An operator may well have no right to read namespaces, and then the next request tells.
	if !apierrors.IsNotFound(h.Get(ctx, client.ObjectKeyFromObject(namespace), namespace)) {
		return nil
	}
	if err := h.Create(ctx, namespace); err != nil {
		return client.IgnoreAlreadyExists(err)
	}
	fmt.Fprintf(h.out, "namespace/%s created\n", h.namespace)
	return nil
}
