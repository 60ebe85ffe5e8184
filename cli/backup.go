package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
)

func backupCommand() *cobra.Command {
	var (
		list, forMove, cancelMove bool
		timeout                   time.Duration
	)
	command := onHost(&cobra.Command{
		Use: "backup NAME", Short: "Back up a tenant's API data and keys, but not its pods' volumes",
		Args: oneArgument, ValidArgsFunction: completeClusters,
		Example: "  nestling backup dev\n  nestling backup dev --list\n" +
			"  nestling backup dev --for-move && clusterctl move --to-kubeconfig target.yaml",
	}, func(ctx context.Context, h *host, args []string) error {
		plane, err := h.controlPlane(ctx, args[0])
		switch {
		case err != nil:
			return err
		case list:
			return h.listBackups(plane)
		case cancelMove:
			if err := h.ask(ctx, plane, controlplanev1.PrepareMoveAnnotation, ""); err != nil || *plane.Spec.Replicas == 0 {
				return err
			}
			return h.awaitReady(ctx, args[0], timeout)
		case forMove:
			return h.prepareMove(ctx, plane, timeout)
		}
		if err := h.wakeIfIdle(ctx, args[0]); err != nil {
			return err
		}
		name, err := h.askAndAwait(ctx, plane, controlplanev1.BackupAnnotation, nonce(), controlplanev1.BackedUpCondition, timeout)
		if err == nil {
			fmt.Fprintln(h.out, name)
		}
		return err
	})
	flags := command.Flags()
	flags.BoolVar(&list, "list", false, "only list the newest backups")
	flags.BoolVar(&forMove, "for-move", false, "stop the tenant and its pods, back it up, and let clusterctl move take it")
	flags.BoolVar(&cancelMove, "cancel-move", false, "start a tenant again that was prepared for a move")
	flags.DurationVar(&timeout, "timeout", backupTimeout, "how long to wait")
	command.MarkFlagsMutuallyExclusive("list", "for-move", "cancel-move")
	return command
}

func restoreCommand() *cobra.Command {
	var (
		from    string
		timeout time.Duration
	)
	command := onHost(&cobra.Command{
		Use: "restore NAME --from BACKUP", Short: "Replace a tenant's API data with one of its backups",
		Args: oneArgument, ValidArgsFunction: completeClusters,
	}, func(ctx context.Context, h *host, args []string) error {
		plane, err := h.controlPlane(ctx, args[0])
		if err == nil {
			request := from + "#" + nonce()
			_, err = h.askAndAwait(ctx, plane, controlplanev1.RestoreAnnotation, request, controlplanev1.RestoredCondition, timeout)
		}
		if err == nil && *plane.Spec.Replicas > 0 {
			err = h.awaitReady(ctx, args[0], timeout)
		}
		if err == nil {
			fmt.Fprintf(h.out, "cluster.cluster.x-k8s.io/%s restored\n", args[0])
		}
		return err
	})
	command.Flags().StringVar(&from, "from", "", "the backup's name, as 'nestling backup --list' shows it")
	command.Flags().DurationVar(&timeout, "timeout", backupTimeout, "how long to wait")
	cobra.CheckErr(command.MarkFlagRequired("from"))
	return command
}

const backupTimeout = 30 * time.Minute

func nonce() string { return time.Now().UTC().Format(time.RFC3339Nano) }

func (h *host) controlPlane(ctx context.Context, name string) (*controlplanev1.NestedControlPlane, error) {
	cluster, err := h.cluster(ctx, name)
	if err != nil {
		return nil, err
	}
	if cluster.Spec.Paused != nil && *cluster.Spec.Paused {
		h.say("The cluster is paused, perhaps by a clusterctl move that was blocked. Nothing happens until its spec.paused is false.")
	}
	return clusters.ControlPlane(ctx, h, cluster)
}

