package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/internal/tunnel"
	"nestling.example/nestling/tenant"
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
	}, func(ctx context.Context, h *host, args []string) error {
		return h.connectTo(ctx, args[0], port, args[1:])
	})
	command.Flags().Uint16Var(&port, "port", 0, "the port on 127.0.0.1 (default a free one)")
	return command
}

// apiServerOf is the far end of a tunnel to a tenant.
func (h *host) apiServerOf(name string) tunnel.Target {
	selector := labels.Set(tenant.Cluster{Namespace: h.namespace, Name: name}.Selector(tenant.APIServer)).String()
	return tunnel.Target{
		Config: h.config, Namespace: h.namespace, Selector: selector, Port: tenant.APIServerPort,
		Start: func(ctx context.Context) error { return h.wakeIfIdle(ctx, name) },
	}
}

func (h *host) tunnelledKubeconfig(ctx context.Context, name string, nearEnd net.Addr) (*clientcmdapi.Config, error) {
	config, err := h.tenantKubeconfig(ctx, name, true)
	if err == nil {
		err = h.wakeIfIdle(ctx, name) // A client's first handshake would not wait for that.
	}
	if err != nil {
		return nil, err
	}
	for _, cluster := range config.Clusters {
		if original, err := url.Parse(cluster.Server); err == nil {
			cluster.TLSServerName = original.Hostname() // The certificate depends on the name that is asked for.
		}
		cluster.Server, cluster.ProxyURL = "https://"+nearEnd.String(), ""
	}
	return config, nil
}

func (h *host) connectTo(ctx context.Context, name string, port uint16, command []string) error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
	if err != nil {
		return err
	}
	defer listener.Close()
	config, err := h.tunnelledKubeconfig(ctx, name, listener.Addr())
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "nestling-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "kubeconfig")
	if err := clientcmd.WriteToFile(*config, file); err != nil {
		return err
	}
	target := h.apiServerOf(name)
	complain := func(err error) { h.say("nestling: %v", err) }
	if len(command) == 0 {
		h.say("Connected until you press Ctrl-C. In another shell:")
		fmt.Fprintf(h.out, "export KUBECONFIG=%s\n", shellWord(file))
		return target.Serve(ctx, listener, complain)
	}
	// The command gets Ctrl-C too, and decides whether that ends it.
	go func() { _ = target.Serve(context.WithoutCancel(ctx), listener, complain) }()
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
