// Package pki makes keys and X.509 certificates. It knows nothing of Kubernetes objects.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"slices"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// Backdating lets a machine whose clock is a little behind accept a new certificate.
const Backdating = 5 * time.Minute

const authorityLifetime = 10 * 365 * 24 * time.Hour

// Pair is a certificate with its key.
type Pair struct {
	Certificate     *x509.Certificate
	CertPEM, KeyPEM []byte
	key             crypto.PrivateKey
}

// Request says what a certificate is for.
type Request struct {
	CommonName string
	Groups     []string
	// Hosts are DNS names and IP addresses. A certificate with hosts can serve.
	Hosts []string
	// Client lets the certificate authenticate a caller.
	Client bool
}

// Parse reads a PEM certificate and the key that belongs to it.
func Parse(certPEM, keyPEM []byte) (Pair, error) {
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	return Pair{Certificate: pair.Leaf, CertPEM: certPEM, KeyPEM: keyPEM, key: pair.PrivateKey}, err
}

// NewAuthority makes a root CA that lasts ten years.
func NewAuthority(name string, now time.Time) (Pair, error) {
	return create(&x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             now.Add(-Backdating),
		NotAfter:              now.Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}, nil)
}

// Issue makes a certificate that this authority signs.
func (p Pair) Issue(request Request, now time.Time, lifetime time.Duration) (Pair, error) {
	template := request.template()
	template.NotBefore, template.NotAfter = now.Add(-Backdating), now.Add(lifetime)
	return create(template, &p)
}

// ForService makes the serving certificate of a Service on the host. It lasts as long as this authority.
func (p Pair) ForService(namespace, name string, now time.Time) (tls.Certificate, error) {
	pair, err := p.Issue(Request{CommonName: name, Hosts: []string{name + "." + namespace + ".svc"}}, now, p.Certificate.NotAfter.Sub(now))
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(pair.CertPEM, pair.KeyPEM)
}

// CrossSign returns another authority's certificate as signed by this one, so that whoever trusts this
// one trusts what the other signs.
func (p Pair) CrossSign(certPEM, keyPEM []byte, now time.Time) ([]byte, error) {
	other, err := Parse(certPEM, keyPEM)
	if err != nil {
		return nil, err
	}
	template := *other.Certificate
	template.SerialNumber, template.NotBefore = nil, now.Add(-Backdating)
	der, err := x509.CreateCertificate(rand.Reader, &template, p.Certificate, other.Certificate.PublicKey, p.key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), err
}

// Fulfils reports whether the certificate says what the request asks for, and is signed by the authority.
func (p Pair) Fulfils(request Request, authority Pair) bool {
	have, want := p.Certificate, request.template()
	return have.CheckSignatureFrom(authority.Certificate) == nil &&
		have.Subject.CommonName == want.Subject.CommonName &&
		slices.Equal(have.Subject.Organization, want.Subject.Organization) &&
		slices.Equal(have.DNSNames, want.DNSNames) &&
		slices.EqualFunc(have.IPAddresses, want.IPAddresses, net.IP.Equal)
}

// SplitHosts returns the request's DNS names and IP addresses, sorted and without repeats.
func (r Request) SplitHosts() (names []string, addresses []net.IP) {
	for _, host := range slices.Compact(slices.Sorted(slices.Values(r.Hosts))) {
		if address := net.ParseIP(host); address != nil {
			addresses = append(addresses, address)
		} else {
			names = append(names, host)
		}
	}
	return names, addresses
}

func (r Request) template() *x509.Certificate {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: r.CommonName, Organization: r.Groups},
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
	template.DNSNames, template.IPAddresses = r.SplitHosts()
	if len(r.Hosts) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	if r.Client {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	return template
}

// NewSigningKey makes a key for signing tokens.
func NewSigningKey(algorithm x509.PublicKeyAlgorithm) (publicPEM, privatePEM []byte, err error) {
	var key crypto.Signer
	if algorithm == x509.RSA {
		key, err = rsa.GenerateKey(rand.Reader, 2048)
	} else {
		key, _, err = newKey()
	}
	if err != nil {
		return nil, nil, err
	}
	privatePEM, privateErr := keyutil.MarshalPrivateKeyToPEM(key)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	return pem.EncodeToMemory(&pem.Block{Type: keyutil.PublicKeyBlockType, Bytes: public}), privatePEM, errors.Join(privateErr, err)
}

func create(template *x509.Certificate, authority *Pair) (Pair, error) {
	key, keyPEM, err := newKey()
	if err != nil {
		return Pair{}, err
	}
	if authority == nil {
		authority = &Pair{Certificate: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Certificate, key.Public(), authority.key)
	if err != nil {
		return Pair{}, err
	}
	return Parse(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), keyPEM)
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return key, keyPEM, err
}
