package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent"
	"nestling.example/nestling/cli/internal/doctor"
	"nestling.example/nestling/controlplane"
	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/internal/logging"
	"nestling.example/nestling/internal/serve"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/manager"
	"nestling.example/nestling/servers/activator"
	"nestling.example/nestling/servers/front"
	"nestling.example/nestling/servers/issuer"
	"nestling.example/nestling/servers/relay"
	"nestling.example/nestling/servers/stats"
)

func daemonCommand(name, short string, run func(context.Context) error) *cobra.Command {
	var verbosity int8
	command := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		PersistentPreRunE: func(*cobra.Command, []string) error { return errors.Join(logging.Start(verbosity), stayInHost()) },
		RunE:              func(command *cobra.Command, _ []string) error { return run(command.Context()) },
	}
	command.Flags().Int8VarP(&verbosity, "verbosity", "v", 0, "how much to log, from 0 to 5")
	return command
}

func managerCommand() *cobra.Command {
	options := manager.Options{Clock: clock.RealClock{}, Proxy: proxyForClusters()}
	command := daemonCommand("manager", "Run the provider's controllers", func(ctx context.Context) (err error) {
		options.Pod = client.ObjectKey{Namespace: os.Getenv("POD_NAMESPACE"), Name: os.Getenv("POD_NAME")}
		if options.Pod.Namespace == "" || options.Pod.Name == "" {
			return errors.New("the manager must run in a pod on the host, with POD_NAMESPACE and POD_NAME set")
		}
		options.Host, err = ctrl.GetConfig()
		if err != nil {
			return err
		}
		return manager.Run(ctx, options)
	})
	command.Flags().IntVar(&options.ConcurrentUpgrades, "concurrent-upgrades", 3,
		"how many tenants' control planes a new Nestling restarts at once")
	command.Flags().StringVar(&options.Namespace, "namespace", "", "the only namespace whose clusters it runs; the default is all")
	command.Flags().StringVar(&options.ImageRepository, "image-repository", version.OfficialRegistry,
		"where the images of a control plane come from, unless its spec says")
	return command
}

func agentCommand() *cobra.Command {
	var options agent.Options
	command := daemonCommand("agent", "Run the vn-agent of the tenant that its certificate names", func(ctx context.Context) error {
		// This reads the token file again as the kubelet renews it.
		host, err := rest.InClusterConfig()
		if err != nil {
			return fmt.Errorf("the agent must run in a pod on the host: %w", err)
		}
		options.Host, options.PodIP = host, os.Getenv("POD_IP")
		return agent.Run(ctx, options)
	})
	flags := command.Flags()
	flags.StringVar(&options.ConfigFile, "config", "", "the configuration that the manager wrote")
	flags.StringVar(&options.CertFile, "tls-cert", "", "the agent's certificate, whose CN is the tenant ID")
	flags.StringVar(&options.KeyFile, "tls-key", "", "the key of that certificate")
	flags.StringVar(&options.CAFile, "ca", "", "the tenant's CA certificates")
	flags.StringVar(&options.FrontProxyCAFile, "front-proxy-ca", "", "the CA by which the API server is known when it relays a request")
	for _, name := range []string{"config", "tls-cert", "tls-key", "ca", "front-proxy-ca"} {
		cobra.CheckErr(command.MarkFlagRequired(name))
	}
	return command
}

func helmCommand() *cobra.Command {
	return hidden(&cobra.Command{
		Use: "helm TASK", Short: "Do one of the addon controller's Helm tasks", Args: oneArgument,
		PreRunE: func(*cobra.Command, []string) error { return bypassProxy(serviceNames) },
		RunE:    func(command *cobra.Command, args []string) error { return helm.Run(command.Context(), args[0]) },
	})
}

// serverCommand is a daemonCommand that needs nothing but the host's API and its own namespace.
func serverCommand(name, short string, run func(context.Context, serve.Options) error) *cobra.Command {
	return daemonCommand(name, short, func(ctx context.Context) error {
		host, err := rest.InClusterConfig()
		if err != nil {
			return fmt.Errorf("it must run in a pod on the host: %w", err)
		}
		return run(ctx, serve.Options{Host: host, Namespace: os.Getenv("POD_NAMESPACE")})
	})
}

func statsCommand() *cobra.Command {
	return serverCommand("stats", "Give each agent the kubelets' statistics of its own pods", stats.Run)
}

func issuerCommand() *cobra.Command {
	return serverCommand("issuer", "Publish the keys by which others verify tenants' tokens", issuer.Run)
}

func activatorCommand() *cobra.Command {
	return serverCommand("activator", "Wake a sleeping tenant when somebody calls it", activator.Run)
}

func frontCommand() *cobra.Command {
	var server front.Front
	command := daemonCommand("front", "Share an API server's port with konnectivity", server.Run)
	command.Flags().StringVar(&server.CertFile, "tls-cert", "", "the API server's certificate")
	command.Flags().StringVar(&server.KeyFile, "tls-key", "", "the key of that certificate")
	command.Flags().StringVar(&server.Kubeconfig, "kubeconfig", "", "the login with which it approves the kubelets' certificates")
	command.Flags().StringSliceVar(&server.ServiceRanges, "service-ranges", nil, "the tenant's, of which no kubelet gets an address")
	return hidden(command)
}

func relayCommand() *cobra.Command {
	var server relay.Relay
	command := daemonCommand("relay", "Lead a dedicated node's pods to their API", server.Run)
	command.Flags().StringVar(&server.Server, "server", "", "the tenant's endpoint")
	command.Flags().StringVar(&server.CAFile, "ca", "", "the tenant's CA certificates")
	return hidden(command)
}

func setupCommand() *cobra.Command {
	var setup agent.Setup
	command := &cobra.Command{
		Use: "setup [HOST_NAMESPACE DOMAIN]", Short: "Prepare a tenant's pod, as its first init container", Args: cobra.MaximumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 2 {
				setup.HostNamespace, setup.Domain = args[0], args[1]
			}
			return setup.Run(command.Context())
		},
	}
	command.Flags().StringVar(&setup.AgentIP, "agent", "", "wait until the pod's NetworkPolicies hold, by dialling this address")
	command.Flags().BoolVar(&setup.AgentIsOpen, "agent-is-open", false, "the policies close none of the agent's ports to the pod")
	return hidden(command)
}

func snapshotCommand() *cobra.Command {
	return hidden(&cobra.Command{
		Use: "snapshot TASK", Short: "Do one step of a backup or a restore", Args: oneArgument,
		PreRunE: func(*cobra.Command, []string) error { return bypassProxy(serviceNames) },
		RunE: func(command *cobra.Command, args []string) error {
			return controlplane.RunBackupTask(command.Context(), args[0], "", command.OutOrStdout())
		},
	})
}

func probeCommand() *cobra.Command {
	return hidden(&cobra.Command{
		Use: "probe ACTION TARGET", Short: "Do one of the doctor's actions in a pod", Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			return doctor.Probe(command.Context(), args[0], args[1])
		},
	})
}
