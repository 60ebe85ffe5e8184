package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/test/harness"
)

// cluster is a host or a tenant, as one test sees it from one namespace. Objects are named as for kubectl: "pod/web".
type cluster struct {
	*gomega.WithT
	t          *testing.T
	api        client.Client
	kubeconfig string
	namespace  string
	connection harness.Cluster
}

var (
	unique   = harness.Unique
	squeezed = harness.Squeezed
	example  = harness.Example
)

func connected(t *testing.T, to harness.Cluster) cluster {
	return cluster{gomega.NewWithT(t), t, to.API, to.Kubeconfig, to.Namespace, to}
}

func onHost(t *testing.T) cluster { return connected(t, hostsAdmin) }

// using returns a cluster as the holder of a kubeconfig sees it.
func (c cluster) using(kubeconfig string) cluster {
	c.t.Helper()
	opened, err := suite.Open(kubeconfig)
	c.Expect(err).NotTo(gomega.HaveOccurred())
	return connected(c.t, opened)
}

// view is what the shared harness needs to know of c.
func (c cluster) view() harness.Cluster {
	view := c.connection
	view.Kubeconfig, view.Namespace = c.kubeconfig, c.namespace
	return view
}

func (c cluster) in(namespace string) cluster {
	c.namespace = namespace
	return c
}

func (c cluster) newNamespace(name string) cluster {
	c.t.Helper()
	c.apply("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", name)
	c.in(name).await("serviceaccount/default", "{.metadata.name}", "default")
	return c.in(name)
}

// tryApply takes YAML, which may be indented with tabs.
func (c cluster) tryApply(format string, args ...any) error {
	objects, err := manifest.Decode("the test", []byte(strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", "")))
	for _, object := range objects {
		if namespaced, _ := c.api.IsObjectNamespaced(object.Unstructured); namespaced {
			object.SetNamespace(c.namespace)
		}
		desired := client.ApplyConfigurationFromUnstructured(object.Unstructured)
		if err := c.api.Apply(c.t.Context(), desired, client.FieldOwner("test"), client.ForceOwnership); err != nil {
			return err
		}
	}
	return err
}

func (c cluster) apply(format string, args ...any) {
	c.t.Helper()
	c.Expect(c.tryApply(format, args...)).To(gomega.Succeed())
}

// named returns an object with nothing but its kind and name.
func (c cluster) named(object string) *unstructured.Unstructured {
	c.t.Helper()
	named, err := c.view().Named(object)
	c.Expect(err).NotTo(gomega.HaveOccurred(), "the kind of %s", object)
	return named
}

func (c cluster) patch(object, format string, args ...any) {
	c.t.Helper()
	c.view().Patch(c.t, object, fmt.Sprintf(format, args...))
}

func (c cluster) delete(object string, options ...client.DeleteOption) {
	c.t.Helper()
	c.Expect(client.IgnoreNotFound(c.api.Delete(c.t.Context(), c.named(object), options...))).To(gomega.Succeed())
}

func (c cluster) field(object, path string) (string, error) { return c.view().Field(object, path) }

func (c cluster) get(object, path string) string {
	c.t.Helper()
	return c.view().Get(c.t, object, path)
}

// identity changes when an object is replaced, and when it is deleted.
func (c cluster) identity(object string) string {
	c.t.Helper()
	return c.get(object, "{.metadata.uid}{.metadata.deletionTimestamp}")
}

func (c cluster) exists(object string) bool {
	_, err := c.field(object, "")
	return !apierrors.IsNotFound(err)
}

func (c cluster) await(object, path, want string) {
	c.t.Helper()
	c.view().AwaitField(c.t, object, path, want)
}

func (c cluster) awaitContaining(object, path, want string) {
	c.t.Helper()
	c.view().AwaitFieldContaining(c.t, object, path, want)
}

func (c cluster) awaitCondition(object, condition, want string) {
	c.t.Helper()
	c.view().AwaitCondition(c.t, object, condition, want)
}

func (c cluster) awaitEvent(object, want string) {
	c.t.Helper()
	c.view().AwaitEvent(c.t, object, want)
}

func (c cluster) awaitExists(object string) {
	c.t.Helper()
	c.view().AwaitExists(c.t, object)
}

func (c cluster) awaitGone(objects ...string) {
	c.t.Helper()
	c.view().AwaitGone(c.t, objects...)
}

func (c cluster) accepts(token string) bool {
	c.t.Helper()
	return c.view().Accepts(c.t, token)
}

func (c cluster) awaitRevoked(token string) {
	c.t.Helper()
	c.view().AwaitRevoked(c.t, token)
}
