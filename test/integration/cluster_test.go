package integration

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/test/manual"
	"nestling.example/nestling/test/testcondition"
)

// cluster is a host or a tenant, as one test sees it from one namespace. Objects are named as for kubectl: "pod/web".
type cluster struct {
	*gomega.WithT
	t          *testing.T
	api        client.Client
	kubeconfig string
	namespace  string
}

func onHost(t *testing.T) cluster {
	return cluster{gomega.NewWithT(t), t, host, host.Kubeconfig, metav1.NamespaceDefault}
}

// using returns a cluster as the holder of a kubeconfig sees it.
func (c cluster) using(kubeconfig string) cluster {
	c.t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	c.Expect(err).NotTo(gomega.HaveOccurred())
	config.QPS = -1
	c.api, err = client.New(config, client.Options{Scheme: host.Scheme()})
	c.kubeconfig = filepath.Join(c.t.TempDir(), "kubeconfig")
	c.Expect(errors.Join(err, os.WriteFile(c.kubeconfig, []byte(kubeconfig), 0o600))).To(gomega.Succeed())
	return c.in(metav1.NamespaceDefault)
}

// example returns a manifest from the docs, with the given pairs of replacements.
func example(t *testing.T, page string, index int, replacements ...string) string {
	t.Helper()
	return strings.NewReplacer(replacements...).Replace(manual.Examples(t, page, "yaml")[index])
}

func unique(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:6]) }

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
	resource, name, _ := strings.Cut(object, "/")
	var kind schema.GroupVersionKind
	for known := range c.api.Scheme().AllKnownTypes() {
		if strings.ToLower(known.Kind) != resource {
			continue
		}
		if kind.Empty() || version.CompareKubeAwareVersionStrings(known.Version, kind.Version) > 0 {
			kind = known
		}
	}
	c.Expect(kind.Kind).NotTo(gomega.BeEmpty(), "the kind of %s", object)
	found := &unstructured.Unstructured{}
	found.SetGroupVersionKind(kind)
	found.SetNamespace(c.namespace)
	found.SetName(name)
	return found
}

func (c cluster) patch(object, format string, args ...any) {
	c.t.Helper()
	patch, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	c.Expect(err).NotTo(gomega.HaveOccurred())
	c.Expect(c.api.Patch(c.t.Context(), c.named(object), client.RawPatch(types.MergePatchType, patch))).To(gomega.Succeed())
}

func (c cluster) delete(object string, options ...client.DeleteOption) {
	c.t.Helper()
	c.Expect(client.IgnoreNotFound(c.api.Delete(c.t.Context(), c.named(object), options...))).To(gomega.Succeed())
}

func (c cluster) field(object, path string) (string, error) {
	found, query := c.named(object), jsonpath.New("").AllowMissingKeys(true)
	if err := c.api.Get(c.t.Context(), client.ObjectKeyFromObject(found), found); err != nil {
		return "", err
	}
	if err := query.Parse(path); err != nil {
		return "", err
	}
	var text strings.Builder
	err := query.Execute(&text, found.Object)
	return text.String(), err
}

func (c cluster) get(object, path string) string {
	c.t.Helper()
	value, err := c.field(object, path)
	c.Expect(err).NotTo(gomega.HaveOccurred())
	return value
}

// identity changes when an object is replaced, and when it is deleted.
func (c cluster) identity(object string) string {
	c.t.Helper()
	return c.get(object, "{.metadata.uid}{.metadata.deletionTimestamp}")
}

// await waits until a JSONPath of an object is exactly want.
func (c cluster) await(object, path, want string) {
	c.t.Helper()
	c.Eventually(c.field).WithArguments(object, path).Should(gomega.Equal(want), "%s of %s in %s", path, object, c.namespace)
}

// awaitContaining is for a part of a longer text, such as a message.
func (c cluster) awaitContaining(object, path, want string) {
	c.t.Helper()
	c.Eventually(c.field).WithArguments(object, path).Should(hold(want), "%s of %s in %s", path, object, c.namespace)
}

// awaitCondition waits until a condition is as wanted. See testcondition.Matches for the forms of want.
func (c cluster) awaitCondition(object, condition, want string) {
	c.t.Helper()
	wanted := gomega.Satisfy(func(got string) bool { return testcondition.Matches(got, want) })
	c.Eventually(c.field).WithArguments(object, testcondition.Path(condition)).
		Should(wanted, "%s of %s in %s should be %q", condition, object, c.namespace, want)
}

// awaitEvent waits for one about an object, with this text in its "reason: message".
func (c cluster) awaitEvent(object, want string) {
	c.t.Helper()
	c.awaitOutputContaining(want, "events", "--for", object, "-o", `jsonpath={range .items[*]}{.reason}: {.message}{"\n"}{end}`)
}

func (c cluster) awaitExists(object string) {
	c.t.Helper()
	c.await(object, "", "")
}

func (c cluster) exists(object string) bool {
	_, err := c.field(object, "")
	return !apierrors.IsNotFound(err)
}

func (c cluster) awaitGone(objects ...string) {
	c.t.Helper()
	for _, object := range objects {
		c.Eventually(func() bool { return c.exists(object) }).Should(gomega.BeFalse(), func() string {
			state, _ := c.field(object, "{.metadata.finalizers} {.status.conditions[*].message}")
			return object + " is still there: " + state
		})
	}
}
