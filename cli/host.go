package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"

	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/output"
)

// onHost makes a command run with the host that kubectl's flags choose.
func onHost(command *cobra.Command, run func(ctx context.Context, h *connect.Host, args []string) error) *cobra.Command {
	command.RunE = func(command *cobra.Command, args []string) error {
		h, err := hostOf(command)
		if err != nil {
			return err
		}
		return explain(run(command.Context(), h, args))
	}
	return withHostFlags(command)
}

// withHostFlags adds kubectl's flags for choosing a cluster, a user and a namespace.
func withHostFlags(command *cobra.Command) *cobra.Command {
	flags := &genericclioptions.ConfigFlags{
		KubeConfig: new(""), Context: new(""), Namespace: new(""),
		Impersonate: new(""), ImpersonateGroup: new([]string{}), Timeout: new("0"),
	}
	flags.AddFlags(command.Flags())
	cobra.CheckErr(command.RegisterFlagCompletionFunc("context", completeContexts))
	completeNamespace := func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completeNames(&corev1.NamespaceList{})(command, nil, typed)
	}
	cobra.CheckErr(command.RegisterFlagCompletionFunc("namespace", completeNamespace))
	return command
}

func kubeconfigLoader(command *cobra.Command) clientcmd.ClientConfig {
	flag := func(name string) string { return command.Flag(name).Value.String() }
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = flag("kubeconfig")
	overrides := &clientcmd.ConfigOverrides{CurrentContext: flag("context"), Timeout: flag("request-timeout")}
	overrides.Context.Namespace, overrides.AuthInfo.Impersonate = flag("namespace"), flag("as")
	overrides.AuthInfo.ImpersonateGroups, _ = command.Flags().GetStringArray("as-group")
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

func hostOf(command *cobra.Command) (*connect.Host, error) {
	h, err := connect.ToHost(kubeconfigLoader(command), consoleOf(command))
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no host is configured; " +
			"set KUBECONFIG or pass --kubeconfig (`nestling sandbox kubeconfig` prints the sandbox's)")
	}
	return h, err
}

func consoleOf(command *cobra.Command) output.Console {
	return output.Console{Out: command.OutOrStdout(), Progress: command.ErrOrStderr()}
}

func explain(err error) error {
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the host lacks Cluster API or Nestling (see `nestling install`): %w", err)
	}
	return err
}
