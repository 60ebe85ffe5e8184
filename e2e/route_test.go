package e2e

import (
	"context"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"nestling.example/nestling/internal/tunnel"
	"nestling.example/nestling/tenant"
)

// withRouteToTenants returns a copy of a host's kubeconfig that names a proxy, as a sandbox's does. The tenants'
// kubeconfigs take that over, and so reach the addresses that exist only inside the host.
func withRouteToTenants(kubeconfig string) (string, error) {
	file, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return "", err
	}
	direct, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil || direct.Proxy != nil {
		return kubeconfig, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() {
		_ = (&http.Server{Handler: tenantRouter{direct}, ReadHeaderTimeout: time.Minute}).Serve(listener)
	}()
	for _, cluster := range file.Clusters {
		cluster.ProxyURL = "http://" + listener.Addr().String()
	}
	routed := filepath.Join(suite.Dir, "host")
	if err := clientcmd.ResolveLocalPaths(file); err != nil {
		return "", err
	}
	return routed, clientcmd.WriteToFile(*file, routed)
}

// tenantRouter leads a tenant's Service name to its API server through the host's API, and dials any other address.
type tenantRouter struct{ host *rest.Config }

func (r tenantRouter) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	client := acceptTunnel(w)
	if client == nil {
		return
	}
	defer client.Close()
	if name, isService := strings.CutSuffix(request.Host, ".svc:443"); isService {
		service, namespace, _ := strings.Cut(name, ".")
		id, err := host.in(namespace).Field("service/"+service, "{.spec.selector."+strings.ReplaceAll(tenant.Label, ".", `\.`)+"}")
		if err == nil {
			selector := (&nested{id: tenant.ID(id)}).selector(tenant.APIServer)
			apiServer := tunnel.Target{Config: r.host, Namespace: namespace, Selector: selector, Port: tenant.APIServerPort}
			_ = apiServer.Relay(context.Background(), client)
		}
		return
	}
	server, err := net.DialTimeout("tcp", request.Host, time.Minute)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// acceptTunnel answers a CONNECT request, and returns its connection.
func acceptTunnel(w http.ResponseWriter) net.Conn {
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	return client
}
