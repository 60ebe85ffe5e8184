package integration

import (
	"context"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/tenant"
	testhost "nestling.example/nestling/test/integration/internal/host"
)

// Every tenant is called dev, in a namespace of its own.
const (
	capiCluster  = "cluster/dev"
	infra        = "nestedcluster/dev"
	controlPlane = "nestedcontrolplane/dev"
	etcdClaim    = "persistentvolumeclaim/data-dev-etcd-0"
	ledger       = "configmap/dev-vn-agent-namespaces"
)

// nested is a tenant as its admin sees it, once it has been opened. home is its control plane's namespace.
type nested struct {
	cluster
	home cluster
	id   tenant.ID
}

func newHome(t *testing.T, labels string) cluster {
	t.Helper()
	home := onHost(t).in(unique("team"))
	home.apply("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted, %s}}}",
		home.namespace, labels)
	t.Cleanup(func() { _ = host.Delete(context.Background(), home.named("namespace/"+home.namespace)) })
	return home
}

func (c cluster) putInfra(spec string) {
	c.t.Helper()
	c.apply("{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedCluster, metadata: {name: dev}, spec: {%s}}", spec)
}

func (c cluster) putControlPlane(spec string) {
	c.t.Helper()
	c.apply("{apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: NestedControlPlane, metadata: {name: dev}, "+
		"spec: {version: %s, %s}}", version.Kubernetes, spec)
}

func (c cluster) declare(infraSpec, planeSpec string) nested {
	c.t.Helper()
	c.putInfra(infraSpec)
	c.putControlPlane(planeSpec)
	c.apply(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: dev}, spec: {
		infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: NestedCluster, name: dev},
		controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: NestedControlPlane, name: dev}}}`)
	return nested{home: c, id: tenant.NewID(c.namespace, "dev")}
}

func newTenant(t *testing.T) nested {
	t.Helper()
	return newHome(t, "").declare("", "").open()
}

// sharedTenant is for tests that break nothing, and keep to names of their own.
func sharedTenant(t *testing.T) nested {
	t.Helper()
	return onHost(t).newNamespace("shared").declare("", "").open()
}

// open waits until the tenant is ready.
func (n nested) open() nested {
	home := n.home
	home.t.Helper()
	home.awaitCondition(controlPlane, "Available", "True/")
	home.awaitCondition(infra, "DNSAvailable", "True/")
	n.cluster = home.using(home.secret(kubeconfig.SecretName("dev"), kubeconfig.SecretKey))
	n.await("serviceaccount/default", "{.metadata.name}", "default")
	inTenant := n.get("service/kubernetes", "{.spec.clusterIP}")
	onTheHost := home.get("service/dev-apiserver", "{.spec.clusterIP}")
	n.Expect(inTenant).To(gomega.Equal(onTheHost), "the API's address in a ready tenant")
	return n
}

// part is a test that shares a tenant with others.
type part struct {
	name string
	run  func(nested)
}

// inTurn runs the parts one after another, each as a subtest.
func (n nested) inTurn(parts []part) {
	for _, next := range parts {
		n.t.Run(next.name, func(t *testing.T) {
			own := n
			own.WithT, own.t = gomega.NewWithT(t), t
			own.home.WithT, own.home.t = own.WithT, t
			next.run(own)
		})
	}
}

func (n nested) newNamespace(name string) nested {
	n.t.Helper()
	n.cluster = n.cluster.newNamespace(name)
	return n
}

// newOpenNamespace also waits for the host namespace, for which a Service's admission waits only a few seconds.
func (n nested) newOpenNamespace() nested {
	n.t.Helper()
	n = n.newNamespace(unique("test"))
	n.awaitWatches("events pods secrets")
	return n
}

// onHost is the host, seen from the namespace that stands for the current one.
func (n nested) onHost() cluster { return n.home.in(n.id.HostNamespace(n.namespace)) }

func (c cluster) putPod(name string) {
	c.t.Helper()
	c.apply("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: c, image: app.test/app}]}}", name)
}

func (c cluster) startPod(name string) {
	c.t.Helper()
	c.putPod(name)
	c.awaitCondition("pod/"+name, "Ready", "True/")
}

func (c cluster) bindClaim(name, labels string) {
	c.t.Helper()
	c.apply("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, labels: {%s}}, "+
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}", name, labels)
	c.await("persistentvolumeclaim/"+name, "{.status.phase}", "Bound")
}

// newHollowTenant returns a tenant whose pods run nothing. As its agent would, it gets a namespace and a claim.
func newHollowTenant(t *testing.T, infraSpec, planeSpec string) nested {
	t.Helper()
	dev := newHome(t, testhost.HollowLabel+": yes-it-is").declare(infraSpec, planeSpec)
	dev.namespace = metav1.NamespaceDefault
	dev.home.awaitCondition(controlPlane, "Available", "True/")
	dev.home.patch(ledger, "{data: {wanted.default: uid}}")
	dev.home.awaitContaining(ledger, "{.data}", "granted.default")
	dev.onHost().bindClaim("data", tenant.Label+": "+string(dev.id))
	return dev
}

// agentPod names the one pod of the tenant's agent.
func (n nested) agentPod() string {
	n.home.t.Helper()
	var pods corev1.PodList
	selector := client.MatchingLabels(tenant.Cluster{Namespace: n.home.namespace, Name: "dev"}.Selector(tenant.Agent))
	n.home.Eventually(func() ([]corev1.Pod, error) {
		err := host.List(n.home.t.Context(), &pods, client.InNamespace(n.home.namespace), selector)
		return pods.Items, err
	}).Should(gomega.HaveLen(1))
	return "pod/" + pods.Items[0].Name
}

// setPolicy gives a control plane's namespace a NestedPolicy of its own.
func (c cluster) setPolicy(limits string) {
	c.t.Helper()
	// A server-side apply that empties a map makes it null, which is invalid.
	if limits != "" {
		limits = "limits: {" + limits + "}"
	}
	c.apply(`{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedPolicy, metadata: {name: %s},
		spec: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, %[2]s}}`, c.namespace, limits)
}
