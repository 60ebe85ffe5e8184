package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/node"
)

func machineCommand() *cobra.Command {
	start := &cobra.Command{Use: "start", Short: "Start a machine that has a kubelet and kubeadm", Args: cobra.NoArgs}
	kubernetes := start.Flags().String("kubernetes-version", version.Kubernetes, "that of the tenant which it is to join")
	run := &cobra.Command{
		Use: "run -- COMMAND...", Short: "Run a shell command on a machine", Args: cobra.MinimumNArgs(1),
		Example: "  nestling sandbox machine run -- $(nestling join-command lab)",
	}
	return parent("machine", "Run a machine that can join a tenant with dedicated nodes",
		onMachine(start, func(command *cobra.Command, box *sandbox.Sandbox, machine node.Node, _ []string) error {
			resolved, err := version.Resolve(*kubernetes)
			if err != nil {
				return fmt.Errorf("--kubernetes-version %w", err)
			}
			return box.StartMachine(command.Context(), machine, resolved)
		}),
		onMachine(run, func(command *cobra.Command, box *sandbox.Sandbox, machine node.Node, args []string) error {
			script, err := box.OnMachine(command.Context(), machine, strings.Join(args, " "))
			if err != nil {
				return err
			}
			script.Stdin, script.Stdout, script.Stderr = command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()
			return asExitCode(script.Run())
		}),
		onMachine(&cobra.Command{Use: "remove", Short: "Stop a machine and remove all that is on it", Args: cobra.NoArgs},
			func(command *cobra.Command, box *sandbox.Sandbox, machine node.Node, _ []string) error {
				return box.RemoveMachine(command.Context(), machine)
			}),
	)
}

func onMachine(command *cobra.Command, run func(*cobra.Command, *sandbox.Sandbox, node.Node, []string) error) *cobra.Command {
	number := command.Flags().Int("number", 1, "which machine, 1 or 2")
	return inSandbox(command, func(command *cobra.Command, box *sandbox.Sandbox, args []string) error {
		if *number < 1 || *number > len(node.Machines) {
			return errors.New("--number must be 1 or 2")
		}
		return run(command, box, node.Machines[*number-1], args)
	})
}
