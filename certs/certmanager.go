package certs

import (
	"context"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/internal/report"
)

// cert-manager may not be installed, so its kinds are not watched. They are read this often.
const recheckCertManager = time.Minute

// issuers returns a cert-manager Issuer for each CA. The CAs themselves are no Certificates, so
// cert-manager can never replace their keys.
func (a Authorities) issuers(set owned.Set) (issuers []client.Object) {
	for _, name := range authorityNames {
		issuers = append(issuers, &certmanagerv1.Issuer{
			ObjectMeta: set.Meta(name.Secret(set.Cluster)),
			Spec: certmanagerv1.IssuerSpec{
				IssuerConfig: certmanagerv1.IssuerConfig{CA: &certmanagerv1.CAIssuer{SecretName: name.Secret(set.Cluster)}},
			},
		})
	}
	return issuers
}

func (a Authorities) ensureWithCertManager(ctx context.Context, set owned.Set, leaf Leaf, planned schedule) (pki.Pair, time.Time, error) {
	certificate := newCertificate(set, leaf, cmmeta.IssuerReference{Name: leaf.authority.Secret(set.Cluster)})
	certificate.Spec.Duration = &metav1.Duration{Duration: planned.lifetime}
	certificate.Spec.RenewBefore = &metav1.Duration{Duration: planned.renewBefore}
	secret, pair, err := awaitCertificate(ctx, set, certificate)
	signer := a[leaf.authority].Pair
	switch {
	case err != nil:
	case pair.Certificate.CheckSignatureFrom(signer.Certificate) != nil:
		// cert-manager does not notice a new CA, but it does replace a deleted Secret.
		err = set.Host.Delete(ctx, secret, client.Preconditions{ResourceVersion: &secret.ResourceVersion})
		if client.IgnoreNotFound(err) == nil {
			err = errPending(certificate)
		}
	case !pair.Fulfils(leaf.request, signer):
		err = errPending(certificate)
	}
	return pair, set.Host.Clock.Now().Add(recheckCertManager), err
}

// EnsureExternal has an outside issuer sign a certificate for the host name. Once there is one it returns
// its Secret, even beside an error: a passing fault must not take it out of service.
func EnsureExternal(ctx context.Context, set owned.Set, issuer controlplanev1.IssuerReference, hostname string) (*corev1.Secret, error) {
	leaf := Leaf{name: External, request: pki.Request{Hosts: []string{hostname}}}
	certificate := newCertificate(set, leaf, cmmeta.IssuerReference{Name: issuer.Name, Kind: issuer.Kind, Group: issuer.Group})
	secret, _, err := awaitCertificate(ctx, set, certificate)
	pair, parseErr := parse(secret)
	if parseErr == nil && set.Cluster.ID().Owns(secret) && pair.Certificate.VerifyHostname(hostname) == nil {
		return secret, err
	}
	if err != nil {
		return nil, err
	}
	return nil, errPending(certificate)
}

// RemoveExternal removes what EnsureExternal made. Unless the caller knows that it was called, it acts only if the
// Secret exists, since the host need not have cert-manager's kinds.
func RemoveExternal(ctx context.Context, set owned.Set, called bool) error {
	name := set.Meta(External.Secret(set.Cluster))
	secret := &corev1.Secret{ObjectMeta: name}
	if err := set.Host.Get(ctx, client.ObjectKeyFromObject(secret), secret); err != nil && !called {
		return client.IgnoreNotFound(err)
	}
	if err := set.Uncached().Remove(ctx, &certmanagerv1.Certificate{ObjectMeta: name}, secret); !meta.IsNoMatchError(err) {
		return err
	}
	return nil
}

func newCertificate(set owned.Set, leaf Leaf, issuer cmmeta.IssuerReference) *certmanagerv1.Certificate {
	spec := certmanagerv1.CertificateSpec{
		SecretName:     leaf.name.Secret(set.Cluster),
		SecretTemplate: &certmanagerv1.CertificateSecretTemplate{Labels: set.Labels()},
		IssuerRef:      issuer,
		CommonName:     leaf.request.CommonName,
		PrivateKey: &certmanagerv1.CertificatePrivateKey{
			Algorithm: certmanagerv1.ECDSAKeyAlgorithm, RotationPolicy: certmanagerv1.RotationPolicyAlways,
		},
		Usages: []certmanagerv1.KeyUsage{certmanagerv1.UsageDigitalSignature},
	}
	if len(leaf.request.Groups) > 0 {
		spec.Subject = &certmanagerv1.X509Subject{Organizations: leaf.request.Groups}
	}
	names, addresses := leaf.request.SplitHosts()
	spec.DNSNames = names
	for _, address := range addresses {
		spec.IPAddresses = append(spec.IPAddresses, address.String())
	}
	if len(leaf.request.Hosts) > 0 {
		spec.Usages = append(spec.Usages, certmanagerv1.UsageServerAuth)
	}
	if leaf.request.Client {
		spec.Usages = append(spec.Usages, certmanagerv1.UsageClientAuth)
	}
	return &certmanagerv1.Certificate{ObjectMeta: set.Meta(spec.SecretName), Spec: spec}
}

func awaitCertificate(ctx context.Context, set owned.Set, certificate *certmanagerv1.Certificate) (*corev1.Secret, pki.Pair, error) {
	secret := &corev1.Secret{ObjectMeta: set.Meta(certificate.Spec.SecretName)}
	found, err := set.Host.Find(ctx, secret)
	if found && !set.Cluster.ID().Owns(secret) {
		_, err = set.Load(ctx, secret) // This says that the name is taken. cert-manager would overwrite it.
	}
	if err == nil {
		err = explainMissing(set.Apply(ctx, certificate))
	}
	// Unless cert-manager is told to, it gives its Secrets no owner, and they would outlast the cluster.
	if err == nil && found && len(secret.OwnerReferences) == 0 {
		err = set.Save(ctx, secret)
	}
	if err != nil {
		return secret, pki.Pair{}, err
	}
	pair, err := parse(secret)
	if err != nil {
		err = errPending(certificate)
	}
	return secret, pair, err
}

func errPending(certificate *certmanagerv1.Certificate) error {
	return report.Waiting("WaitingForCertManager",
		"waiting for cert-manager to issue the Certificate %q; if this lasts, describe it with kubectl", certificate.Name)
}

func explainMissing(err error) error {
	if meta.IsNoMatchError(err) {
		return report.Waiting("NoCertManager", "spec.certificates needs cert-manager, which the host lacks; install it")
	}
	return err
}

// EnsureIssuers makes the Issuers that Ensure needs, if it is to use cert-manager.
func (a Authorities) EnsureIssuers(ctx context.Context, set owned.Set, settings controlplanev1.Certificates) error {
	if settings.Issuer != controlplanev1.CertManagerIssuer {
		return nil
	}
	return explainMissing(set.Apply(ctx, a.issuers(set)...))
}
