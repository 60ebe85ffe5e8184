package integration

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/utils/clock"

	"nestling.example/nestling/agent/internal/extension"
	"nestling.example/nestling/tenant"
)

// serveAdmission returns the certificate of a server on the agent's port.
func serveAdmission(t *testing.T, address string, api kubernetes.Interface) []byte {
	g, routes := gomega.NewWithT(t), http.NewServeMux()
	routes.Handle(extension.DiscoveryPath, extension.AwaitDiscovery(api))
	routes.Handle(extension.HandOverPath, extension.HandOverMetrics())
	routes.Handle(extension.ServicesPath, extension.AdmitServices(func(context.Context, *corev1.Service, *corev1.Service, bool) error {
		return nil
	}))
	certificate, key, err := cert.GenerateSelfSignedCertKey(address, nil, nil)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	pair, err := tls.X509KeyPair(certificate, key)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	listener, err := net.Listen("tcp", net.JoinHostPort(address, strconv.Itoa(tenant.AgentPort)))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: routes}}
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return certificate
}

func TestAProvidersAPIServiceAppliesOverTheAgents(t *testing.T) {
	const (
		address, name = "127.0.0.2", "v1beta1.metrics.k8s.io"
		provider      = `{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "` + name + `"},
			"spec": {"group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100,
			"insecureSkipTLSVerify": true, "service": {"namespace": "kube-system", "name": "metrics-server"}}}`
	)
	g, config := gomega.NewWithT(t), startAPIServer(t)
	trust := serveAdmission(t, address, kubernetes.NewForConfigOrDie(config))
	g.SetDefaultEventuallyTimeout(time.Minute)
	g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	hostWithMetrics := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hostWithMetrics.Close()
	registrar := extension.Registrar{
		Tenant: kubernetes.NewForConfigOrDie(config), Host: kubernetes.NewForConfigOrDie(&rest.Config{Host: hostWithMetrics.URL}),
		Config: tenant.Config{AgentHost: address}, Trust: func() []byte { return trust }, Clock: clock.RealClock{},
	}
	apiServices := dynamic.NewForConfigOrDie(config).
		Resource(schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"})

	for _, how := range []types.PatchType{types.MergePatchType, types.ApplyPatchType} {
		ctx, stop := context.WithCancel(t.Context())
		go registrar.Run(ctx, func() {})
		var applied object
		// The API server takes a moment to learn of a webhook, and the agent to give up its fields.
		g.Eventually(func() (err error) {
			if _, err = apiServices.Get(ctx, name, metav1.GetOptions{}); err == nil {
				applied, err = apiServices.Patch(ctx, name, how, []byte(provider), metav1.PatchOptions{FieldManager: "test"})
			}
			return err
		}).Should(gomega.Succeed(), string(how))
		stop()
		g.Expect(applied.Object["spec"]).To(gomega.And(
			gomega.Not(gomega.HaveKey("caBundle")),
			gomega.HaveKeyWithValue("service", map[string]any{"namespace": "kube-system", "name": "metrics-server", "port": int64(443)})))
		g.Expect(apiServices.Delete(t.Context(), name, metav1.DeleteOptions{})).To(gomega.Succeed())
	}

	forViewers := metav1.ListOptions{LabelSelector: "rbac.authorization.k8s.io/aggregate-to-view=true"}
	roles, err := registrar.Tenant.RbacV1().ClusterRoles().List(t.Context(), forViewers)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(roles.Items).To(gomega.ContainElement(gomega.HaveField("Rules", gomega.ContainElement(gomega.And(
		gomega.HaveField("APIGroups", []string{"metrics.k8s.io"}), gomega.HaveField("Verbs", gomega.ContainElement("list")))))))
}
