package access

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

// placement says where a credential's Secret goes.
type placement struct {
	secret client.ObjectKey
	// project is Argo CD's.
	project string
}

func (s *credentialScope) place(ctx context.Context) (placement, error) {
	if s.credential.Spec.Format != addonsv1.FormatArgoCD {
		return placementOf(s.credential, nil), nil
	}
	if !clusters.IsNested(s.cluster) {
		return placement{}, report.Stalled("NotNested",
			"the format ArgoCD is only for nested clusters, whose address is known; remove spec.format")
	}
	limits, err := policy.For(ctx, s.host, s.credential.Namespace)
	return placementOf(s.credential, limits.ArgoCD), err
}

// placementOf leaves the credential's namespace only for the one that the policy names for Argo CD. There the owner does not
// choose the Secret's name.
func placementOf(credential *addonsv1.NestedCredential, argo *infrav1.ArgoCD) placement {
	secret := client.ObjectKey{Namespace: credential.Namespace, Name: cmp.Or(string(credential.Spec.SecretName), credential.Name)}
	if argo != nil {
		id := tenant.NewID(credential.Namespace, credential.Spec.ClusterRef.Name)
		secret = client.ObjectKey{Namespace: string(argo.Namespace), Name: "nestling-" + string(id)}
	}
	return placement{secret, argoProject(argo, credential.Namespace)}
}

func (s *credentialScope) publish(ctx context.Context, connection *remote.Connection, account *corev1.ServiceAccount, to placement) error {
	spec, status := s.credential.Spec, &s.credential.Status
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: to.secret.Namespace, Name: to.secret.Name}}
	current := secret.DeepCopy()
	if _, err := s.set.Load(ctx, current); err != nil {
		return err
	}
	if other := current.Labels[grant.Label]; other != "" && other != s.credential.Name {
		return report.Waiting("NameTaken", "the NestedCredential %q has registered the cluster with Argo CD already", other)
	}
	tokensFrom, err := certs.TokensFrom(ctx, s.set)
	if err != nil {
		return err
	}
	token, err := grant.KeepToken(ctx, connection.API, account, heldToken(current, tokensFrom), spec.ExpirationSeconds, s.host.Clock.Now())
	if err != nil {
		return err
	}
	if spec.Format == addonsv1.FormatArgoCD {
		err = s.fillForArgoCD(ctx, secret, token, to.project)
	} else {
		err = s.fillKubeconfigs(ctx, secret, token, connection.Endpoint)
	}
	if err != nil {
		return err
	}
	if err := s.noteExpiry(ctx, token.Expires); err != nil {
		return err
	}
	tenant.NoteTokensFrom(&secret.ObjectMeta, tokensFrom)
	if err := s.set.Apply(ctx, secret); err != nil {
		return err
	}
	last := &corev1.Secret{ObjectMeta: s.set.Meta(string(status.SecretName))}
	if last.Name != "" && status.SecretNamespace == "" && client.ObjectKeyFromObject(last) != to.secret {
		if err := s.set.Uncached().Remove(ctx, last); err != nil {
			return err
		}
	}
	status.SecretName, status.SecretNamespace, status.ExpirationTime = meta.ObjectName(secret.Name), "", metav1.NewTime(token.Expires)
	if secret.Namespace != s.credential.Namespace {
		status.SecretNamespace = meta.NamespaceName(secret.Namespace)
	}
	return nil
}

// heldToken returns the token in a credential's Secret, unless it is from before tokensFrom. The key that signed such a token is
// about to be dropped.
func heldToken(secret *corev1.Secret, tokensFrom int64) string {
	if tenant.TokensFrom(secret) < tokensFrom {
		return ""
	}
	return grant.TokenIn(secret)
}

func (s *credentialScope) fillKubeconfigs(
	ctx context.Context, secret *corev1.Secret, token grant.Token, internal clientcmdapi.Cluster,
) error {
	endpoints := map[string]clientcmdapi.Cluster{kubeconfig.SecretKey: internal}
	var exposed corev1.Secret
	key := client.ObjectKey{Namespace: s.set.Cluster.Namespace, Name: kubeconfig.ExternalSecretName(s.set.Cluster.Name)}
	err := s.host.Get(ctx, key, &exposed)
	if config, invalid := kubeconfig.Parse(exposed.Data[kubeconfig.SecretKey]); invalid == nil && s.set.Cluster.ID().Owns(&exposed) {
		endpoints[kubeconfig.ExternalKey] = kubeconfig.Endpoint(config)
	}
	err = client.IgnoreNotFound(err)
	if s.credential.Spec.Address == addonsv1.AddressExternal {
		external, isExposed := endpoints[kubeconfig.ExternalKey]
		if !isExposed {
			return report.Waiting("NotExposed", "spec.address is External, but the cluster has no such address; set its spec.expose")
		}
		endpoints[kubeconfig.SecretKey] = external
	}
	secret.Data = map[string][]byte{}
	for key, endpoint := range endpoints {
		content, writeErr := grant.Grant{Name: s.credential.Name}.Kubeconfig(s.set.Cluster.Name, endpoint, token, s.credential.Spec)
		secret.Data[key], err = content, errors.Join(err, writeErr)
	}
	return err
}
