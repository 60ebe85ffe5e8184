package integration

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"nestling.example/nestling/agent/internal/extension"
	"nestling.example/nestling/tenant"
)

// serveSlowAPI returns the port of an aggregated API whose OpenAPI document takes until the end of the test.
func serveSlowAPI(t *testing.T, groupVersion string) int {
	routes := http.NewServeMux()
	routes.HandleFunc("/openapi/v2", func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	routes.HandleFunc("/apis/"+groupVersion, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": %q,
			"resources": [{"name": "paints", "kind": "Paint", "namespaced": true, "verbs": ["get"]}]}`, groupVersion)
	})
	server := httptest.NewTLSServer(routes)
	t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port
}

func TestAnAPIServiceIsAvailableOnlyOnceDiscoveryHasItsResources(t *testing.T) {
	const address, name, groupVersion = "127.0.0.2", "v1.example.test", "example.test/v1"
	g, config := gomega.NewWithT(t), startAPIServer(t)
	g.SetDefaultEventuallyTimeout(time.Minute)
	g.SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	api := kubernetes.NewForConfigOrDie(config)
	trust, port := serveAdmission(t, address, api), serveSlowAPI(t, groupVersion)
	hostWithoutMetrics := httptest.NewServer(http.NotFoundHandler())
	defer hostWithoutMetrics.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go extension.Registrar{
		Tenant: api, Host: kubernetes.NewForConfigOrDie(&rest.Config{Host: hostWithoutMetrics.URL}),
		Config: tenant.Config{AgentHost: address}, Trust: func() []byte { return trust }, Clock: clock.RealClock{},
	}.Run(ctx, func() {})
	apiServices := dynamic.NewForConfigOrDie(config).
		Resource(schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"})
	register := func() {
		var wanted unstructured.Unstructured
		g.Expect(wanted.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService",
			"metadata": {"name": %q}, "spec": {"group": "example.test", "version": "v1", "groupPriorityMinimum": 100,
			"versionPriority": 100, "insecureSkipTLSVerify": true,
			"service": {"namespace": "default", "name": "paints", "port": %d}}}`, name, port))).To(gomega.Succeed())
		g.Expect(apiServices.Create(ctx, &wanted, metav1.CreateOptions{})).NotTo(gomega.BeNil())
	}
	having := func(key, value string) gomega.OmegaMatcher {
		conditions := gomega.HaveKeyWithValue("conditions", gomega.ConsistOf(gomega.HaveKeyWithValue(key, value)))
		return gomega.HaveField("Object", gomega.HaveKeyWithValue("status", conditions))
	}

	// The API server takes a moment to learn of a webhook.
	register()
	g.Eventually(func() (object, error) {
		const available = `{"status": {"conditions": [{"type": "Available", "status": "True"}]}}`
		dryRun := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
		return apiServices.Patch(ctx, name, types.MergePatchType, []byte(available), dryRun, "status")
	}).Should(having("reason", "AwaitingDiscovery"))
	g.Expect(apiServices.Delete(ctx, name, metav1.DeleteOptions{})).To(gomega.Succeed())

	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "paints"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"},
	}
	g.Expect(api.CoreV1().Services(metav1.NamespaceDefault).Create(ctx, service, metav1.CreateOptions{})).NotTo(gomega.BeNil())
	register()
	g.Eventually(func() (object, error) { return apiServices.Get(ctx, name, metav1.GetOptions{}) }).
		Should(having("message", "all checks passed"))
	g.Expect(api.Discovery().ServerPreferredNamespacedResources()).To(gomega.ContainElement(gomega.And(
		gomega.HaveField("GroupVersion", groupVersion), gomega.HaveField("APIResources", gomega.HaveLen(1)))))
}
