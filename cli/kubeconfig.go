package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/internal/kubeconfig"
)

func kubeconfigCommand() *cobra.Command {
	var internal bool
	command := onHost(&cobra.Command{
		Use: "kubeconfig NAME", Short: "Print a tenant's admin kubeconfig", Args: oneArgument, ValidArgsFunction: completeClusters,
		Example: "  nestling kubeconfig dev -n team-a > dev.kubeconfig",
	}, func(ctx context.Context, h *host, args []string) error {
		if !internal {
			h.awaitNewAddress(ctx, args[0])
		}
		config, err := h.tenantKubeconfig(ctx, args[0], internal)
		if err != nil {
			return err
		}
		if !internal && !reachable(config) {
			h.say("Note: this address exists only inside the host. From outside, use `nestling connect %s`, or set spec.expose.", args[0])
		}
		return h.printKubeconfig(config)
	})
	command.Flags().BoolVar(&internal, "internal", false, "print the one in Cluster API's Secret, and not the exposed one")
	return command
}

func (h *host) printKubeconfig(config *clientcmdapi.Config) error {
	content, err := clientcmd.Write(*config)
	if err == nil {
		_, err = h.out.Write(content)
	}
	return err
}

// tenantKubeconfig prefers the kubeconfig for a tenant's external address, unless told not to.
func (h *host) tenantKubeconfig(ctx context.Context, name string, internal bool) (*clientcmdapi.Config, error) {
	if _, err := h.cluster(ctx, name); err != nil {
		return nil, err
	}
	if !internal {
		if config, err := h.readKubeconfig(ctx, kubeconfig.ExternalSecretName(name), kubeconfig.SecretKey); err == nil {
			return config, nil
		}
	}
	config, err := h.readKubeconfig(ctx, kubeconfig.SecretName(name), kubeconfig.SecretKey)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the cluster %q has no kubeconfig yet; see `nestling describe %[1]s`", name)
	}
	return config, err
}

// readKubeconfig returns the kubeconfig in a Secret, from the preferred key if it has that. If the host is reached through a
// proxy, as the sandbox is, then so are its tenants.
func (h *host) readKubeconfig(ctx context.Context, secretName, preferred string) (*clientcmdapi.Config, error) {
	var secret corev1.Secret
	if err := h.Get(ctx, h.key(secretName), &secret); err != nil {
		return nil, err
	}
	if secret.Data[preferred] == nil {
		preferred = kubeconfig.SecretKey
	}
	config, err := kubeconfig.Parse(secret.Data[preferred])
	if err != nil {
		return nil, fmt.Errorf("the Secret %q: %w", secret.Name, err)
	}
	own, err := kubeconfig.EndpointOf(h.config)
	for _, cluster := range config.Clusters {
		cluster.ProxyURL = cmp.Or(cluster.ProxyURL, own.ProxyURL)
	}
	return config, err
}

// quickConnection is for one look at a tenant. It is nil if the tenant has no address that could work from here.
func (h *host) quickConnection(ctx context.Context, name string) *rest.Config {
	config, err := h.tenantKubeconfig(ctx, name, false)
	if err != nil || !reachable(config) {
		return nil
	}
	connection, err := clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
	if err != nil {
		return nil
	}
	connection.Timeout = 2 * time.Second
	return connection
}

// reachable reports whether a kubeconfig can work outside the host.
func reachable(config *clientcmdapi.Config) bool {
	endpoint := kubeconfig.Endpoint(config)
	return endpoint.ProxyURL != "" || !strings.Contains(endpoint.Server, ".svc:")
}
