package e2e

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/tenant"
)

// inNetworkOf runs a function on a thread inside a node's network namespace. What it opens or starts stays there.
func inNetworkOf(box *sandbox.Sandbox, self node.Node, do func() error) error {
	pid, _ := box.NodePID(self)
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return err
	}
	defer namespace.Close()
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // It is never unlocked, so the thread ends with the goroutine.
		if err := enterNetwork(namespace); err != nil {
			done <- err
			return
		}
		done <- do()
	}()
	return <-done
}

// listenOnNode returns a listener on every address of a sandbox's node, and its port.
func listenOnNode(t testing.TB, box *sandbox.Sandbox, port int) (listener net.Listener, _ string) {
	t.Helper()
	check(t, inNetworkOf(box, node.First, func() (err error) {
		listener, err = net.Listen("tcp4", fmt.Sprint(":", port))
		return err
	}))
	t.Cleanup(func() { _ = listener.Close() })
	return listener, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// serveOnNode answers HTTP on a port of the node: a private host under one address, the internet under the other.
func serveOnNode(t testing.TB) (private, internet string) {
	t.Helper()
	listener, port := listenOnNode(t, box, 0)
	serveUntilDone(t, listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	return net.JoinHostPort(node.IP, port), net.JoinHostPort(node.OutsideIP, port)
}

// serve starts a pod that answers HTTP on port 8080 with its name, and returns that address.
func (c *cluster) serve(t testing.TB, pod string, flags ...string) string {
	t.Helper()
	c.start(t, pod, "hostname > /tmp/index.html; httpd -p 8080 -h /tmp", flags...)
	return c.Get(t, "pod/"+pod, "{.status.podIP}:8080")
}

// awaitWays waits until, all at once, a pod reaches exactly those of the addresses that are true. A refusal
// thus never counts without the control beside it.
func (c *cluster) awaitWays(t testing.TB, pod string, ways map[string]bool) {
	t.Helper()
	var script, want strings.Builder
	for _, address := range slices.Sorted(maps.Keys(ways)) {
		hostAndPort := strings.Replace(address, ":", " ", 1)
		fmt.Fprintf(&script, "nc -w 2 %s -e true 2>/dev/null && echo %[2]s true || echo %[2]s false\n", hostAndPort, address)
		fmt.Fprintln(&want, address, ways[address])
	}
	c.awaitScript(t, pod, script.String(), strings.TrimSpace(want.String()))
}

func (n *nested) componentAddress(t testing.TB, component tenant.Component, port int) string {
	t.Helper()
	return fmt.Sprint(strings.Fields(n.componentField(t, component, ".status.podIP"))[0], ":", port)
}

func TestATenantReachesItselfAndTheInternetAndNothingElse(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	dev, next, other, plain := alpha(t).newNamespace(t), alpha(t).newNamespace(t), beta(t).newNamespace(t), host.newNamespace(t)
	dev.home.AwaitCondition(t, "nestedcluster/alpha", "NetworkIsolated", "True/")
	private, internet := serveOnNode(t)
	dev.start(t, "hasty", "nc -w 2 "+strings.Replace(private, ":", " ", 1)+" -e true 2>/dev/null; echo its first dial ends with $?")
	equal(t, "a new pod's log", dev.AwaitOutputContaining(t, "its first dial", "logs", "hasty"), "its first dial ends with 1")
	own, neighbour, foreign, hosts := dev.serve(t, "client"), next.serve(t, "web"), other.serve(t, "web"), plain.serve(t, "web")
	other.awaitWays(t, "web", map[string]bool{foreign: true, own: false})
	plain.awaitWays(t, "web", map[string]bool{
		hosts: true, private: true, node.IP + ":10250": true, own: false, dev.componentAddress(t, tenant.Etcd, tenant.EtcdPort): false,
	})
	internetByName := strings.Replace(internet, node.OutsideIP, "outside.sandbox.test", 1)
	dev.awaitWays(t, "client", map[string]bool{
		neighbour: true, internet: true, "kubernetes.default:443": true, internetByName: true,
		foreign: false, hosts: false, private: false, node.IP + ":10250": false,
		dev.componentAddress(t, tenant.Etcd, tenant.EtcdPort):             false,
		dev.componentAddress(t, tenant.Etcd, 2381):                        false,
		other.componentAddress(t, tenant.Etcd, tenant.EtcdPort):           false,
		other.componentAddress(t, tenant.APIServer, tenant.APIServerPort): false,
	})
	contains(t, dev.onHost().Get(t, "networkpolicy/nestling-egress", "{..except}"), "169.254.0.0/16")
	contains(t, dev.home.Get(t, "networkpolicy/alpha-apiserver", "{..except}"), "169.254.0.0/16")

	t.Run("its API server dials no further", func(t *testing.T) {
		// No kubelet runs this pod, so its admin may give it any address.
		dev.apply(t, "{apiVersion: v1, kind: Pod, metadata: {name: decoy}, "+
			"spec: {schedulingGates: [{name: test}], containers: [{name: c, image: BUSYBOX}]}}")
		dial := func(address string) (string, error) {
			ip, port, _ := strings.Cut(address, ":")
			status := fmt.Sprintf(`{"status": {"podIP": %q, "podIPs": [{"ip": %[1]q}]}}`, ip)
			dev.Kubectl(t, "patch", "pod/decoy", "--subresource=status", "--type=merge", "-p", status)
			return dev.Try("get", "--raw", "/api/v1/namespaces/"+dev.Namespace+"/pods/decoy:"+port+"/proxy/")
		}
		equal(t, "its own pod", must(dial(neighbour))(t), "web")
		for _, address := range []string{
			foreign, hosts, private, dev.componentAddress(t, tenant.Etcd, 2381), other.componentAddress(t, tenant.Etcd, tenant.EtcdPort),
		} {
			refused(dial(address))(t, "connection refused")
		}
	})
	t.Run("nor does it get keys, or another's metrics", func(t *testing.T) {
		dev.apply(t, "{apiVersion: v1, kind: Pod, metadata: {name: keys}, "+
			"spec: {volumes: [{name: v, secret: {secretName: alpha-ca}}], "+
			"containers: [{name: c, image: BUSYBOX, volumeMounts: [{name: v, mountPath: /v}]}]}}")
		dev.AwaitEvent(t, "pod/keys", `secret "alpha-ca" not found`)
		readable := dev.Kubectl(t, "get", "secrets,configmaps", "--all-namespaces", "-o", "yaml")
		lacks(t, readable, strings.Split(dev.home.secret(t, "alpha-ca", "tls.key"), "\n")[1])
		const metrics = "/apis/metrics.k8s.io/v1beta1/"
		other.AwaitOutputContaining(t, `"name":"web"`, "get", "--raw", metrics+"namespaces/"+other.Namespace+"/pods")
		lacks(t, dev.awaitSuccess(t, "get", "--raw", metrics+"pods"), other.Namespace)
		lacks(t, dev.awaitSuccess(t, "get", "--raw", metrics+"namespaces/"+other.onHost().Namespace+"/pods"), "web")
		kubelet := "/api/v1/nodes/" + node.First.Name + "/proxy"
		for _, path := range []string{tenant.SummaryPath, tenant.ResourceMetricsPath, tenant.CadvisorPath} {
			other.AwaitOutputContaining(t, other.Namespace, "get", "--raw", kubelet+path)
			own := dev.AwaitOutputContaining(t, `"`+dev.Namespace+`"`, "get", "--raw", kubelet+path)
			for _, foreign := range []string{other.Namespace, plain.Namespace, dev.id.Prefix(), "etcd", "node_cpu"} {
				lacks(t, own, foreign)
			}
		}
	})
	t.Run("an exposed Service accepts outside traffic on its ports, but not another tenant's pods", func(t *testing.T) {
		admin := strings.Replace(foreign, ":8080", ":9090", 1)
		other.sh(t, "web", "httpd -p 9090 -h /tmp")
		other.awaitWays(t, "web", map[string]bool{admin: true})
		other.Kubectl(t, "expose", "pod", "web", "--port=80", "--target-port=8080", "--type=NodePort")
		nodePort := other.Get(t, "service/web", node.IP+":{..nodePort}")
		plain.awaitWays(t, "web", map[string]bool{nodePort: true, foreign: true, admin: false, neighbour: false})
		for ports, open := range map[string]bool{"[{port: 9090}]": false, "[]": true} {
			other.apply(t, "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: own}, "+
				"spec: {podSelector: {}, ingress: [{ports: "+ports+"}]}}")
			other.onHost().AwaitFieldContaining(t, "pod/web", "{.metadata.labels}", tenant.NarrowIngressLabel)
			plain.awaitWays(t, "web", map[string]bool{hosts: true, foreign: open, admin: false})
		}
		other.Kubectl(t, "delete", "networkpolicy", "own")
		dev.awaitWays(t, "client", map[string]bool{neighbour: true, foreign: false})
		other.Kubectl(t, "delete", "service", "web")
		plain.awaitWays(t, "web", map[string]bool{hosts: true, foreign: false})
	})
	t.Run("its own policies hold between the pods of one namespace", func(t *testing.T) {
		shared := alpha(t).newNamespace(t)
		client, server := shared.serve(t, "client"), shared.serve(t, "server")
		for direction, pod := range map[string]string{"Ingress": "server", "Egress": "client"} {
			shared.apply(t, "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, "+
				"spec: {podSelector: {matchLabels: {run: "+pod+"}}, policyTypes: ["+direction+"]}}")
			shared.awaitWays(t, "client", map[string]bool{server: false})
			shared.awaitWays(t, "server", map[string]bool{client: true})
			shared.Kubectl(t, "delete", "networkpolicy", "deny")
			shared.awaitWays(t, "client", map[string]bool{server: true})
		}
	})
	t.Run("its own policies narrow what it can reach, and never widen it", func(t *testing.T) {
		policy := func(spec string) string {
			return "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: own}, spec: {podSelector: {}, " + spec + "}}"
		}
		next.apply(t, policy("ingress: [{from: [{namespaceSelector: {matchLabels: {trusted: 'yes'}}}]}]"))
		dev.awaitWays(t, "client", map[string]bool{neighbour: false, internet: true})
		dev.Kubectl(t, "label", "namespace", dev.Namespace, "trusted=yes")
		dev.awaitWays(t, "client", map[string]bool{neighbour: true})

		dev.apply(t, policy("policyTypes: [Egress], egress: [{to: [{ipBlock: {cidr: 0.0.0.0/0}}]}]"))
		dev.awaitWays(t, "client", map[string]bool{internet: true, neighbour: false, private: false, foreign: false, hosts: false})
		dev.apply(t, policy("policyTypes: [Ingress, Egress], ingress: [{}], egress: [{to: [{namespaceSelector: {}}]}]"))
		dev.awaitWays(t, "client", map[string]bool{
			internet: false, neighbour: true, foreign: false, hosts: false,
			dev.componentAddress(t, tenant.Agent, tenant.AgentOpenPort):   true,
			dev.componentAddress(t, tenant.Agent, tenant.AgentFencedPort): false,
			other.componentAddress(t, tenant.Agent, tenant.AgentOpenPort): false,
		})
		plain.awaitWays(t, "web", map[string]bool{hosts: true, own: false})

		dev.Kubectl(t, "delete", "networkpolicy", "own")
		dev.awaitWays(t, "client", map[string]bool{internet: true, neighbour: true})
		dev.onHost().AwaitGone(t, "networkpolicy/tenant-"+tenant.Hash("own")+"-in", "networkpolicy/tenant-"+tenant.Hash("own")+"-out")
	})
}
