// Package cli holds the commands of nestling, and wires the other packages to them.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"nestling.example/nestling/internal/logging"
	"nestling.example/nestling/internal/version"
)

// Main runs the command that the arguments name, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second interrupt ends the program at once.
	err := newRoot().ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		return 1
	}
	return 0
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:              "nestling",
		Short:            "Kubernetes clusters made of a few pods in a host cluster",
		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: func(*cobra.Command, []string) { logging.Silence() },
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Tenants:", []*cobra.Command{
			createCommand(), listCommand(), describeCommand(), kubeconfigCommand(), connectCommand(), deleteCommand(),
			checkoutCommand(), sleepCommand(), wakeCommand(), accessCommand(), backupCommand(), restoreCommand(), usageCommand(),
			joinCommand(),
		}},
		{"The provider:", []*cobra.Command{installCommand(), uninstallCommand(), imagesCommand(), doctorCommand()}},
		{"Trying it out:", []*cobra.Command{demoCommand(), sandboxCommand()}},
		{"What the pods run:", []*cobra.Command{
			managerCommand(), agentCommand(), statsCommand(), issuerCommand(), activatorCommand(),
			helmCommand(), setupCommand(), probeCommand(), snapshotCommand(), frontCommand(), relayCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			fmt.Fprintln(command.OutOrStdout(), "nestling", version.Nestling())
		},
	})
	return root
}

// oneArgument is cobra.ExactArgs(1) with an error that shows the usage.
func oneArgument(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("expected one argument, got %d; use: %s", len(args), command.UseLine())
	}
	return nil
}

// parent returns a command that only holds others. Unlike cobra's default, it fails on an unknown one.
func parent(name, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(children...)
	return command
}

func hidden(command *cobra.Command) *cobra.Command {
	command.Hidden = true
	return command
}
