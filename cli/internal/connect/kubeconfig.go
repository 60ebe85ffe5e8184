package connect

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/internal/kubeconfig"
)

// ReadKubeconfig returns the kubeconfig in a Secret, from the preferred key if it has that. If the host is reached through a
// proxy, as the sandbox is, then so are its tenants.
func (h *Host) ReadKubeconfig(ctx context.Context, secretName, preferred string) (*clientcmdapi.Config, error) {
	var secret corev1.Secret
	if err := h.API.Get(ctx, h.Key(secretName), &secret); err != nil {
		return nil, err
	}
	if secret.Data[preferred] == nil {
		preferred = kubeconfig.SecretKey
	}
	return h.kubeconfigIn(&secret, preferred)
}

func (h *Host) kubeconfigIn(secret *corev1.Secret, key string) (*clientcmdapi.Config, error) {
	config, err := kubeconfig.Parse(secret.Data[key])
	if err != nil {
		return nil, fmt.Errorf("the Secret %q: %w", secret.Name, err)
	}
	own, err := kubeconfig.EndpointOf(h.Config)
	for _, cluster := range config.Clusters {
		cluster.ProxyURL = cmp.Or(cluster.ProxyURL, own.ProxyURL)
	}
	return config, err
}

// PrintKubeconfig writes one as the command's result.
func (h *Host) PrintKubeconfig(config *clientcmdapi.Config) error {
	content, err := clientcmd.Write(*config)
	if err == nil {
		_, err = h.Out.Write(content)
	}
	return err
}

// IsReachable reports whether a kubeconfig can work outside the host.
func IsReachable(config *clientcmdapi.Config) bool {
	endpoint := kubeconfig.Endpoint(config)
	return endpoint.ProxyURL != "" || !strings.Contains(endpoint.Server, ".svc:")
}

// Login returns the settings for a client of a kubeconfig's cluster. A timeout of 0 means none.
func Login(config *clientcmdapi.Config, timeout time.Duration) (*rest.Config, error) {
	return clientcmd.NewDefaultClientConfig(*config, &clientcmd.ConfigOverrides{Timeout: timeout.String()}).ClientConfig()
}
