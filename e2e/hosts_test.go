package e2e

import (
	"io"
	"testing"

	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/tenant"
)

const (
	safeToEvict      = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeToEvictField = `{.metadata.annotations.cluster-autoscaler\.kubernetes\.io/safe-to-evict}`
)

// This one is not parallel: it runs a second sandbox.
func TestTenantsWorkOnTwoNodesWithTheTraitsOfRealHosts(t *testing.T) {
	needsSandbox(t)
	const boxName = "e2e-hosts"
	runSandbox(t, boxName, "down")
	h := awkwardHost{box: must(sandbox.Open(boxName, io.Discard))(t)}
	t.Cleanup(func() {
		h.showIfFailed(t)
		runSandbox(t, boxName, "down")
	})
	runSandbox(t, boxName, "up", "--kubernetes-version", kubernetes, "--node-local-dns", "--parts=cluster-api")
	h.cluster = must(connect(h.box.KubeconfigFile()))(t)
	serveMirrorOn := h.startMirror(t)
	serveMirrorOn(node.First)
	h.imitateScheduler(t)
	h.imitateAdmission(t)
	h.Kubectl(t, "create", "namespace", "nestling-system")
	h.createPullSecret(t, "nestling-system")
	h.Nestling(t, "install", "--registry", h.mirror, "--image-pull-secret=mirror")

	// The second node joins late, so that it has pulled nothing and holds none of these pods.
	home := h.createNamespace(t, "team")
	h.createPullSecret(t, home.Namespace)
	dev := home.declare(t, "dev", "version: "+kubernetes+", imagePullSecrets: [{name: mirror}]").ready(t)
	addSecondNode := func() {
		runSandbox(t, boxName, "up", "--nodes=2", "--parts=")
		serveMirrorOn(node.Second)
		h.AwaitCondition(t, "node/"+node.Second.Name, "Ready", "True/")
	}
	addSecondNode()
	h.imitateSecurityGroup(t)

	for _, step := range []struct {
		name string
		test func(*testing.T, awkwardHost, *nested)
	}{
		{"a private registry", testPrivateRegistry},
		{"traffic and isolation across nodes", testTrafficAcrossNodes},
		{"side by side", func(t *testing.T, h awkwardHost, dev *nested) {
			for name, test := range map[string]func(*testing.T, awkwardHost, *nested){
				"the doctor": testDoctorOnAnAwkwardHost, "a company's proxy": testCompanyProxy,
			} {
				t.Run(name, func(t *testing.T) { t.Parallel(); test(t, h, dev) })
			}
		}},
		{"a second ServiceCIDR", testSecondServiceRange},
		{"port 443 is taken", testTakenPort},
		{"the control plane spreads", testSpreading},
		{"a drain", testDrain},
		{"a node dies", func(t *testing.T, h awkwardHost, dev *nested) { testNodeDeath(t, h, dev, addSecondNode) }},
		{"a node goes during a sleep", func(t *testing.T, h awkwardHost, _ *nested) { testSleepOutlastsANode(t, h) }},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.test(t, h, dev) }) {
			return
		}
	}
}

func onNode(self node.Node, more string) string {
	return `--overrides={"spec": {` + more + `"nodeSelector": {"kubernetes.io/hostname": "` + self.Name + `"}}}`
}

func testPrivateRegistry(t *testing.T, h awkwardHost, dev *nested) {
	contains(t, dev.in("kube-system").Get(t, "deployment/coredns", "{..image}"), h.mirror+"/coredns/")
	dev.start(t, "named", "", onNode(node.Second, `"hostname": "one", "subdomain": "many", `))
	equal(t, "the name that the init container wrote", dev.sh(t, "named", "hostname -f"), "one.many.default.svc.cluster.local")

	t.Log("the login opens nothing else, and the tenant cannot read it")
	etcdImage := h.mirror + "/etcd:" + version.Nearest(kubernetes).Etcd
	dev.Kubectl(t, "run", "greedy", "--image", etcdImage, onNode(node.Second, `"subdomain": "many", `))
	dev.AwaitEvent(t, "pod/greedy", "authorization failed")
	dev.apply(t, "{apiVersion: v1, kind: Pod, metadata: {name: curious}, "+
		"spec: {volumes: [{name: v, secret: {secretName: "+tenant.PullSecret+"}}], "+
		"containers: [{name: c, image: BUSYBOX, volumeMounts: [{name: v, mountPath: /v}]}]}}")
	dev.AwaitEvent(t, "pod/curious", "not found")
	dev.Kubectl(t, "delete", "pods", "--all")
}

