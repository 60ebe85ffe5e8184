package integration

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/internal/activation"
	"nestling.example/nestling/internal/serve"
	"nestling.example/nestling/servers/activator"
	"nestling.example/nestling/tenant"
)

// The test plays the manager for an activator of its own, since this host's Services lead to no EndpointSlice.
func TestAnActivatorThatIsToldToStopAnswersItsCallers(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	ip := fmt.Sprintf("127.251.%d.%d", rand.IntN(250), 1+rand.IntN(250)) // The host's pods have lower addresses.
	route := activation.Route{Cluster: tenant.Cluster{Namespace: home.namespace, Name: "dev"}, Port: 10000}
	routes := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: home.namespace, Name: activation.Name}}
	setRoute := func() *corev1.ConfigMap {
		routes.Data = activation.Routes{ByTenant: map[tenant.ID]activation.Route{route.Cluster.ID(): route}}.Data()
		return routes
	}
	home.Expect(host.Create(t.Context(), setRoute())).To(gomega.Succeed())
	home.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}", activation.RequestsName)

	listener, err := serve.Listen(t.Context(), ip, tenant.APIServerPort)
	home.Expect(err).NotTo(gomega.HaveOccurred())
	answer := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "awake") })
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: answer}}
	server.StartTLS()
	defer server.Close()

	running, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() {
		ended <- activator.Run(running, serve.Options{Host: hostsAdmin.Config, Namespace: home.namespace, BindIP: ip})
	}()
	const readers = 6
	answers := make(chan string, readers)
	read := func() error {
		connection, err := net.Dial("tcp", net.JoinHostPort(ip, fmt.Sprint(route.Port)))
		if err == nil {
			go func() { answers <- readOnce(server, connection) }()
		}
		return err
	}
	for range readers - 1 {
		home.Eventually(read).Should(gomega.Succeed())
	}
	home.awaitContaining("configmap/"+activation.RequestsName, "{.data}", string(route.Cluster.ID()))

	stop()
	home.Expect(read()).To(gomega.Succeed(), "a caller whose node does not know of the stop yet")
	route.APIServers = []string{ip}
	home.Expect(host.Update(t.Context(), setRoute())).To(gomega.Succeed())
	for range readers {
		home.Expect(<-answers).To(gomega.Equal("awake"))
	}
	routes.Data = nil
	home.Expect(host.Update(t.Context(), routes)).To(gomega.Succeed())
	home.Eventually(ended).Should(gomega.Receive(gomega.Succeed()))
}

// readOnce sends one request over a connection, and returns the server's answer or the error's text.
func readOnce(server *httptest.Server, connection net.Conn) string {
	transport := server.Client().Transport.(*http.Transport).Clone()
	transport.DisableKeepAlives = true
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return connection, nil }
	response, err := (&http.Client{Transport: transport}).Get("https://127.0.0.1") // The certificate has this address.
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}
