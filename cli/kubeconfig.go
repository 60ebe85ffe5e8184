package cli

import (
	"context"

	"github.com/spf13/cobra"

	"nestling.example/nestling/cli/internal/connect"
)

func kubeconfigCommand() *cobra.Command {
	var internal bool
	command := onHost(&cobra.Command{
		Use: "kubeconfig NAME", Short: "Print a tenant's admin kubeconfig", Args: oneArgument, ValidArgsFunction: completeClusters,
		Example: "  nestling kubeconfig dev -n team-a > dev.kubeconfig",
	}, func(ctx context.Context, h *connect.Host, args []string) error {
		if !internal {
			h.Tenant(args[0]).AwaitNewAddress(ctx)
		}
		config, err := h.Tenant(args[0]).Kubeconfig(ctx, internal)
		if err != nil {
			return err
		}
		if !internal && !connect.IsReachable(config) {
			h.Say("Note: this address exists only inside the host. From outside, use `nestling connect %s`, or set spec.expose.", args[0])
		}
		return h.PrintKubeconfig(config)
	})
	command.Flags().BoolVar(&internal, "internal", false, "print the one in Cluster API's Secret, and not the exposed one")
	return command
}
