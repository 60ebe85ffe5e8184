package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientauthv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/internal/kubeconfig"
)

func printCredential(ctx context.Context, h *connect.Host, credential *addonsv1.NestedCredential, options grantOptions) error {
	if credential.Spec.Format == addonsv1.FormatArgoCD {
		return fmt.Errorf("the NestedCredential %q is Argo CD's, and has no kubeconfig to print; grant another", credential.Name)
	}
	key := kubeconfig.ExternalKey
	if options.internal {
		key = kubeconfig.SecretKey
	}
	config, err := h.ReadKubeconfig(ctx, string(credential.Status.SecretName), key)
	if err != nil {
		return err
	}
	if !options.internal && !connect.IsReachable(config) {
		h.Say("Note: this address exists only inside the host. To use it from outside, set the NestedCluster's spec.expose.")
	}
	if options.exec {
		plugin, err := tokenPlugin(h, options.command, string(credential.Status.SecretName))
		if err != nil {
			return err
		}
		for name := range config.AuthInfos {
			config.AuthInfos[name] = &clientcmdapi.AuthInfo{Exec: plugin}
		}
	}
	return h.PrintKubeconfig(config)
}

// tokenPlugin names the host's kubeconfig and context, since it will run where the cluster's own are the current ones.
func tokenPlugin(h *connect.Host, command *cobra.Command, secret string) (*clientcmdapi.ExecConfig, error) {
	var files []string
	for _, file := range kubeconfigLoader(command).ConfigAccess().GetLoadingPrecedence() {
		absolute, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		files = append(files, absolute)
	}
	hostContext := cmp.Or(command.Flag("context").Value.String(), h.Kubeconfig.CurrentContext)
	return &clientcmdapi.ExecConfig{
		APIVersion: clientauthv1.SchemeGroupVersion.String(), InteractiveMode: clientcmdapi.IfAvailableExecInteractiveMode,
		Command: "nestling", Args: []string{"access", "token", secret, "--namespace=" + h.Namespace, "--context=" + hostContext},
		Env: []clientcmdapi.ExecEnvVar{
			{Name: clientcmd.RecommendedConfigPathEnvVar, Value: strings.Join(files, string(filepath.ListSeparator))},
		},
		InstallHint: "Put the program nestling on your PATH.",
	}, nil
}

func tokenCommand() *cobra.Command {
	return onHost(&cobra.Command{
		Use: "token SECRET", Short: "Print a credential's current token, as a kubeconfig's exec plugin does", Args: oneArgument,
	}, func(ctx context.Context, h *connect.Host, args []string) error {
		token, keepUntil, err := h.CurrentToken(ctx, args[0])
		if err != nil {
			return err
		}
		return json.NewEncoder(h.Out).Encode(clientauthv1.ExecCredential{
			TypeMeta: metav1.TypeMeta{APIVersion: clientauthv1.SchemeGroupVersion.String(), Kind: "ExecCredential"},
			Status:   &clientauthv1.ExecCredentialStatus{Token: token, ExpirationTimestamp: new(metav1.NewTime(keepUntil))},
		})
	})
}
