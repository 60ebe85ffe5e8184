package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/view"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/tenant"
)

// awakeAnnotation has the replicas that a control plane had before nestling sleep.
const awakeAnnotation = tenant.Domain + "/replicas-when-awake"

func sleepCommand() *cobra.Command {
	return scaleCommand("sleep", "Stop all of a tenant's pods, and keep its data", true)
}

func wakeCommand() *cobra.Command {
	return scaleCommand("wake", "Start a sleeping tenant again", false)
}

func scaleCommand(name, short string, asleep bool) *cobra.Command {
	var (
		waits   bool
		timeout time.Duration
	)
	command := onHost(&cobra.Command{
		Use: name + " NAME", Short: short, Args: oneArgument, ValidArgsFunction: completeClusters,
	}, func(ctx context.Context, h *connect.Host, args []string) error {
		cluster, err := h.Cluster(ctx, args[0])
		if err != nil {
			return err
		}
		plane, err := clusters.ControlPlane(ctx, h.API, cluster)
		switch {
		case err != nil:
		case !asleep && plane.SleepsUntilRequest():
			err = h.Ask(ctx, plane, controlplanev1.WakeAnnotation, connect.Nonce())
		default:
			err = patch.Edit(ctx, h.API, plane, func() { scale(plane, asleep) })
		}
		if err != nil || !waits {
			return err
		}
		var now view.Parts
		if wait.PollUntilContextTimeout(ctx, connect.PollInterval, timeout, true, func(ctx context.Context) (bool, error) {
			now = h.PartsOf(ctx, cluster)
			hasStopped := conditions.GetReason(now.Nested, infrav1.NamespacesReadyCondition) == controlplanev1.AsleepReason ||
				conditions.GetReason(now.Nested, infrav1.NodesCanJoinCondition) == controlplanev1.AsleepReason
			return now.Missing == nil && now.Plane.Status.ObservedGeneration >= plane.Generation && hasStopped == asleep, nil
		}) != nil {
			status, message := now.Summary()
			return fmt.Errorf("the cluster %q does not %s yet: %s", cluster.Name, name, cmp.Or(message, status))
		}
		if asleep {
			h.Say("The cluster %s is asleep.", cluster.Name)
			return nil
		}
		return h.Tenant(cluster.Name).AwaitReady(ctx, timeout)
	})
	command.Flags().BoolVar(&waits, "wait", true, "return only when that is done")
	command.Flags().DurationVar(&timeout, "timeout", connect.DefaultTimeout, "how long to wait")
	return command
}

// scale sets a control plane's replicas to 0, or back to what they were.
func scale(plane *controlplanev1.NestedControlPlane, asleep bool) {
	switch replicas := plane.Spec.Replicas; {
	case asleep == (*replicas == 0):
	case asleep:
		metav1.SetMetaDataAnnotation(&plane.ObjectMeta, awakeAnnotation, fmt.Sprint(*replicas))
		*replicas = 0
	default:
		earlier, _ := strconv.ParseInt(plane.Annotations[awakeAnnotation], 10, 32) // It may have been put to sleep in another way.
		*replicas = max(1, int32(earlier))
		delete(plane.Annotations, awakeAnnotation)
	}
}