func (h *host) listBackups(plane *controlplanev1.NestedControlPlane) error {
	rows := [][]string{{"NAME", "AGE"}}
	for _, backup := range plane.Status.Backups {
		rows = append(rows, []string{string(backup.Name), duration.HumanDuration(time.Since(backup.CreationTime.Time))})
	}
	if len(rows) == 1 {
		h.say("No backups found.")
		return nil
	}
	return printTable(h.out, rows)
}

// ask sets an annotation, or removes it for an empty value.
func (h *host) ask(ctx context.Context, plane *controlplanev1.NestedControlPlane, annotation, value string) error {
	before := plane.DeepCopy()
	if metav1.SetMetaDataAnnotation(&plane.ObjectMeta, annotation, value); value == "" {
		delete(plane.Annotations, annotation)
	}
	return h.Patch(ctx, plane, client.MergeFrom(before))
}

// follow shows each change of a condition until done says so.
func (h *host) follow(
	ctx context.Context, plane *controlplanev1.NestedControlPlane, condition string, timeout time.Duration, done func() (bool, error),
) error {
	said := conditions.GetMessage(plane, condition)
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, false, func(ctx context.Context) (bool, error) {
		var current controlplanev1.NestedControlPlane
		if err := h.Get(ctx, client.ObjectKeyFromObject(plane), &current); err != nil {
			return false, nil //nolint:nilerr // The next look may well succeed.
		}
		*plane = current
		finished, err := done()
		if message := conditions.GetMessage(plane, condition); message != said && message != "" && !finished && err == nil {
			said = message
			h.say("  … %s", message)
		}
		return finished, err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("it is not done yet, and the manager goes on with it: %s", cmp.Or(said, "no controller has answered"))
	}
	return err
}

func (h *host) askAndAwait(
	ctx context.Context, plane *controlplanev1.NestedControlPlane, annotation, value, condition string, timeout time.Duration,
) (backup controlplanev1.BackupName, err error) {
	if err := h.ask(ctx, plane, annotation, value); err != nil {
		return "", err
	}
	err = h.follow(ctx, plane, condition, timeout, func() (bool, error) {
		for _, answer := range plane.Status.Requests {
			if backup = answer.Backup; answer.Annotation == annotation && answer.Value == value {
				if answer.FailureMessage != "" {
					return false, errors.New(answer.FailureMessage)
				}
				return true, nil
			}
		}
		return false, nil
	})
	return backup, err
}

// prepareMove calls the move off again if it cannot be made, so that the tenant is not left stopped.
func (h *host) prepareMove(ctx context.Context, plane *controlplanev1.NestedControlPlane, timeout time.Duration) error {
	if plane.Annotations[controlplanev1.PrepareMoveAnnotation] == "" {
		// The last attempt's refusal must not pass for this one's.
		err := h.follow(ctx, plane, controlplanev1.MovableCondition, timeout, func() (bool, error) {
			return conditions.GetReason(plane, controlplanev1.MovableCondition) == controlplanev1.NotPreparedReason, nil
		})
		if err == nil {
			err = h.ask(ctx, plane, controlplanev1.PrepareMoveAnnotation, nonce())
		}
		if err != nil {
			return err
		}
	}
	blocking := []string{
		controlplanev1.BoundClaimsReason, controlplanev1.NoBackupStoreReason, controlplanev1.InputUnusableReason,
		controlplanev1.ImmovableReason, controlplanev1.JobFailedReason,
	}
	return h.follow(ctx, plane, controlplanev1.MovableCondition, timeout, func() (bool, error) {
		movable := conditions.Get(plane, controlplanev1.MovableCondition)
		if movable != nil && slices.Contains(blocking, movable.Reason) {
			cancelErr := h.ask(ctx, plane, controlplanev1.PrepareMoveAnnotation, "")
			return false, cmp.Or(cancelErr, errors.New("the cluster stays where it is: "+movable.Message))
		}
		if !conditions.IsTrue(plane, controlplanev1.MovableCondition) {
			return false, nil
		}
		h.say("The cluster is stopped and backed up. Run clusterctl move, or start it again with --cancel-move.")
		return true, nil
	})
}
