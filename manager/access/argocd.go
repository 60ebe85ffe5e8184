package access

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

const argoTypeLabel = "argocd.argoproj.io/secret-type"

// argoProject is never empty, because Argo CD takes a cluster without a project for a global one.
func argoProject(settings *infrav1.ArgoCD, namespace string) string {
	if settings == nil || settings.Project == "" {
		return namespace
	}
	return strings.ReplaceAll(settings.Project, "{namespace}", namespace)
}

// fillForArgoCD takes nothing from the cluster's endpoint, which its owner chooses. With another cluster's address or
// name, it would get that cluster's applications.
func (s *credentialScope) fillForArgoCD(ctx context.Context, secret *corev1.Secret, token grant.Token, project string) error {
	config := grant.ArgoConfig{BearerToken: token.Value}
	trust, trustErr := certs.ClusterTrust(ctx, s.host, s.set.Cluster)
	config.TLS.CAData = trust
	content, err := json.Marshal(config)
	secret.Labels = map[string]string{argoTypeLabel: "cluster", grant.Label: s.credential.Name}
	if secret.Namespace != s.credential.Namespace {
		secret.Labels[owned.ElsewhereLabel] = "true"
	}
	secret.Data = map[string][]byte{
		"name":              []byte(s.set.Cluster.Namespace + "." + s.set.Cluster.Name),
		"server":            []byte("https://" + s.set.Cluster.ServiceHost(tenant.APIServer)),
		grant.ArgoConfigKey: content,
		"project":           []byte(project),
	}
	if namespaces := s.credential.Spec.Namespaces; len(namespaces) > 0 {
		secret.Data["namespaces"] = []byte(strings.Join(policy.Allowing(namespaces), ","))
	}
	return errors.Join(trustErr, err)
}

// unregister deletes the credential's Secrets in other namespaces, all but the one to keep.
func (s *credentialScope) unregister(ctx context.Context, keep client.ObjectKey) error {
	var secrets corev1.SecretList
	err := s.host.List(ctx, &secrets, client.MatchingLabels{
		owned.ElsewhereLabel: "true", tenant.Label: string(s.set.Cluster.ID()), grant.Label: s.credential.Name,
	})
	for _, secret := range secrets.Items {
		if client.ObjectKeyFromObject(&secret) != keep {
			err = errors.Join(err, s.set.Remove(ctx, &secret))
		}
	}
	return err
}
