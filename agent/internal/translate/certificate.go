package translate

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"nestling.example/nestling/tenant"
)

// CertificateName returns the host name of a Secret that an Ingress serves. It is apart from the copy for pods,
// so that it never holds a certificate that has not been checked.
func CertificateName(secret string) string { return ReservedPrefix + "tls." + tenant.Hash(secret) }

// Certificate returns that Secret. An ingress controller may pick a certificate by the names in it, whichever
// Ingress has brought it, so each must be the tenant's.
func (t Tenant) Certificate(source *corev1.Secret) (*corev1.Secret, error) {
	const field = "data[tls.crt]"
	chain, err := cert.ParseCertsPEM(source.Data[corev1.TLSCertKey])
	if err != nil {
		return nil, &Refusal{field, "an Ingress uses it, and it holds no PEM certificate"}
	}
	leaf, names := chain[0], chain[0].DNSNames
	if common := leaf.Subject.CommonName; strings.Contains(common, ".") && !strings.Contains(common, " ") {
		names = append(names, common)
	}
	for _, address := range leaf.IPAddresses {
		names = append(names, address.String())
	}
	for _, name := range names {
		if !t.Limits.Hostnames.Has(strings.ToLower(name)) {
			why := fmt.Sprintf("an Ingress uses it, and the certificate names %q; %s allows only %s",
				name, t.Limits.Source, t.Limits.Hostnames)
			return nil, &Refusal{field, why}
		}
	}
	return &corev1.Secret{ObjectMeta: t.Meta(source, CertificateName(source.Name)), Type: corev1.SecretTypeTLS, Data: map[string][]byte{
		corev1.TLSCertKey: source.Data[corev1.TLSCertKey], corev1.TLSPrivateKeyKey: source.Data[corev1.TLSPrivateKeyKey],
	}}, nil
}
