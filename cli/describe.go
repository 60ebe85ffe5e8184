package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/output"
)

func describeCommand() *cobra.Command {
	var format string
	command := onHost(&cobra.Command{
		Use: "describe NAME", Short: "Show a tenant's components, quota, certificates and addons, and what is wrong", Args: oneArgument,
		ValidArgsFunction: completeClusters,
	}, func(ctx context.Context, h *connect.Host, args []string) error {
		if format != "" && format != "json" {
			return fmt.Errorf("--output %q is not known; use json, or leave it out", format)
		}
		parts, err := h.Tenant(args[0]).Parts(ctx)
		if err != nil {
			return err
		}
		if format == "json" {
			return output.JSON(h.Out, parts.Description())
		}
		var addons addonsv1.NestedAddonList
		unreadable := h.API.List(ctx, &addons, client.InNamespace(h.Namespace))
		return parts.Describe(h.Out, addons.Items, unreadable, time.Now())
	})
	command.Flags().StringVarP(&format, "output", "o", "", `"json" prints it for scripts`)
	completeFrom(command, "output", "json")
	return command
}
