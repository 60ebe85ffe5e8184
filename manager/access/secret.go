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
	spec := s.credential.Spec
	own := placement{secret: client.ObjectKey{Namespace: s.credential.Namespace, Name: cmp.Or(string(spec.SecretName), s.credential.Name)}}
	if spec.Format != addonsv1.FormatArgoCD {
		return own, nil
	}
	if !clusters.IsNested(s.cluster) {
		return own, report.Stalled("NotNested", "the format ArgoCD is only for nested clusters, whose address is known; remove spec.format")
	}
	limits, err := policy.For(ctx, s.Host, s.credential.Namespace)
	own.project = argoProject(limits.ArgoCD, s.Cluster.Namespace)
	if err == nil && limits.ArgoCD != nil {
		own.secret = client.ObjectKey{Namespace: string(limits.ArgoCD.Namespace), Name: "nestling-" + string(s.Cluster.ID())}
	}
	return own, err
}

func (s *credentialScope) publish(ctx context.Context, connection *remote.Connection, account *corev1.ServiceAccount, to placement) error {
	spec, status := s.credential.Spec, &s.credential.Status
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: to.secret.Namespace, Name: to.secret.Name}}
	held, err := s.heldToken(ctx, secret.DeepCopy())
	if err != nil {
		return err
	}
	tokensFrom, err := certs.TokensFrom(ctx, s.Set)
	if err != nil {
		return err
	}
	if held.from < tokensFrom {
		held.token = "" // The key that signed it is about to be dropped.
	}
	token, err := grant.KeepToken(ctx, connection, account, held.token, spec.ExpirationSeconds, s.now())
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
	if err := s.Apply(ctx, secret); err != nil {
		return err
	}
	last := &corev1.Secret{ObjectMeta: s.Meta(string(status.SecretName))}
	if last.Name != "" && status.SecretNamespace == "" && client.ObjectKeyFromObject(last) != to.secret {
		if err := s.Uncached().Remove(ctx, last); err != nil {
			return err
		}
	}
	status.SecretName, status.SecretNamespace, status.ExpirationTime = meta.ObjectName(secret.Name), "", metav1.NewTime(token.Expires)
	if secret.Namespace != s.credential.Namespace {
		status.SecretNamespace = meta.NamespaceName(secret.Namespace)
	}
	return nil
}

// heldToken is the one in a credential's Secret, and the time of the signing key that it comes after.
type heldToken struct {
	token string
	from  int64
}

func (s *credentialScope) heldToken(ctx context.Context, current *corev1.Secret) (heldToken, error) {
	if _, err := s.Load(ctx, current); err != nil {
		return heldToken{}, err
	}
	if other := current.Labels[grant.Label]; other != "" && other != s.credential.Name {
		return heldToken{}, report.Waiting("NameTaken", "the NestedCredential %q has registered the cluster with Argo CD already", other)
	}
	return heldToken{grant.TokenIn(current), tenant.TokensFrom(current)}, nil
}

func (s *credentialScope) fillKubeconfigs(
	ctx context.Context, secret *corev1.Secret, token grant.Token, internal clientcmdapi.Cluster,
) error {
	endpoints := map[string]clientcmdapi.Cluster{kubeconfig.SecretKey: internal}
	var exposed corev1.Secret
	err := s.Host.Get(ctx, client.ObjectKey{Namespace: s.Cluster.Namespace, Name: kubeconfig.ExternalSecretName(s.Cluster.Name)}, &exposed)
	if config, invalid := kubeconfig.Parse(exposed.Data[kubeconfig.SecretKey]); invalid == nil && s.Cluster.ID().Owns(&exposed) {
		endpoints[kubeconfig.ExternalKey] = kubeconfig.Endpoint(config)
	}
	if err = client.IgnoreNotFound(err); s.credential.Spec.Address == addonsv1.AddressExternal {
		var isExposed bool
		if endpoints[kubeconfig.SecretKey], isExposed = endpoints[kubeconfig.ExternalKey]; !isExposed {
			return report.Waiting("NotExposed", "spec.address is External, but the cluster has no such address; set its spec.expose")
		}
	}
	secret.Data = map[string][]byte{}
	for key, endpoint := range endpoints {
		content, writeErr := grant.Grant{Name: s.credential.Name}.Kubeconfig(s.Cluster.Name, endpoint, token, s.credential.Spec)
		secret.Data[key], err = content, errors.Join(err, writeErr)
	}
	return err
}
