package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	bootstraputil "k8s.io/cluster-bootstrap/token/util"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/jointoken"
)

func joinCommand() *cobra.Command {
	var lifetime time.Duration
	command := onHost(&cobra.Command{
		Use: "join-command NAME", Short: "Print the kubeadm command that makes a machine one of a tenant's dedicated nodes",
		Args: oneArgument, ValidArgsFunction: completeClusters,
	}, func(ctx context.Context, h *host, args []string) error {
		if lifetime < time.Minute {
			return errors.New("--ttl must be at least 1m")
		}
		return h.printJoinCommand(ctx, args[0], time.Now().Add(lifetime))
	})
	command.Flags().DurationVar(&lifetime, "ttl", time.Hour, "for how long the command's token lets machines join")
	return command
}

func (h *host) printJoinCommand(ctx context.Context, name string, expires time.Time) error {
	cluster, err := h.cluster(ctx, name)
	if err != nil {
		return err
	}
	parts := h.partsOf(ctx, cluster)
	switch joining := parts.step("", parts.nested, infrav1.NodesCanJoinCondition); {
	case parts.missing == nil && !parts.nested.IsDedicated():
		return fmt.Errorf("the cluster %q runs its pods on the host's nodes; create one with --nodes Dedicated", name)
	case !joining.done():
		return fmt.Errorf("no machine can join the cluster %q yet: %s", name, joining.Message)
	}
	admin, err := h.tenantKubeconfig(ctx, name, false)
	if err != nil {
		return err
	}
	config, err := clientcmd.NewDefaultClientConfig(*admin, &clientcmd.ConfigOverrides{Timeout: "20s"}).ClientConfig()
	if err != nil {
		return err
	}
	token, err := createJoinToken(ctx, config, expires)
	if err != nil {
		return err
	}
	authorities, err := cert.ParseCertsPEM(config.CAData)
	if err != nil {
		return err
	}
	h.say("Run this as root on each machine, before %s:", timestamp(metav1.NewTime(expires)))
	fmt.Fprintf(h.out, "kubeadm join %s --token %s --discovery-token-ca-cert-hash sha256:%x\n",
		shellWord(parts.nested.Spec.ControlPlaneEndpoint.String()), token, sha256.Sum256(authorities[0].RawSubjectPublicKeyInfo))
	return nil
}

func createJoinToken(ctx context.Context, config *rest.Config, expires time.Time) (string, error) {
	core, clientErr := corev1client.NewForConfig(config)
	token, tokenErr := bootstraputil.GenerateBootstrapToken()
	secret, err := jointoken.Secret(token, expires)
	if err = errors.Join(clientErr, tokenErr, err); err == nil {
		_, err = core.Secrets(secret.Namespace).Create(ctx, secret, metav1.CreateOptions{})
	}
	return token, err
}
