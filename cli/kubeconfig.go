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
		Example: "  nestling kubeconfig dev -n team-a > dev.kubeconfig",
	}, func(ctx context.Context, h *host, args []string) error {
		config, err := h.tenantKubeconfig(ctx, args[0])
		if err != nil {
			return err
		}
		content, err := clientcmd.Write(*config)
		if err == nil {
			_, err = h.out.Write(content)
		}
		return err
	})
}

// tenantKubeconfig returns a tenant's kubeconfig. If the host is reached through a proxy, as the sandbox
// is, then so is an address that exists only inside the host.
func (h *host) tenantKubeconfig(ctx context.Context, name string) (*clientcmdapi.Config, error) {
	if _, err := h.cluster(ctx, name); err != nil {
		return nil, err
	}
	var secret corev1.Secret
	if err := h.Get(ctx, h.key(kubeconfig.SecretName(name)), &secret); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the cluster %q has no kubeconfig yet; wait for it to be ready", name)
	} else if err != nil {
		return nil, err
	}
	config, err := kubeconfig.Parse(secret.Data[kubeconfig.SecretKey])
	if err != nil {
		return nil, fmt.Errorf("the Secret %q: %w", secret.Name, err)
	}
	for _, cluster := range config.Clusters {
		if h.config.Proxy != nil && insideHost(cluster) {
			proxy, err := h.config.Proxy(nil)
			if err != nil {
				return nil, err
			}
			cluster.ProxyURL = proxy.String()
		}
	}
	return config, nil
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
