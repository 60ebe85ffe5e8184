package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/output"
)

// exitCode ends the program as a command that it ran has ended.
type exitCode int

func (c exitCode) Error() string { return "exit status " + strconv.Itoa(int(c)) }

func connectCommand() *cobra.Command {
	var port uint16
	command := onHost(&cobra.Command{
		Use: "connect NAME [-- COMMAND...]", Short: "Reach a tenant's API through the host's", ValidArgsFunction: completeClusters,
		Example: "  nestling connect dev -- kubectl get pods\n  nestling connect dev -- bash\n  nestling connect dev",
		Args: func(command *cobra.Command, args []string) error {
			if command.ArgsLenAtDash() == 1 {
				return nil
			}
			return oneArgument(command, args)
		},
	}, func(ctx context.Context, h *connect.Host, args []string) error {
		return connectTo(ctx, h, args[0], port, args[1:])
	})
	command.Flags().Uint16Var(&port, "port", 0, "the port on 127.0.0.1 (default a free one)")
	return command
}

func connectTo(ctx context.Context, h *connect.Host, name string, port uint16, command []string) error {
	opened, err := h.Tenant(name).Tunnel(ctx, port)
	if err != nil {
		return err
	}
	defer opened.Close()
	dir, err := os.MkdirTemp("", "nestling-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "kubeconfig")
	if err := clientcmd.WriteToFile(*opened.Kubeconfig, file); err != nil {
		return err
	}
	complain := func(err error) { h.Say("nestling: %v", err) }
	if len(command) == 0 {
		h.Say("Connected until you press Ctrl-C. In another shell:")
		fmt.Fprintf(h.Out, "export KUBECONFIG=%s\n", output.ShellWord(file))
		return opened.Serve(ctx, complain)
	}
	// The command gets Ctrl-C too, and decides whether that ends it.
	go func() { _ = opened.Serve(context.WithoutCancel(ctx), complain) }()
	return runWith(ctx, file, command)
}

func runWith(ctx context.Context, kubeconfig string, args []string) error {
	command := exec.CommandContext(context.WithoutCancel(ctx), args[0], args[1:]...)
	command.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	if err := command.Start(); err != nil {
		return err
	}
	go func() {
		for received := range signals {
			if received == syscall.SIGTERM {
				_ = command.Process.Signal(received)
			}
		}
	}()
	return asExitCode(command.Wait())
}

func asExitCode(err error) error {
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitCode(max(failed.ExitCode(), 1))
	}
	return err
}
