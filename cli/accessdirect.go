package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/cli/internal/output"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/scheme"
	"nestling.example/nestling/tenant"
)

const (
	contextTimeout = 10 * time.Second
	// contextLabel tells apart the Secrets of grants that have one name in several contexts.
	contextLabel = tenant.Domain + "/context"
)

func contextsOf(all clientcmdapi.Config) []string { return slices.Sorted(maps.Keys(all.Contexts)) }

func openContext(all clientcmdapi.Config, name string) (client.Client, *rest.Config, error) {
	if all.Contexts[name] == nil {
		return nil, nil, fmt.Errorf("--cluster must name a context of your kubeconfig: %s", strings.Join(contextsOf(all), ", "))
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(all, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, nil, err
	}
	config.Timeout = contextTimeout
	cluster, err := client.New(config, client.Options{Scheme: scheme.New()})
	return cluster, config, err
}

func directLabels(name, context string) map[string]string {
	return map[string]string{grant.Label: name, contextLabel: tenant.Hash(context)}
}

func grantDirectly(ctx context.Context, h *connect.Host, name string, spec addonsv1.NestedCredentialSpec, options grantOptions) error {
	cluster, config, err := openContext(h.Kubeconfig, options.cluster)
	if err != nil {
		return err
	}
	endpoint, err := kubeconfig.EndpointOf(config)
	if err != nil {
		return err
	}
	served, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	if err := grant.CheckResources(ctx, served, spec.Rules); err != nil {
		return err
	}
	rights := grant.Grant{Cluster: cluster, Name: name}
	var token grant.Token
	issue := func() ([]byte, error) {
		if err := rights.Allow(ctx, spec); err != nil {
			return nil, err
		}
		account, err := rights.Account(ctx)
		if err == nil {
			token, err = grant.KeepToken(ctx, cluster, account, "", spec.ExpirationSeconds, time.Now())
		}
		if err != nil {
			return nil, err
		}
		return rights.Kubeconfig(options.cluster, endpoint, token, spec)
	}
	if options.print {
		content, err := issue()
		if err == nil {
			_, err = h.Out.Write(content)
		}
		return err
	}
	marks := directLabels(name, options.cluster)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: cmp.Or(options.secret, name)}}
	_, err = controllerutil.CreateOrUpdate(ctx, h.API, secret, func() error {
		if secret.ResourceVersion == "" {
			secret.Labels = marks
		}
		if secret.Labels[grant.Label] != name || secret.Labels[contextLabel] != marks[contextLabel] {
			return fmt.Errorf("the Secret %q exists and is not this credential's; choose another with --secret", secret.Name)
		}
		content, err := issue()
		secret.Data = map[string][]byte{kubeconfig.SecretKey: content}
		return err
	})
	if err == nil {
		h.Say("The kubeconfig is in the Secret %s/%s. Run this again before %s to renew it.",
			h.Namespace, secret.Name, token.Expires.Format(time.RFC3339))
	}
	return err
}

func listDirectly(ctx context.Context, out io.Writer, all clientcmdapi.Config, only string) error {
	contexts := contextsOf(all)
	if only != "" {
		if _, _, err := openContext(all, only); err != nil {
			return err
		}
		contexts = []string{only}
	}
	rows := make([][]string, len(contexts))
	var asking sync.WaitGroup
	for i, name := range contexts {
		asking.Go(func() { rows[i] = []string{name, grantsIn(ctx, all, name)} })
	}
	asking.Wait()
	return output.Table(out, append([][]string{{"CONTEXT", "CREDENTIALS"}}, rows...))
}

func grantsIn(ctx context.Context, all clientcmdapi.Config, context string) string {
	cluster, _, err := openContext(all, context)
	var accounts []corev1.ServiceAccount
	if err == nil {
		accounts, err = grant.List(ctx, cluster)
	}
	if err != nil {
		return fmt.Sprintf("<unknown: %v>", err)
	}
	var names []string
	for _, account := range accounts {
		names = append(names, account.Labels[grant.Label])
	}
	return strings.Join(names, ",")
}

func revokeDirectly(ctx context.Context, h *connect.Host, name, context string) error {
	cluster, _, err := openContext(h.Kubeconfig, context)
	if err != nil {
		return err
	}
	found, err := grant.Grant{Cluster: cluster, Name: name}.Revoke(ctx)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("the context %q has no credential %q; see `nestling access list --client`", context, name)
	}
	fmt.Fprintf(h.Out, "%s revoked\n", name)
	ofCredential := client.MatchingLabels(directLabels(name, context))
	if err := h.API.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(h.Namespace), ofCredential); err != nil {
		h.Say("Its Secret, which no longer works, was not removed: %v", err)
	}
	return nil
}
