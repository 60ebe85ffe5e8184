package e2e

import (
	"context"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/tenant"
)

// nested is a tenant, as its admin sees it from one namespace.
type nested struct {
	*cluster
	name string
	id   tenant.ID
	// home is the host, seen from the control plane namespace.
	home *cluster
}

// newHome returns a control plane namespace that enforces restricted Pod Security, so that every test
// shows that the control plane passes it.
func newHome() *corev1.Namespace {
	restricted := map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: unique("team"), Labels: restricted}}
}

func tempHome(t testing.TB) *cluster {
	t.Helper()
	return host.tempHome(t)
}

func (c *cluster) tempHome(t testing.TB) *cluster {
	t.Helper()
	home := newHome()
	c.addNamespace(t, home)
	return c.in(home.Name)
}

func createTenant(home *cluster, name string, flags ...string) (*nested, error) {
	if _, err := home.TryNestling(append([]string{"create", name, "--wait", "--timeout", patience.String()}, flags...)...); err != nil {
		return nil, err
	}
	return openTenant(home, name)
}

func openTenant(home *cluster, name string) (*nested, error) {
	kubeconfig, err := home.TryNestling("kubeconfig", name)
	if err != nil {
		return nil, err
	}
	admin, err := suite.Open(kubeconfig)
	return &nested{&cluster{admin, defaultDomain}, name, tenant.NewID(home.Namespace, name), home}, err
}

// ownTenant returns a tenant that the test may break.
func ownTenant(t testing.TB, flags ...string) *nested {
	t.Helper()
	return must(createTenant(tempHome(t), "dev", flags...))(t)
}

// Most tests share two tenants in one host namespace, and keep to namespaces of their own in them.
var (
	sharedHome = sync.OnceValues(createSharedHome)
	alpha      = sharedTenant("alpha")
	beta       = sharedTenant("beta")
)

func createSharedHome() (*cluster, error) {
	home := newHome()
	return host.in(home.Name), host.API.Create(context.Background(), home)
}

func sharedTenant(name string) func(testing.TB) *nested {
	return lazyTenant(func() (*nested, error) {
		home, err := sharedHome()
		if err != nil {
			return nil, err
		}
		return createTenant(home, name)
	})
}

func (n nested) at(view *cluster) *nested {
	n.cluster = view
	return &n
}

func (n *nested) newNamespace(t testing.TB) *nested {
	t.Helper()
	return n.at(n.cluster.newNamespace(t))
}

// onHost is the host, seen from the namespace that stands for the current one.
func (n *nested) onHost() *cluster { return n.home.in(n.id.HostNamespace(n.Namespace)) }

func (n *nested) awaitHostNamespace(t testing.TB) {
	t.Helper()
	n.onHost().AwaitExists(t, "serviceaccount/"+tenant.WorkloadAccount)
}

// componentField returns a field of a component's pods.
func (n *nested) componentField(t testing.TB, component tenant.Component, jsonPath string) string {
	t.Helper()
	return n.home.Kubectl(t, "get", "pods", "-l", n.selector(component), "-o", "jsonpath={.items[*]"+jsonPath+"}")
}

func (n *nested) selector(component tenant.Component) string {
	return tenant.Label + "=" + string(n.id) + "," + tenant.ComponentLabel + "=" + string(component)
}

// secret returns one value of a Secret.
func (c *cluster) secret(t testing.TB, name, key string) string {
	t.Helper()
	var secret corev1.Secret
	check(t, c.API.Get(t.Context(), c.key(name), &secret))
	return string(secret.Data[key])
}
