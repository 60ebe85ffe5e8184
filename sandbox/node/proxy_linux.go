package node

import (
	"context"
	"crypto/subtle"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// serveProxy is the one way into the node's network: an HTTP CONNECT proxy, which kubeconfigs name as
// their proxy-url. It resolves names through the node's cluster DNS.
func serveProxy(listener net.Listener, password string) error {
	dialer := net.Dialer{Timeout: 10 * time.Second, Resolver: &net.Resolver{
		PreferGo: true,
		Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(DNSIP, "53"))
		},
	}}
	server := http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
		if _, given, _ := r.BasicAuth(); subtle.ConstantTimeCompare([]byte(given), []byte(password)) != 1 {
			http.Error(w, "use the kubeconfig that `nestling sandbox kubeconfig` prints", http.StatusProxyAuthRequired)
			return
		}
		if r.Method != http.MethodConnect {
			http.Error(w, "only CONNECT is served", http.StatusMethodNotAllowed)
			return
		}
		inside, err := dialer.DialContext(r.Context(), "tcp", route(r.Host))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer inside.Close()
		outside, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer outside.Close()
		if _, err := io.WriteString(outside, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(inside, buffered.Reader)
			_ = inside.(*net.TCPConn).CloseWrite()
		}()
		_, _ = io.Copy(outside, inside)
	})}
	return server.Serve(listener)
}

// route stands in for the DNS of an outside world, in which every name under sandbox.test is the Gateway.
func route(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if strings.HasSuffix(host, ".sandbox.test") {
		host = "traefik.gateway.svc"
	}
	if strings.HasSuffix(host, ".svc") {
		host += ".cluster.local."
	}
	return net.JoinHostPort(host, port)
}
