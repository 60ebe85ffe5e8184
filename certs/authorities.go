package certs

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const signerKey = "signer.crt"

var authorityNames = []Name{ClusterCA, EtcdCA, FrontProxyCA}

// Authorities are a tenant's CAs.
type Authorities map[Name]authority

type authority struct {
	pki.Pair
	secret *corev1.Secret
}

// newAuthority leaves out the CA's parents. Whoever trusted those would accept every client that they have signed for.
func newAuthority(pair pki.Pair, secret *corev1.Secret) authority {
	pair.CertPEM = pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: pair.Certificate.Raw})
	return authority{pair, secret}
}

// isAlone reports whether the Secret's tls.crt has nothing but the CA.
func (a authority) isAlone() bool { return bytes.Equal(a.CertPEM, a.secret.Data[corev1.TLSCertKey]) }

func generate(cluster tenant.Cluster, name Name) (certPEM, keyPEM []byte, err error) {
	now := validFrom()
	pair, err := pki.NewAuthority(fmt.Sprint(authorityPrefix(cluster, name), now.UnixNano()), now)
	return pair.CertPEM, pair.KeyPEM, err
}

func authorityPrefix(cluster tenant.Cluster, name Name) string {
	return fmt.Sprintf("%s-%s@", cluster.ID(), name)
}

// LoadAuthorities reads a tenant's CAs, and reports one that is lost or unusable.
func LoadAuthorities(ctx context.Context, set owned.Set) (Authorities, error) {
	authorities := Authorities{}
	for _, name := range authorityNames {
		secret, err := findKeys(ctx, set, name)
		if err != nil {
			return nil, err
		}
		pair, err := parse(secret)
		if err != nil || !pair.Certificate.IsCA {
			return nil, report.Waiting("InvalidCA",
				"Secret %q must hold a CA certificate, before any other, in tls.crt and its key in tls.key", secret.Name)
		}
		authorities[name] = newAuthority(pair, secret)
	}
	_, err := findKeys(ctx, set, SigningKey)
	return authorities, err
}

// findKeys accepts a Secret that the user made, if it is labelled for this cluster as Cluster API asks.
func findKeys(ctx context.Context, set owned.Set, name Name) (*corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: set.Meta(name.Secret(set.Cluster))}
	found, err := set.Host.Find(ctx, secret)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, report.Waiting("KeysLost",
			"Secret %q is missing, and new keys would lock out everything that trusts the old ones; "+
				"restore it from a backup", secret.Name)
	case secret.Labels[clusterv1.ClusterNameLabel] != set.Cluster.Name:
		return nil, report.Waiting("NameTaken", "Secret %q does not belong to this cluster; to use it, label it %s=%s",
			secret.Name, clusterv1.ClusterNameLabel, set.Cluster.Name)
	}
	return secret, nil
}

// Trust returns the PEM certificates to trust for a CA.
func (a Authorities) Trust(name Name) string {
	data := a[name].secret.Data
	// Clients such as Cluster API's expect the signing CA first.
	return string(slices.Concat(bytes.TrimSpace(a[name].CertPEM), []byte("\n"), data[nextCertKey], data[previousCertKey]))
}

// TrustBundles returns the ConfigMap from which pods learn which CAs to trust.
func (a Authorities) TrustBundles(set owned.Set) *corev1.ConfigMap {
	bundles := &corev1.ConfigMap{ObjectMeta: set.Meta(trustName(set.Cluster)), Data: map[string]string{}}
	for name := range a {
		bundles.Data[name.trustKey()] = a.Trust(name)
	}
	if signer := a[ClusterCA]; !signer.isAlone() {
		bundles.Data[signerKey] = string(signer.CertPEM)
	}
	return bundles
}

// SignerPath is where a pod finds the cluster CA's certificate without its parents. The controller manager's signer takes only one.
func (a Authorities) SignerPath() string {
	if a[ClusterCA].isAlone() {
		return ClusterCA.CertPath() // This one changes together with the key.
	}
	return path.Join(workload.FilesPath, signerKey)
}

// RequireSeparate refuses a CA for etcd or the front proxy that accepts what the tenant's admin can have signed.
func (a Authorities) RequireSeparate() error {
	tenants := a[ClusterCA]
	for _, name := range []Name{EtcdCA, FrontProxyCA} {
		other := a[name].Certificate
		sameKey := bytes.Equal(other.RawSubjectPublicKeyInfo, tenants.Certificate.RawSubjectPublicKeyInfo)
		if sameKey || tenants.Certificate.CheckSignatureFrom(other) == nil {
			return report.Waiting("InvalidCA", "Secret %q must not hold the CA of %q or its parent, since the cluster's admin "+
				"can use that; give it a CA of its own, or delete it", a[name].secret.Name, tenants.secret.Name)
		}
	}
	return nil
}

// AwaitTrust returns nil once pods would be given these CAs to trust.
func (a Authorities) AwaitTrust(ctx context.Context, set owned.Set) error {
	wanted := a.TrustBundles(set)
	published := &corev1.ConfigMap{ObjectMeta: wanted.ObjectMeta}
	if _, err := set.Host.Find(ctx, published); err != nil || maps.Equal(published.Data, wanted.Data) {
		return err
	}
	return report.Waiting("WaitingForCertificates", "waiting for the ConfigMap %q to have the current CAs", wanted.Name)
}

func trustName(cluster tenant.Cluster) string { return cluster.Name + "-trust" }

func parse(secret *corev1.Secret) (pki.Pair, error) {
	return pki.Parse(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
}

func pairData(certPEM, keyPEM []byte) map[string][]byte {
	return map[string][]byte{corev1.TLSCertKey: certPEM, corev1.TLSPrivateKeyKey: keyPEM}
}
