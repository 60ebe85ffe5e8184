package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/manager/teardown"
)

func deleteCommand() *cobra.Command {
	var (
		wait, ignoreNotFound bool
		timeout              time.Duration
	)
	command := onHost(&cobra.Command{
		Use: "delete NAME", Short: "Delete a tenant cluster with all that runs in it, or a checkout with its cluster", Args: oneArgument,
		ValidArgsFunction: completeClusters,
	}, func(ctx context.Context, h *connect.Host, args []string) error {
		cluster, err := h.Cluster(ctx, args[0])
		checkout := &infrav1.NestedCheckout{}
		switch isCheckout, err := meansCheckout(args[0], err, h.API.Get(ctx, h.Key(args[0]), checkout)); {
		case ignoreNotFound && errors.Is(err, connect.ErrNoCluster):
			return nil
		case err != nil:
			return err
		case isCheckout:
			return deleteCheckout(ctx, h, checkout)
		}
		if kind := cluster.Spec.InfrastructureRef.Kind; kind != infrav1.NestedClusterKind {
			return fmt.Errorf("the cluster %q is not a nested one, but has a %q; delete it with kubectl if you mean to", cluster.Name, kind)
		}
		if err := h.API.Delete(ctx, cluster, client.Preconditions{UID: &cluster.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
		fmt.Fprintf(h.Out, "cluster.cluster.x-k8s.io/%s deleted\n", cluster.Name)
		if !wait || h.AwaitGone(ctx, cluster, timeout) {
			return nil
		}
		return fmt.Errorf("the cluster %q is not gone yet: %s", cluster.Name, whyNotGone(cluster))
	})
	command.Flags().BoolVar(&wait, "wait", true, "return only when everything is gone")
	command.Flags().BoolVar(&ignoreNotFound, "ignore-not-found", false, "succeed if there is no such cluster")
	command.Flags().DurationVar(&timeout, "timeout", connect.DefaultTimeout, "how long to wait")
	return command
}

func deleteCheckout(ctx context.Context, h *connect.Host, checkout *infrav1.NestedCheckout) error {
	err := client.IgnoreNotFound(h.API.Delete(ctx, checkout, client.Preconditions{UID: &checkout.UID}))
	if err == nil {
		fmt.Fprintf(h.Out, "nestedcheckout.%s/%s deleted\n", infrav1.GroupVersion.Group, checkout.Name)
	}
	return err
}

func whyNotGone(cluster *clusterv1.Cluster) string {
	if conditions.IsTrue(cluster, clusterv1.PausedCondition) {
		return "it is paused"
	}
	return cmp.Or(cluster.Annotations[teardown.WaitAnnotation], conditions.GetMessage(cluster, clusterv1.DeletingCondition))
}

// meansCheckout takes the errors of reading a cluster and a checkout of one name. It fails unless the name means just one of them.
func meansCheckout(name string, clusterErr, checkoutErr error) (bool, error) {
	switch {
	case clusterErr == nil && checkoutErr == nil:
		return false, fmt.Errorf("%q names both a cluster and a checkout; "+
			"delete the one that you mean with `kubectl delete nestedcheckout %[1]s` or `kubectl delete cluster %[1]s`", name)
	case checkoutErr == nil && (errors.Is(clusterErr, connect.ErrNoCluster) || apierrors.IsForbidden(clusterErr)):
		return true, nil
	case checkoutErr == nil || apierrors.IsNotFound(checkoutErr) || apierrors.IsForbidden(checkoutErr) || meta.IsNoMatchError(checkoutErr):
		return false, clusterErr
	}
	return false, checkoutErr
}
