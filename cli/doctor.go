package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/doctor"
	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/fence"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/version"
)

func doctorCommand() *cobra.Command {
	var (
		visit      doctor.Visit
		kubernetes string
	)
	command := onHost(&cobra.Command{
		Use: "doctor", Short: "Try the host with throwaway pods and a throwaway tenant", Args: cobra.NoArgs,
	}, func(ctx context.Context, h *connect.Host, _ []string) error {
		hostVersion, err := checkVersion(ctx, h)
		if err != nil {
			return err
		}
		if err := prepareVisit(ctx, h, &visit); err != nil {
			return err
		}
		kubernetes = cmp.Or(kubernetes, version.Nearest(hostVersion).Kubernetes)
		visit.Tenants = throwaway{*h, kubernetes, max(visit.Patience, connect.DefaultTimeout)}
		var failed []string
		err = visit.Run(ctx, func(finding doctor.Finding) {
			switch {
			case finding.Problem == nil:
				fmt.Fprintf(h.Out, "✓ %s\n", finding.Subject)
			case finding.Optional:
				fmt.Fprintf(h.Out, "! %s: %v\n", finding.Subject, finding.Problem)
			default:
				fmt.Fprintf(h.Out, "✗ %s: %v\n", finding.Subject, finding.Problem)
				failed = append(failed, finding.Subject)
			}
		})
		if err == nil && len(failed) > 0 {
			err = errors.New("the host is not fit for tenants: " + strings.Join(failed, ", "))
		}
		return err
	})
	command.Flags().StringVar(&visit.Image, "image", "", "Nestling's image; the default is the installed manager's, or else this version's")
	command.Flags().StringVar(&kubernetes, "kubernetes-version", "", "the throwaway tenant's version; the default suits the host")
	command.Flags().DurationVar(&visit.Patience, "timeout", 2*time.Minute,
		"how long each check may take; the tenant gets at least five minutes to start")
	return command
}

// prepareVisit takes the image and its pull Secrets from the manager, and the nameservers from the policies,
// as far as Nestling is installed.
func prepareVisit(ctx context.Context, h *connect.Host, visit *doctor.Visit) error {
	visit.Host, visit.Config = h.API, h.Config
	var manager appsv1.Deployment
	if h.API.Get(ctx, client.ObjectKey{Namespace: config.Namespace, Name: config.ManagerName}, &manager) == nil {
		visit.Image = cmp.Or(visit.Image, manager.Spec.Template.Spec.Containers[0].Image)
	}
	visit.Image = cmp.Or(visit.Image, managerImage(""))
	for _, ref := range manager.Spec.Template.Spec.ImagePullSecrets {
		var secret corev1.Secret
		key := client.ObjectKey{Namespace: config.Namespace, Name: ref.Name}
		if err := h.API.Get(ctx, key, &secret); client.IgnoreNotFound(err) != nil {
			return err
		} else if err == nil {
			visit.PullSecrets = append(visit.PullSecrets, secret)
		}
	}
	var (
		policies infrav1.NestedPolicyList
		planned  fence.Fence
	)
	_ = h.API.List(ctx, &policies)
	for _, policy := range policies.Items {
		planned.Nameservers = append(planned.Nameservers, fence.Prefixes(policy.Spec.Enforce.Nameservers...)...)
	}
	visit.DNSRules = func(dns platform.DNS) []networkingv1.NetworkPolicyEgressRule {
		planned.HostDNS = dns
		return planned.ToHostDNS()
	}
	return nil
}
