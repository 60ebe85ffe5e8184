package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/output"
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
	}, func(ctx context.Context, h *connect.Host, args []string) error {
		r, err := requesterOf(ctx, h, args[0], timeout)
		switch {
		case err != nil:
			return err
		case list:
			return listBackups(h.Console, r.plane)
		case cancelMove:
			if err := h.Ask(ctx, r.plane, controlplanev1.PrepareMoveAnnotation, ""); err != nil || *r.plane.Spec.Replicas == 0 {
				return err
			}
			return h.Tenant(args[0]).AwaitReady(ctx, timeout)
		case forMove:
			return r.prepareMove(ctx)
		}
		if err := h.Tenant(args[0]).WakeIfIdle(ctx); err != nil {
			return err
		}
		name, err := r.askAndAwait(ctx, controlplanev1.BackupAnnotation, connect.Nonce(), controlplanev1.BackedUpCondition)
		if err == nil {
			fmt.Fprintln(h.Out, name)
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
	}, func(ctx context.Context, h *connect.Host, args []string) error {
		r, err := requesterOf(ctx, h, args[0], timeout)
		if err == nil {
			request := from + "#" + connect.Nonce()
			_, err = r.askAndAwait(ctx, controlplanev1.RestoreAnnotation, request, controlplanev1.RestoredCondition)
		}
		if err == nil && *r.plane.Spec.Replicas > 0 {
			err = h.Tenant(args[0]).AwaitReady(ctx, timeout)
		}
		if err == nil {
			fmt.Fprintf(h.Out, "cluster.cluster.x-k8s.io/%s restored\n", args[0])
		}
		return err
	})
	command.Flags().StringVar(&from, "from", "", "the backup's name, as 'nestling backup --list' shows it")
	command.Flags().DurationVar(&timeout, "timeout", backupTimeout, "how long to wait")
	cobra.CheckErr(command.MarkFlagRequired("from"))
	return command
}

const backupTimeout = 30 * time.Minute

// requester makes requests of one control plane, and follows what the manager does about them.
type requester struct {
	host    *connect.Host
	plane   *controlplanev1.NestedControlPlane
	timeout time.Duration
}

func requesterOf(ctx context.Context, h *connect.Host, name string, timeout time.Duration) (requester, error) {
	cluster, err := h.Cluster(ctx, name)
	if err != nil {
		return requester{}, err
	}
	if cluster.Spec.Paused != nil && *cluster.Spec.Paused {
		h.Say("The cluster is paused, perhaps by a clusterctl move that was blocked. Nothing happens until its spec.paused is false.")
	}
	plane, err := clusters.ControlPlane(ctx, h.API, cluster)
	return requester{h, plane, timeout}, err
}

func listBackups(console output.Console, plane *controlplanev1.NestedControlPlane) error {
	rows := [][]string{{"NAME", "AGE"}}
	for _, backup := range plane.Status.Backups {
		rows = append(rows, []string{string(backup.Name), duration.HumanDuration(time.Since(backup.CreationTime.Time))})
	}
	if len(rows) == 1 {
		console.Say("No backups found.")
		return nil
	}
	return output.Table(console.Out, rows)
}

// follow shows each change of a condition until done says so.
func (r requester) follow(ctx context.Context, condition string, done func() (bool, error)) error {
	said := conditions.GetMessage(r.plane, condition)
	err := wait.PollUntilContextTimeout(ctx, connect.PollInterval, r.timeout, false, func(ctx context.Context) (bool, error) {
		var current controlplanev1.NestedControlPlane
		if err := r.host.API.Get(ctx, client.ObjectKeyFromObject(r.plane), &current); err != nil {
			return false, nil //nolint:nilerr // The next look may well succeed.
		}
		*r.plane = current
		finished, err := done()
		if message := conditions.GetMessage(r.plane, condition); message != said && message != "" && !finished && err == nil {
			said = message
			r.host.Say("  … %s", message)
		}
		return finished, err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("it is not done yet, and the manager goes on with it: %s", cmp.Or(said, "no controller has answered"))
	}
	return err
}

// askAndAwait returns the backup that the manager names in its answer.
func (r requester) askAndAwait(ctx context.Context, annotation, value, condition string) (backup controlplanev1.BackupName, err error) {
	if err := r.host.Ask(ctx, r.plane, annotation, value); err != nil {
		return "", err
	}
	err = r.follow(ctx, condition, func() (bool, error) {
		for _, answer := range r.plane.Status.Requests {
			if answer.Annotation != annotation || answer.Value != value {
				continue
			}
			if answer.FailureMessage != "" {
				return false, errors.New(answer.FailureMessage)
			}
			backup = answer.Backup
			return true, nil
		}
		return false, nil
	})
	return backup, err
}

// prepareMove calls the move off again if it cannot be made, so that the tenant is not left stopped.
func (r requester) prepareMove(ctx context.Context) error {
	if r.plane.Annotations[controlplanev1.PrepareMoveAnnotation] == "" {
		// Wait until the last attempt's refusal is gone, or it would be taken for this one's.
		err := r.follow(ctx, controlplanev1.MovableCondition, func() (bool, error) {
			return conditions.GetReason(r.plane, controlplanev1.MovableCondition) == controlplanev1.NotPreparedReason, nil
		})
		if err == nil {
			err = r.host.Ask(ctx, r.plane, controlplanev1.PrepareMoveAnnotation, connect.Nonce())
		}
		if err != nil {
			return err
		}
	}
	blocking := []string{
		controlplanev1.BoundClaimsReason, controlplanev1.NoBackupStoreReason, controlplanev1.InputUnusableReason,
		controlplanev1.ImmovableReason, controlplanev1.JobFailedReason,
	}
	return r.follow(ctx, controlplanev1.MovableCondition, func() (bool, error) {
		movable := conditions.Get(r.plane, controlplanev1.MovableCondition)
		if movable != nil && slices.Contains(blocking, movable.Reason) {
			if err := r.host.Ask(ctx, r.plane, controlplanev1.PrepareMoveAnnotation, ""); err != nil {
				return false, err
			}
			return false, errors.New("the cluster stays where it is: " + movable.Message)
		}
		if !conditions.IsTrue(r.plane, controlplanev1.MovableCondition) {
			return false, nil
		}
		r.host.Say("The cluster is stopped and backed up. Run clusterctl move, or start it again with --cancel-move.")
		return true, nil
	})
}
