package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"

	"nestling.example/nestling/cli/internal/output"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/tenant"
)

func sandboxCommand() *cobra.Command {
	return parent("sandbox", "Run a real host on this machine, without Docker",
		sandboxUpCommand(), machineCommand(),
		inSandbox(&cobra.Command{Use: "down", Short: "Stop the sandbox and remove all that is in it", Args: cobra.NoArgs},
			func(command *cobra.Command, box *sandbox.Sandbox, _ []string) error {
				return box.Down(command.Context())
			}),
		inSandbox(&cobra.Command{Use: "status", Short: "Show how the sandbox is doing", Args: cobra.NoArgs},
			func(command *cobra.Command, box *sandbox.Sandbox, _ []string) error {
				return sandboxStatus(command.Context(), box, command.OutOrStdout())
			}),
		inSandbox(&cobra.Command{Use: "kubeconfig", Short: "Print the sandbox's admin kubeconfig", Args: cobra.NoArgs}, sandboxKubeconfig),
		inSandbox(&cobra.Command{Use: "load-image TARBALL|REFERENCE", Short: "Put an image into the sandbox", Args: oneArgument},
			func(command *cobra.Command, box *sandbox.Sandbox, args []string) error {
				return box.LoadImage(command.Context(), args[0])
			}),
		hidden(daemonCommand("init", "Be the sandbox's first process", func(context.Context) error { return node.Init() })),
	)
}

// inSandbox makes a command run with the sandbox that --name chooses.
func inSandbox(command *cobra.Command, run func(*cobra.Command, *sandbox.Sandbox, []string) error) *cobra.Command {
	name := command.Flags().String("name", sandbox.DefaultName,
		"which sandbox, if there are several; they live under $"+sandbox.HomeVariable+" or the user's cache folder")
	command.RunE = func(command *cobra.Command, args []string) error {
		box, err := sandbox.Open(*name, command.ErrOrStderr())
		if err != nil {
			return err
		}
		return run(command, box, args)
	}
	return command
}

func sandboxUpCommand() *cobra.Command {
	up := &cobra.Command{Use: "up", Short: "Start the sandbox, with the provider installed", Args: cobra.NoArgs}
	parts := up.Flags().StringSlice("parts", sandbox.DefaultParts, "what to install on the plain host")
	var options sandbox.Options
	up.Flags().StringVar(&options.Kubernetes, "kubernetes-version", "", "the host's version, such as 1.37 (default "+version.Kubernetes+")")
	up.Flags().IntVar(&options.Nodes, "nodes", 0, "how many nodes, 1 or 2 (default 1)")
	up.Flags().BoolVar(&options.IgnoreNetworkPolicies, "ignore-network-policies", false,
		"start a host that does not enforce NetworkPolicies")
	up.Flags().BoolVar(&options.NodeLocalDNS, "node-local-dns", false, "start a host whose pods ask a DNS cache on their node")
	up.Flags().StringVar(&options.ServiceRange, "service-range", "", "a smaller range at 10.96.0.0, for testing a move between two hosts")
	cobra.CheckErr(up.Flags().MarkHidden("service-range"))
	return inSandbox(up, func(command *cobra.Command, box *sandbox.Sandbox, _ []string) error {
		if err := box.Up(command.Context(), options, *parts...); err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "The sandbox is ready. Go on with:\n  export KUBECONFIG=%s\n",
			output.ShellWord(box.KubeconfigFile()))
		return nil
	})
}

func sandboxKubeconfig(command *cobra.Command, box *sandbox.Sandbox, _ []string) error {
	if _, err := box.PID(); err != nil {
		return err
	}
	content, err := os.ReadFile(box.KubeconfigFile())
	if err == nil {
		_, err = command.OutOrStdout().Write(content)
	}
	return err
}

func sandboxStatus(ctx context.Context, box *sandbox.Sandbox, out io.Writer) error {
	pid, err := box.PID()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "Running:\tprocess %d\nFolder:\t%s\n", pid, box.Dir())
	host, err := box.Client()
	if err != nil {
		return err
	}
	var deployments appsv1.DeploymentList
	if err := host.List(ctx, &deployments); err != nil {
		return fmt.Errorf("the sandbox's API does not answer: %w", err)
	}
	for _, part := range deployments.Items {
		if part.Labels[tenant.Label] == "" {
			fmt.Fprintf(table, "%s/%s:\t%d of %d ready\n", part.Namespace, part.Name, part.Status.ReadyReplicas, *part.Spec.Replicas)
		}
	}
	return nil
}
