package agent

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"

	"nestling.example/nestling/tenant"
)

// The kubelet itself takes up to a minute to renew a file.
const reloadInterval = 10 * time.Second

// identity is the agent's certificate and the CAs that it trusts, kept in step with their files. The
// certificate's common name is the only source of the agent's tenant.
type identity struct {
	certFile, keyFile, caFile string
	current                   atomic.Pointer[credentials]
	// isAsleep keeps the agent from making a new connection, which could reach the activator and wake the tenant.
	isAsleep func() bool
}

type credentials struct {
	tenant      tenant.ID
	files       [][]byte
	certificate tls.Certificate
	roots       *x509.CertPool
	// transport presents this certificate. An API server checks it on every request, so connections made
	// with an earlier one must not be used again.
	transport *http.Transport
}

func loadIdentity(certFile, keyFile, caFile string) (*identity, error) {
	loaded := &identity{certFile: certFile, keyFile: keyFile, caFile: caFile}
	return loaded, loaded.reload()
}

func (i *identity) tenant() tenant.ID { return i.current.Load().tenant }

func (i *identity) keepCurrent(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := i.reload(); err != nil {
			klog.FromContext(ctx).Error(err, "Keeping the previous certificate")
		}
	}, reloadInterval)
}

func (i *identity) reload() error {
	var files [][]byte
	for _, name := range []string{i.certFile, i.keyFile, i.caFile} {
		content, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		files = append(files, content)
	}
	previous := i.current.Load()
	if previous != nil && slices.EqualFunc(files, previous.files, bytes.Equal) {
		return nil
	}
	next, err := parseCredentials(files)
	if err != nil {
		return fmt.Errorf("read the agent's certificate %s: %w", i.certFile, err)
	}
	dial := next.transport.DialContext
	next.transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if i.isAsleep() {
			return nil, errors.New("the tenant is going to sleep")
		}
		return dial(ctx, network, address)
	}
	if previous != nil {
		if next.tenant != previous.tenant {
			return fmt.Errorf("the new certificate names the tenant %q, but this agent serves %q", next.tenant, previous.tenant)
		}
		defer previous.transport.CloseIdleConnections()
	}
	i.current.Store(next)
	return nil
}

func parseCredentials(files [][]byte) (*credentials, error) {
	certificate, err := tls.X509KeyPair(files[0], files[1])
	if err != nil {
		return nil, err
	}
	roots, err := cert.NewPoolFromBytes(files[2])
	if err != nil {
		return nil, err
	}
	id, err := tenant.ParseID(certificate.Leaf.Subject.CommonName)
	transport := utilnet.SetTransportDefaults(&http.Transport{
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, Certificates: []tls.Certificate{certificate}},
	})
	return &credentials{id, files, certificate, roots, transport}, err
}

// RoundTrip sends a request to the tenant's API server as the agent.
func (i *identity) RoundTrip(request *http.Request) (*http.Response, error) {
	return i.current.Load().transport.RoundTrip(request)
}

// serverTLS asks callers for a certificate. The kubelet.Guard verifies it on every request, since a
// connection can outlast both the certificate and the trust in its CA.
func (i *identity) serverTLS() *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		ClientAuth:     tls.RequestClientCert,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &i.current.Load().certificate, nil },
	}
}

func (i *identity) verifyOptions() (x509.VerifyOptions, bool) {
	return clientsOf(i.current.Load().roots), true
}

func clientsOf(roots *x509.CertPool) x509.VerifyOptions {
	return x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
}

// trust returns the CA certificates as PEM.
func (i *identity) trust() []byte { return i.current.Load().files[2] }
