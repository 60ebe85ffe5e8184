package cli

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/output"
)

func accessCommand() *cobra.Command {
	return parent("access", "Hand out scoped kubeconfigs for clusters, and take them back",
		grantCommand(), accessListCommand(), revokeCommand(), tokenCommand())
}

// accessTarget says which cluster an access command is about, and who does the work.
type accessTarget struct {
	cluster string
	direct  bool
}

func (a *accessTarget) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&a.cluster, "cluster", "", "the Cluster, or with --client a context of your kubeconfig")
	command.Flags().BoolVar(&a.direct, "client", false, "work straight from this machine, without a manager; nothing is renewed")
	completeCluster := func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if a.direct {
			return completeContexts(command, args, typed)
		}
		return completeClusters(command, nil, typed)
	}
	cobra.CheckErr(command.RegisterFlagCompletionFunc("cluster", completeCluster))
}

func accessListCommand() *cobra.Command {
	var target accessTarget
	command := onHost(&cobra.Command{
		Use: "list", Short: "List credentials; with --client, those in each context of your kubeconfig", Args: cobra.NoArgs,
	}, func(ctx context.Context, h *connect.Host, _ []string) error {
		if target.direct {
			return listDirectly(ctx, h.Out, h.Kubeconfig, target.cluster)
		}
		var credentials addonsv1.NestedCredentialList
		if err := h.API.List(ctx, &credentials, client.InNamespace(h.Namespace)); err != nil {
			return err
		}
		rows := [][]string{{"NAME", "CLUSTER", "SECRET", "READY", "EXPIRES"}}
		for _, credential := range credentials.Items {
			if cluster := credential.Spec.ClusterRef.Name; target.cluster == "" || target.cluster == cluster {
				ready := strconv.FormatBool(conditions.IsTrue(&credential, clusterv1.ReadyCondition))
				expires := output.Timestamp(credential.Status.ExpirationTime)
				rows = append(rows, []string{credential.Name, cluster, string(credential.Status.SecretName), ready, expires})
			}
		}
		return output.Table(h.Out, rows)
	})
	target.addFlags(command)
	return command
}

func revokeCommand() *cobra.Command {
	var target accessTarget
	command := onHost(&cobra.Command{
		Use: "revoke NAME", Short: "End a credential's tokens and rights", Args: oneArgument,
		ValidArgsFunction: completeNames(&addonsv1.NestedCredentialList{}),
	}, func(ctx context.Context, h *connect.Host, args []string) error {
		if target.direct {
			return revokeDirectly(ctx, h, args[0], target.cluster)
		}
		credential := &addonsv1.NestedCredential{}
		if err := h.API.Get(ctx, h.Key(args[0]), credential); err != nil {
			return err
		}
		if cluster := credential.Spec.ClusterRef.Name; target.cluster != "" && target.cluster != cluster {
			return fmt.Errorf("the credential %q is for the cluster %q; leave out --cluster", args[0], cluster)
		}
		if err := h.API.Delete(ctx, credential); err != nil {
			return err
		}
		if !h.AwaitGone(ctx, credential, time.Minute) {
			cause := conditions.GetMessage(credential, clusterv1.ReadyCondition)
			if conditions.IsTrue(credential, clusterv1.PausedCondition) {
				cause = conditions.GetMessage(credential, clusterv1.PausedCondition)
			}
			return fmt.Errorf("the credential is not revoked yet, and the manager keeps trying: %s", cause)
		}
		fmt.Fprintf(h.Out, "%s revoked\n", args[0])
		return nil
	})
	target.addFlags(command)
	return command
}
