// Package front runs beside each API server of a tenant with dedicated nodes. It shares the API's port with konnectivity, and
// approves the kubelets' serving certificates. It imports none of the manager's packages.
package front

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"nestling.example/nestling/internal/serve"
	"nestling.example/nestling/internal/splice"
	"nestling.example/nestling/tenant"
)

const handshakeTimeout = 10 * time.Second

// Front lets the API server and the konnectivity server share one address and port, and approves the kubelets' serving certificates.
type Front struct {
	// CertFile and KeyFile are the API server's own.
	CertFile, KeyFile, Kubeconfig string
	// ServiceRanges are the tenant's.
	ServiceRanges []string
}

// Run serves until the context ends.
func (f *Front) Run(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", f.Kubeconfig)
	if err != nil {
		return err
	}
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	return serve.All(ctx, serve.TCP("", tenant.APIServerPort, f.route), serve.Loop(approver{f, api}.run))
}

// certificate reads the files each time, since they are renewed.
func (f *Front) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(f.CertFile, f.KeyFile)
	return &pair, err
}

// route hands a connection to the API server or to konnectivity, by the protocol that its handshake names.
func (f *Front) route(ctx context.Context, caller net.Conn) {
	_ = caller.SetDeadline(time.Now().Add(handshakeTimeout))
	protocols, read, isTLS := readHello(ctx, caller)
	port := tenant.InnerAPIServerPort
	switch {
	case !isTLS:
		return
	case slices.Contains(protocols, tenant.KonnectivityProtocol):
		port = tenant.KonnectivityPort
	case slices.Contains(protocols, tenant.RelayProtocol):
		wrapper := tls.Server(rewired{caller, io.MultiReader(bytes.NewReader(read), caller), caller}, &tls.Config{
			MinVersion: tls.VersionTLS13, NextProtos: []string{tenant.RelayProtocol}, GetCertificate: f.certificate,
		})
		if wrapper.HandshakeContext(ctx) != nil {
			return
		}
		caller, read = wrapper, nil
	}
	_ = caller.SetDeadline(time.Time{})
	if server, err := new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
		splice.Join(caller, read, server)
	}
}

// readHello has the TLS library read a ClientHello, and answers nothing.
func readHello(ctx context.Context, caller net.Conn) (protocols []string, read []byte, isTLS bool) {
	var record bytes.Buffer
	stop := func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		protocols, isTLS = hello.SupportedProtos, true
		return nil, errors.ErrUnsupported
	}
	_ = tls.Server(rewired{caller, io.TeeReader(caller, &record), io.Discard}, &tls.Config{GetConfigForClient: stop}).HandshakeContext(ctx)
	return protocols, record.Bytes(), isTLS
}

// rewired is a connection that reads and writes elsewhere.
type rewired struct {
	net.Conn
	from io.Reader
	to   io.Writer
}

func (r rewired) Read(data []byte) (int, error)  { return r.from.Read(data) }
func (r rewired) Write(data []byte) (int, error) { return r.to.Write(data) }
