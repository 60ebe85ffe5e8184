package integration

import (
	"context"
	"net/netip"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/manager/netprobe"
	"nestling.example/nestling/templates"
	"nestling.example/nestling/tenant"
	testhost "nestling.example/nestling/test/integration/internal/host"
)

const openPorts = "{.spec.ingress[*].ports[*].port}"

// probeAs gives the host another network plugin, and waits until the manager has probed it.
func probeAs(t *testing.T, mode testhost.PluginMode) {
	t.Helper()
	ctx, system := context.WithoutCancel(t.Context()), onHost(t).in(config.Namespace)
	awaitVerdict := func() {
		system.Eventually(func() (netprobe.Result, error) { return netprobe.Read(ctx, host, config.Namespace) }).ShouldNot(gomega.BeZero())
	}
	awaitVerdict()
	host.Plugin.Set(mode)
	system.Expect(host.Delete(ctx, system.named("configmap/"+netprobe.Name))).To(gomega.Succeed())
	awaitVerdict()
}

// This one is not parallel: it changes the host's network plugin.
func TestAProbeTellsWhetherTheHostEnforcesNetworkPolicies(t *testing.T) {
	const isolated, settings, waits = "NetworkIsolated", "configmap/dev-vn-agent", `"awaitNetwork":true`
	onHost(t).apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ciliumendpoints.cilium.io},
		spec: {group: cilium.io, scope: Namespaced, names: {plural: ciliumendpoints, kind: CiliumEndpoint},
		versions: [{name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	running := newHollowTenant(t, "", "")
	running.home.awaitCondition(infra, isolated, "True/")
	running.home.awaitContaining(settings, `{.data.config\.json}`, waits)
	t.Cleanup(func() { probeAs(t, testhost.EnforcesLate) })

	t.Log("pods stop waiting only where the plugin is there before their address")
	probeAs(t, testhost.EnforcesAtOnce)
	running.home.Eventually(func() string { return running.home.get(settings, `{.data.config\.json}`) }).
		ShouldNot(gomega.ContainSubstring(waits))

	t.Log("while the probe cannot tell, a new tenant runs nothing, and one that runs goes on")
	system, opening := onHost(t).in(config.Namespace), "networkpolicy/lets-the-probe-out"
	system.apply("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: lets-the-probe-out}, "+
		"spec: {podSelector: {matchLabels: {app.kubernetes.io/name: %s}}, policyTypes: [Egress], egress: [{}]}}", netprobe.Name)
	t.Cleanup(func() { _ = host.Delete(context.Background(), system.named(opening)) })
	probeAs(t, testhost.IgnoresPolicies)
	early := newHome(t, testhost.HollowLabel+": yes-it-is")
	early.declare("", "")
	early.awaitCondition(infra, "Ready", "False/ProbeFailed")
	early.awaitCondition(infra, "Ready", `the NetworkPolicy "lets-the-probe-out" may let its pod out`)
	early.Expect(early.exists("deployment/dev-vn-agent")).To(gomega.BeFalse())
	running.home.awaitCondition(infra, isolated, "Unknown/ProbeFailed")
	running.home.awaitCondition(infra, "AgentAvailable", "True/")

	t.Log("the probe is tried again by itself, and its verdict changes neither")
	system.delete(opening)
	early.awaitCondition(infra, "Ready", "False/NetworkPolicyIgnored")
	early.Expect(early.exists("deployment/dev-vn-agent")).To(gomega.BeFalse())
	running.home.awaitCondition(infra, isolated, "False/NetworkPolicyIgnored")
	running.home.awaitContaining(settings, `{.data.config\.json}`, waits)
	running.home.awaitCondition(infra, "AgentAvailable", "True/")

	t.Log("a new one is refused, which does not fail an installation")
	const another = "{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedCluster, metadata: {name: another}}"
	early.Expect(early.tryApply(another)).To(gomega.MatchError(gomega.ContainSubstring("enforce.networkIsolation")))
	early.Expect(templates.AwaitWebhooks(t.Context(), host, early.namespace)).To(gomega.Succeed())

	t.Log("unless the host's admin accepts that")
	early.setPolicy("")
	early.patch("nestedpolicy/"+early.namespace, "{spec: {enforce: {networkIsolation: Optional}}}")
	early.awaitCondition(infra, "AgentAvailable", "True/")
	early.apply(another)
	early.Expect(early.get(infra, "{.status.conditions[*].type}")).NotTo(gomega.ContainSubstring(isolated))
}

func TestATenantFitsTheTraitsOfRealHosts(t *testing.T) {
	t.Parallel()
	shared := sharedTenant(t)

	t.Run("OVN-Kubernetes gets ports by number", func(t *testing.T) {
		dev := sharedTenant(t).newOpenNamespace()
		exposed := "networkpolicy/nestling-exposed-" + tenant.Hash("web")
		dev.apply("{apiVersion: v1, kind: Service, metadata: {name: web}, " +
			"spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, targetPort: http}]}}")
		put := func(name string, port int) {
			dev.apply("{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: web}}, "+
				"spec: {containers: [{name: c, image: app.test/app, ports: [{name: http, containerPort: %d}]}]}}", name, port)
		}
		put("old", 8080)
		dev.onHost().await(exposed, openPorts, "8080")
		put("new", 9090)
		dev.onHost().await(exposed, openPorts, "8080 9090")
		dev.delete("pod/old")
		dev.onHost().await(exposed, openPorts, "9090")
	})
	t.Run("no pod of Nestling's can land on a Windows node", func(t *testing.T) {
		for _, namespace := range []string{config.Namespace, shared.home.namespace, shared.id.HostNamespace("kube-system")} {
			var pods corev1.PodList
			g := gomega.NewWithT(t)
			g.Expect(host.List(t.Context(), &pods, client.InNamespace(namespace))).To(gomega.Succeed())
			asksForLinux := gomega.HaveField("Spec.NodeSelector", gomega.HaveKeyWithValue(corev1.LabelOSStable, "linux"))
			g.Expect(pods.Items).To(gomega.HaveEach(asksForLinux))
		}
	})
}

// This one is not parallel: every tenant would see its node.
func TestTheHostsPublicAddressesAreClosedWithoutASetting(t *testing.T) {
	dev := newHollowTenant(t, "", "")
	const closed = "{.spec.egress[*].to[*].ipBlock.except}"
	node := &corev1.Node{Spec: corev1.NodeSpec{PodCIDR: "192.0.2.0/25"}}
	node.Name, node.Status.Addresses = unique("public"), []corev1.NodeAddress{{Type: corev1.NodeExternalIP, Address: "198.51.100.7"}}
	dev.home.Expect(host.Create(t.Context(), node)).To(gomega.Succeed())
	t.Cleanup(func() { _ = host.Delete(context.Background(), node) })
	dev.onHost().awaitContaining("networkpolicy/nestling-egress", closed, `"192.0.2.0/25","198.51.100.7/32"`)
	dev.home.awaitContaining("networkpolicy/dev-apiserver", closed, `"192.0.2.0/25","198.51.100.7/32"`)
	dev.home.awaitContaining("networkpolicy/dev-jobs", closed, `"192.0.2.0/25","198.51.100.7/32"`)
	dev.home.delete("node/" + node.Name)
	dev.home.Eventually(func() string { return dev.onHost().get("networkpolicy/nestling-egress", closed) }).
		ShouldNot(gomega.ContainSubstring("198.51.100.7"))

	t.Log("a pod whose address is in no node's range")
	plain := onHost(t).newNamespace(unique("plain"))
	plain.apply("{apiVersion: v1, kind: Pod, metadata: {name: web}, " +
		"spec: {nodeSelector: {fits: nowhere}, containers: [{name: c, image: app.test/app}]}}")
	plain.kubectl("patch", "pod/web", "--subresource=status", "--type=merge", "-p", `{"status": {"podIPs": [{"ip": "2001:db8:7::9"}]}}`)
	plain.Expect(platform.FindPodRanges(t.Context(), host)).To(gomega.ConsistOf(netip.MustParsePrefix("2001:db8:7::/64")))
	plain.delete("pod/web")
}

func TestAGatewaysPortAndKubeProxysModeAreAcceptedWhereTheyApply(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	const withSpec = "{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedCluster, metadata: {name: dev}, spec: {%s}}"
	home.Expect(home.tryApply(withSpec, "nodes: {kubeProxy: None}")).To(gomega.MatchError(gomega.ContainSubstring("spec.nodes.kubeProxy")))
	home.Expect(home.tryApply(withSpec, "expose: {type: LoadBalancer, port: 8443}")).
		To(gomega.MatchError(gomega.ContainSubstring("limits.exposePorts")))
	home.setPolicy("nodeTypes: [Dedicated]")
	home.apply(withSpec, "nodes: {type: Dedicated, kubeProxy: None}, "+
		"expose: {type: Gateway, hostname: dev.example.com, port: 8443, parentRef: {name: edge}}")
}

// assignAddress plays the host's load balancer.
func (c cluster) assignAddress(service, hostname string) {
	c.t.Helper()
	c.await(service, "{.spec.type}", "LoadBalancer")
	c.kubectl("patch", service, "--subresource=status", "--type=merge", "-p",
		`{"status": {"loadBalancer": {"ingress": [{"hostname": "`+hostname+`"}]}}}`)
}

// AWS's controller gives its class only to a Service that is created as a LoadBalancer.
func TestAClusterThatIsExposedLaterGetsANewLoadBalancer(t *testing.T) {
	t.Parallel()
	const api, balancer = "service/dev-apiserver", "service/dev-apiserver-lb"
	home := newHome(t, testhost.HollowLabel+": yes-it-is")
	home.declare("expose: {type: LoadBalancer}", "")
	home.assignAddress(api, "first.elb.test")
	home.await(infra, "{.status.externalEndpoints[*]['host', 'port']}", "first.elb.test 443")
	home.Expect(home.exists(balancer)).To(gomega.BeFalse())
	home.putInfra("")
	home.await(api, "{.spec.type}", "ClusterIP")
	home.putInfra("expose: {type: LoadBalancer}")
	home.assignAddress(balancer, "later.elb.test")
	home.await(infra, "{.status.externalEndpoints[*]['host', 'port']}", "later.elb.test 443")
	home.Expect(home.get(api, "{.spec.type}")).To(gomega.Equal("ClusterIP"))
	home.putInfra("")
	home.awaitGone(balancer)
}

func TestAnotherProvidersClusterIsToldTheEndpoint(t *testing.T) {
	t.Parallel()
	home := newHome(t, testhost.HollowLabel+": yes-it-is")
	home.kubectl("apply", "-f", "../../e2e/testdata/machines.yaml")
	home.kubectl("wait", "--for=condition=Established", "-f", "../../e2e/testdata/machines.yaml")
	home.setPolicy("nodeTypes: [Dedicated]")
	home.Eventually(func() error {
		return home.tryApply("{apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: RackCluster, " +
			"metadata: {name: rack}, spec: {rack: one}}")
	}).Should(gomega.Succeed())
	home.putControlPlane("")
	home.apply(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: dev}, spec: {
		infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: RackCluster, name: rack},
		controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: NestedControlPlane, name: dev}}}`)
	home.assignAddress("service/dev-apiserver", "dev.elb.test")
	home.awaitOutput(`{"controlPlaneEndpoint":{"host":"dev.elb.test","port":443},"rack":"one"}`,
		"get", "rackcluster/rack", "-o", "jsonpath={.spec}")
}
