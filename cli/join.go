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
	"k8s.io/client-go/util/cert"
	bootstraputil "k8s.io/cluster-bootstrap/token/util"

	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/output"
	"nestling.example/nestling/internal/jointoken"
)

func joinCommand() *cobra.Command {
	var lifetime time.Duration
	command := onHost(&cobra.Command{
		Use: "join-command NAME", Short: "Print the kubeadm command that makes a machine one of a tenant's dedicated nodes",
		Args: oneArgument, ValidArgsFunction: completeClusters,
	}, func(ctx context.Context, h *connect.Host, args []string) error {
		if lifetime < time.Minute {
			return errors.New("--ttl must be at least 1m")
		}
		return printJoinCommand(ctx, h, args[0], time.Now().Add(lifetime))
	})
	command.Flags().DurationVar(&lifetime, "ttl", time.Hour, "for how long the command's token lets machines join")
	return command
}

func printJoinCommand(ctx context.Context, h *connect.Host, name string, expires time.Time) error {
	parts, err := h.Tenant(name).Parts(ctx)
	switch {
	case err != nil:
		return err
	case parts.Missing == nil && !parts.Nested.IsDedicated():
		return fmt.Errorf("the cluster %q runs its pods on the host's nodes; create one with --nodes Dedicated", name)
	case !parts.Joining().Done():
		return fmt.Errorf("no machine can join the cluster %q yet: %s", name, parts.Joining().Message)
	}
	admin, err := h.Tenant(name).Kubeconfig(ctx, false)
	if err != nil {
		return err
	}
	config, err := connect.Login(admin, 20*time.Second)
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
	h.Say("Run this as root on each machine, before %s:", output.Timestamp(metav1.NewTime(expires)))
	fmt.Fprintf(h.Out, "kubeadm join %s --token %s --discovery-token-ca-cert-hash sha256:%x\n",
		output.ShellWord(parts.Nested.Spec.ControlPlaneEndpoint.String()), token, sha256.Sum256(authorities[0].RawSubjectPublicKeyInfo))
	return nil
}

func createJoinToken(ctx context.Context, config *rest.Config, expires time.Time) (string, error) {
	core, clientErr := corev1client.NewForConfig(config)
	token, tokenErr := bootstraputil.GenerateBootstrapToken()
	secret, err := jointoken.Secret(token, expires)
	if err := errors.Join(clientErr, tokenErr, err); err != nil {
		return "", err
	}
	_, err = core.Secrets(secret.Namespace).Create(ctx, secret, metav1.CreateOptions{})
	return token, err
}
