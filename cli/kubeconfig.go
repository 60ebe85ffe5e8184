package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/internal/kubeconfig"
)

func kubeconfigCommand() *cobra.Command {
	return onHost(&cobra.Command{
		Use: "kubeconfig NAME", Short: "Print a tenant's admin kubeconfig", Args: oneArgument,
		ValidArgsFunction: completeClusters,
		Example:           "  nestling kubeconfig dev -n team-a > dev.kubeconfig",
	}, func(ctx context.Context, h *host, args []string) error {
		config, err := h.tenantKubeconfig(ctx, args[0])
		if err != nil {
			return err
		}
		return h.printKubeconfig(config)
	})
}

func (h *host) printKubeconfig(config *clientcmdapi.Config) error {
	content, err := clientcmd.Write(*config)
	if err == nil {
		_, err = h.out.Write(content)
	}
	return err
}

func (h *host) tenantKubeconfig(ctx context.Context, name string) (*clientcmdapi.Config, error) {
	if _, err := h.cluster(ctx, name); err != nil {
		return nil, err
	}
	config, err := h.readKubeconfig(ctx, kubeconfig.SecretName(name))
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the cluster %q has no kubeconfig yet; wait for it to be ready", name)
	}
	return config, err
}

// readKubeconfig returns the kubeconfig in a Secret. If the host is reached through a proxy, as the
// sandbox is, then so is an address that exists only inside the host.
func (h *host) readKubeconfig(ctx context.Context, secretName string) (*clientcmdapi.Config, error) {
	var secret corev1.Secret
	if err := h.Get(ctx, h.key(secretName), &secret); err != nil {
		return nil, err
	}
	config, err := kubeconfig.Parse(secret.Data[kubeconfig.SecretKey])
	if err != nil {
		return nil, fmt.Errorf("the Secret %q: %w", secret.Name, err)
	}
	return config, h.throughProxy(config)
}

func (h *host) throughProxy(config *clientcmdapi.Config) error {
	own, err := kubeconfig.EndpointOf(h.config)
	for _, cluster := range config.Clusters {
		if insideHost(cluster) {
			cluster.ProxyURL = own.ProxyURL
		}
	}
	return err
}

func insideHost(cluster *clientcmdapi.Cluster) bool { return strings.Contains(cluster.Server, ".svc:") }

// reachable reports whether a kubeconfig can work outside the host.
func reachable(config *clientcmdapi.Config) bool {
	for _, cluster := range config.Clusters {
		if insideHost(cluster) && cluster.ProxyURL == "" {
			return false
		}
	}
	return true
}