func testTrafficAcrossNodes(t *testing.T, h awkwardHost, dev *nested) {
	plain := h.newNamespace(t)
	near, far := dev.serve(t, "near", onNode(node.First, "")), dev.serve(t, "far", onNode(node.Second, ""))
	hostsNear, hostsFar := plain.serve(t, "near", onNode(node.First, "")), plain.serve(t, "far", onNode(node.Second, ""))
	dev.Kubectl(t, "expose", "pod", "far", "--port=80", "--target-port=8080")
	contains(t, plain.sh(t, "far", "cat /etc/resolv.conf"), node.LocalDNSIP)
	equal(t, "the scheduler", dev.onHost().Get(t, "pod/far", "{.spec.schedulerName}"), gkeScheduler)

	plain.awaitWays(t, "near", map[string]bool{hostsFar: true, far: false})
	plain.awaitWays(t, "far", map[string]bool{hostsNear: true, near: false, dev.componentAddress(t, tenant.Etcd, tenant.EtcdPort): false})
	dev.awaitWays(t, "near", map[string]bool{"far:80": true, hostsFar: false, node.Second.IP + ":10250": false})
	dev.awaitWays(t, "far", map[string]bool{
		near: true, "kubernetes.default:443": true, hostsNear: false, node.IP + ":10250": false, node.LocalDNSIP + ":10250": false,
	})
	dev.Kubectl(t, "expose", "pod", "far", "--name=public", "--port=8080", "--type=NodePort")
	dev.awaitWays(t, "near", map[string]bool{dev.Get(t, "service/public", node.Second.IP+":{..nodePort}"): true})
	dev.Kubectl(t, "delete", "service/public")
	dev.awaitResolved(t, "far", "outside.sandbox.test.", node.OutsideIP)

	t.Log("the usual policy for DNS lets names resolve, and a range of the other family is left out")
	dev.apply(t, `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: dns},
		spec: {podSelector: {matchLabels: {run: far}}, policyTypes: [Egress],
		egress: [{to: [{namespaceSelector: {}}], ports: [{port: 53, protocol: UDP}, {port: 53}]},
		  {to: [{ipBlock: {cidr: "::/0"}}], ports: [{port: 80}]}]}}`)
	dev.onHost().AwaitExists(t, "networkpolicy/tenant-"+tenant.Hash("dns")+"-out")
	dev.awaitWays(t, "far", map[string]bool{near: false, "kube-dns.kube-system:53": true})
	dev.Kubectl(t, "delete", "networkpolicy/dns", "pod/far")
}

func testDoctorOnAnAwkwardHost(t *testing.T, h awkwardHost, _ *nested) {
	contains(t, h.Nestling(t, "doctor", "--timeout", patience.String()),
		"✓ NetworkPolicy", "✓ Tenant", "✓ DNS in the tenant", "✓ Network of the tenant")
}

func testSecondServiceRange(t *testing.T, h awkwardHost, dev *nested) {
	h.apply(t, "{apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: more}, spec: {cidrs: [10.97.0.0/24]}}")
	dev.AwaitOutputContaining(t, "10.97.0.0/24", "get", "servicecidrs")
	dev.AwaitOutput(t, "service/near exposed", "expose", "pod", "near", "--port=8080", "--cluster-ip=10.97.0.9")
	dev.awaitWays(t, "near", map[string]bool{"10.97.0.9:8080": true})
	refused(dev.home.TryNestling("create", "old", "--kubernetes-version=v1.32.2", "--dry-run=server"))(t,
		"spec.version", "several ServiceCIDRs")
}

func testTakenPort(t *testing.T, _ awkwardHost, dev *nested) {
	const nestedCluster, balancer = "nestedcluster/dev", "service/dev-apiserver-lb"
	reach := func(port string) {
		t.Helper()
		dev.home.AwaitField(t, nestedCluster, "{.status.externalEndpoints[0].port}", port)
		dev.outside(t, dev.home.Get(t, balancer, "{.status.loadBalancer.ingress[0].ip}:")+port)
	}
	dev.home.Patch(t, nestedCluster, `{"spec": {"expose": {"type": "LoadBalancer"}}}`)
	dev.home.AwaitField(t, balancer, "{.spec.type}", "LoadBalancer")
	reach(dev.home.Get(t, balancer, "{.spec.ports[0].nodePort}"))
	refused(dev.tryEdit("nestedcluster", "expose: {port: 8443}"))(t, "spec.expose.port", "NestedPolicy")
	dev.home.setPolicy(t, "limits: {exposePorts: [8443]}")
	dev.home.Patch(t, nestedCluster, `{"spec": {"expose": {"port": 8443}}}`)
	reach("8443")
	refused(dev.tryEdit("nestedcluster", "expose: {type: NodePort}"))(t, "spec.expose.port")
	must(dev.tryEdit("nestedcluster", "expose: null"))(t)
	dev.home.AwaitGone(t, balancer)
}
