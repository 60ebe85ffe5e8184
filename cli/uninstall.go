package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/manager/teardown"
)

func uninstallCommand() *cobra.Command {
	var flags *writeFlags
	command := onHost(&cobra.Command{
		Use: "uninstall", Short: "Remove the provider from a host that has no tenants", Args: cobra.NoArgs,
	}, func(ctx context.Context, h *connect.Host, _ []string) error {
		if err := flags.check(); err != nil {
			return err
		}
		objects, err := config.Components(config.Options{Image: managerImage("")})
		if err != nil {
			return err
		}
		if err := refuseWhileInUse(ctx, h, objects); err != nil {
			return err
		}
		if flags.dryRun == noDryRun {
			if err := removeProvider(ctx, h, objects); err != nil {
				return err
			}
		}
		return flags.show(h.Out, objects)
	})
	flags = addWriteFlags(command, "deleted")
	return command
}

// refuseWhileInUse protects every resource of the provider's kinds, which would go with their CRDs.
func refuseWhileInUse(ctx context.Context, h *connect.Host, objects []manifest.Object) error {
	var all clusterv1.ClusterList
	if err := h.API.List(ctx, &all); err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	var (
		claims  corev1.PersistentVolumeClaimList
		secrets metav1.PartialObjectMetadataList
	)
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	own := client.InNamespace(config.Namespace)
	if err := errors.Join(h.API.List(ctx, &claims, own), h.API.List(ctx, &secrets, own)); err != nil {
		return err
	}
	inUse := dataInUse(all.Items, claims.Items, secrets.Items)
	for _, object := range objects {
		if object.GetKind() != "CustomResourceDefinition" {
			continue
		}
		kind, err := h.API.RESTMapper().KindFor(schema.ParseGroupResource(object.GetName()).WithVersion(""))
		var found metav1.PartialObjectMetadataList
		if err == nil {
			found.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
			err = h.API.List(ctx, &found)
		}
		if err != nil && !meta.IsNoMatchError(err) {
			return err
		}
		for _, item := range found.Items {
			inUse = append(inUse, kind.Kind+" "+client.ObjectKeyFromObject(&item).String())
		}
	}
	if len(inUse) > 0 {
		return errors.New("the provider is in use; delete these first:\n  " + strings.Join(inUse, "\n  "))
	}
	return nil
}

// dataInUse names the Clusters that need the manager, and the data that would go with its namespace.
func dataInUse(all []clusterv1.Cluster, claims []corev1.PersistentVolumeClaim, secrets []metav1.PartialObjectMetadata) (names []string) {
	// One whose parts have been deleted still has its data, and the manager's finalizer.
	for _, cluster := range all {
		if teardown.IsHeld(&cluster) || cluster.Namespace == config.Namespace {
			names = append(names, "Cluster "+cluster.Namespace+"/"+cluster.Name)
		}
	}
	for _, claim := range claims {
		names = append(names, "PersistentVolumeClaim "+claim.Namespace+"/"+claim.Name)
	}
	for _, secret := range secrets {
		if owned.IsRetained(&secret) {
			names = append(names, "Secret "+secret.Namespace+"/"+secret.Name)
		}
	}
	return names
}

func removeProvider(ctx context.Context, h *connect.Host, objects []manifest.Object) error {
	for _, object := range slices.Backward(objects) {
		if err := h.API.Delete(ctx, object.DeepCopy()); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	namespace := &corev1.Namespace{}
	if h.API.Get(ctx, client.ObjectKey{Name: config.Namespace}, namespace) == nil && !h.AwaitGone(ctx, namespace, connect.DefaultTimeout) {
		return fmt.Errorf("the namespace %s is still terminating", config.Namespace)
	}
	return nil
}
