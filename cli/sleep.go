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
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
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
	}, func(ctx context.Context, h *host, args []string) error {
		cluster, err := h.cluster(ctx, args[0])
		if err != nil {
			return err
		}
		plane, err := clusters.ControlPlane(ctx, h, cluster)
		if err == nil {
			err = h.setAsleep(ctx, plane, asleep)
		}
		if err != nil || !waits {
			return err
		}
		var now parts
		if wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(ctx context.Context) (bool, error) {
			now = h.partsOf(ctx, cluster)
			hasStopped := conditions.GetReason(now.nested, infrav1.NamespacesReadyCondition) == controlplanev1.AsleepReason ||
				conditions.GetReason(now.nested, infrav1.NodesCanJoinCondition) == controlplanev1.AsleepReason
			return now.missing == nil && now.plane.Status.ObservedGeneration >= plane.Generation && hasStopped == asleep, nil
		}) != nil {
			status, message := now.summary()
			return fmt.Errorf("the cluster %q does not %s yet: %s", cluster.Name, name, cmp.Or(message, status))
		}
		if asleep {
			h.say("The cluster %s is asleep.", cluster.Name)
			return nil
		}
		return h.awaitReady(ctx, cluster.Name, timeout)
	})
	command.Flags().BoolVar(&waits, "wait", true, "return only when that is done")
	command.Flags().DurationVar(&timeout, "timeout", defaultTimeout, "how long to wait")
	return command
}

func (h *host) setAsleep(ctx context.Context, plane *controlplanev1.NestedControlPlane, asleep bool) error {
	before, replicas := client.MergeFrom(plane.DeepCopy()), plane.Spec.Replicas
	switch {
	case !asleep && plane.SleepsUntilRequest():
		return h.ask(ctx, plane, controlplanev1.WakeAnnotation, nonce())
	case asleep == (*replicas == 0):
		return nil
	case asleep:
		metav1.SetMetaDataAnnotation(&plane.ObjectMeta, awakeAnnotation, fmt.Sprint(*replicas))
		*replicas = 0
	default:
		earlier, _ := strconv.ParseInt(plane.Annotations[awakeAnnotation], 10, 32) // It may have been put to sleep in another way.
		*replicas = max(1, int32(earlier))
		delete(plane.Annotations, awakeAnnotation)
	}
	return h.Patch(ctx, plane, before)
}

// wakeIfIdle returns once the API of a tenant that sleeps for idleness is back. It leaves any other tenant as it is.
func (h *host) wakeIfIdle(ctx context.Context, name string) error {
	cluster, err := h.cluster(ctx, name)
	if err != nil {
		return err
	}
	plane := h.partsOf(ctx, cluster).plane
	isWaking := !conditions.IsTrue(plane, controlplanev1.APIServerAvailableCondition) && plane.Status.Mode == controlplanev1.ModeRunning &&
		time.Since(plane.Status.LastWakeTime.Time) < defaultTimeout
	if plane.SleepsUntilRequest() {
		h.say("Waking the cluster %s.", name)
		err = h.ask(ctx, plane, controlplanev1.WakeAnnotation, nonce())
	} else if !isWaking {
		return nil
	}
	if err == nil && wait.PollUntilContextTimeout(ctx, pollInterval, defaultTimeout, true, func(ctx context.Context) (bool, error) {
		plane = h.partsOf(ctx, cluster).plane
		return conditions.IsTrue(plane, controlplanev1.APIServerAvailableCondition), nil
	}) != nil {
		return fmt.Errorf("the cluster %q does not wake: %s", name, conditions.GetMessage(plane, clusterv1.AvailableCondition))
	}
	return err
}
