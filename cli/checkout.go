package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/internal/kubeconfig"
)

// A checkout from a full pool takes a few writes.
const checkoutInterval = 50 * time.Millisecond

// checkoutRefusals are the reasons for which a checkout gets no cluster, however long it waits.
var checkoutRefusals = []string{infrav1.NoPoolReason, "NameTaken", "LifetimeTooLong"}

type checkoutOptions struct {
	pool              string
	lifetime, timeout time.Duration
	print             bool
}

func checkoutCommand() *cobra.Command {
	var options checkoutOptions
	command := onHost(&cobra.Command{
		Use: "checkout NAME --pool POOL", Short: "Take a ready cluster out of a pool", Args: oneArgument,
		ValidArgsFunction: cobra.NoFileCompletions,
		Example: `  nestling checkout build-42 --pool ci --expires-after 2h --print > kubeconfig
  nestling delete build-42`,
	}, options.run)
	flags := command.Flags()
	flags.StringVar(&options.pool, "pool", "", "[NAMESPACE/]NAME of the NestedPool")
	flags.DurationVar(&options.lifetime, "expires-after", 0, "delete the checkout and its cluster after this time")
	flags.DurationVar(&options.timeout, "timeout", connect.DefaultTimeout, "how long to wait for a cluster")
	flags.BoolVar(&options.print, "print", false, "print the cluster's admin kubeconfig")
	return command
}

func (o *checkoutOptions) spec() (infrav1.NestedCheckoutSpec, error) {
	var spec infrav1.NestedCheckoutSpec
	if o.pool == "" {
		return spec, errors.New("name the pool with --pool")
	}
	seconds, err := secondsOf("expires-after", o.lifetime)
	spec.LifetimeSeconds = seconds
	spec.PoolRef.Namespace, spec.PoolRef.Name = splitName(o.pool)
	return spec, err
}

func (o *checkoutOptions) run(ctx context.Context, h *connect.Host, args []string) error {
	spec, err := o.spec()
	if err != nil {
		return err
	}
	checkout := &infrav1.NestedCheckout{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: args[0]}, Spec: spec}
	err = h.API.Create(ctx, checkout)
	isNew := err == nil
	if apierrors.IsAlreadyExists(err) {
		checkout = &infrav1.NestedCheckout{}
		err = h.API.Get(ctx, h.Key(args[0]), checkout)
		if err == nil && (checkout.Spec != spec || checkout.DeletionTimestamp != nil) {
			return fmt.Errorf("the checkout %q exists with other flags, or is being deleted; choose another name", args[0])
		}
	}
	if err != nil {
		return err
	}
	if err := awaitCheckout(ctx, h, checkout, o.timeout); err != nil {
		reason := conditions.GetReason(checkout, clusterv1.ReadyCondition)
		if isNew && checkout.Status.ClusterName == "" && slices.Contains(checkoutRefusals, reason) {
			return errors.Join(err, h.API.Delete(ctx, checkout, client.Preconditions{UID: &checkout.UID}))
		}
		return fmt.Errorf("%w; the checkout stays until `kubectl delete nestedcheckout %s -n %s`", err, checkout.Name, h.Namespace)
	}
	secret := kubeconfig.SecretName(checkout.Name)
	h.Say("The cluster %s is yours. Its kubeconfig is in the Secret %s.", checkout.Status.ClusterName, secret)
	if !o.print {
		return nil
	}
	config, err := h.ReadKubeconfig(ctx, secret, kubeconfig.SecretKey)
	if err != nil {
		return err
	}
	if !connect.IsReachable(config) {
		h.Say("Note: this address exists only inside the host. To use it from outside, set expose in the pool's template.")
	}
	return h.PrintKubeconfig(config)
}

func awaitCheckout(ctx context.Context, h *connect.Host, checkout *infrav1.NestedCheckout, timeout time.Duration) error {
	var cause, reason string
	err := wait.PollUntilContextTimeout(ctx, checkoutInterval, timeout, true, func(ctx context.Context) (bool, error) {
		if err := h.API.Get(ctx, h.Key(checkout.Name), checkout); apierrors.IsNotFound(err) {
			cause = "it has been deleted"
			return false, err
		}
		ready := conditions.Get(checkout, clusterv1.ReadyCondition)
		if ready == nil || ready.Status == metav1.ConditionTrue {
			return ready != nil, nil
		}
		cause = ready.Message
		if slices.Contains(checkoutRefusals, ready.Reason) || ready.Reason == "ClusterDeleted" {
			return false, errors.New(ready.Reason)
		}
		if ready.Reason != reason {
			reason = ready.Reason
			h.Say("  … %s", cause)
		}
		time.Sleep(connect.PollInterval) // It has to wait for a start.
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("the checkout %q has no cluster: %s", checkout.Name, cmp.Or(cause, "the manager has not answered"))
	}
	return nil
}
