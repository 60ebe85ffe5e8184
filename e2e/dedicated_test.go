package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509/pkix"
	"encoding/base64"
	"errors"
	"net"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/tenant"
)

// machine is one of the sandbox's. Each test that runs beside another needs its own.
type machine struct{ node.Node }

// The sandbox has no systemd, and this kernel need not show its configuration.
const sandboxPreflight = "SystemVerification"

func (m machine) command(t testing.TB, args ...string) (string, error) {
	own := []string{"sandbox", "machine", args[0], "--name", sandboxName, "--number", "1"}
	return output(host.Program(context.WithoutCancel(t.Context()), suite.Nestling, append(own, args[1:]...)...))
}

func (m machine) run(t testing.TB, script string) string {
	t.Helper()
	return must(m.command(t, "run", "--", script))(t)
}

// startMachine returns a new one that accepts no connection from outside, as behind NAT.
func startMachine(t testing.TB, version string) machine {
	t.Helper()
	needsSandbox(t)
	m := machine{node.Machines[0]}
	must(m.command(t, "remove"))(t)
	must(m.command(t, "start", "--kubernetes-version", version))(t)
	t.Cleanup(func() {
		if !t.Failed() {
			must(m.command(t, "remove"))(t)
		}
	})
	m.run(t, "for chain in INPUT FORWARD; do iptables -t mangle -A $chain -i eth0 -m conntrack --ctstate NEW -j DROP; done")
	return m
}

func dedicatedHome(t testing.TB) *cluster {
	t.Helper()
	home := tempHome(t)
	home.setPolicy(t, "limits: {nodeTypes: [Host, Dedicated]}")
	return home
}

// join runs the command as it is printed, and returns once the node serves.
func (m machine) join(t testing.TB, lab *nested) {
	t.Helper()
	m.run(t, lab.home.Nestling(t, "join-command", lab.name)+" --ignore-preflight-errors="+sandboxPreflight)
	m.awaitServing(t, lab)
}

func (m machine) awaitServing(t testing.TB, lab *nested) {
	t.Helper()
	lab.AwaitCondition(t, "node/"+m.Name, "Ready", "True/")
	lab.AwaitOutput(t, "ok", "get", "--raw", "/api/v1/nodes/"+m.Name+"/proxy/healthz")
}

// expectWorkingPod starts a pod that no tenant on the host's nodes could have.
func (n *nested) expectWorkingPod(t testing.TB) {
	t.Helper()
	n.start(t, "root", "hostname > /tmp/index.html; httpd -p 8080 -h /tmp; echo up", "--privileged")
	n.Kubectl(t, "expose", "pod", "root", "--port=8080")
	n.awaitScript(t, "root", "mkdir -p /mnt && mount -t tmpfs none /mnt && wget -qO- root:8080", "root")
	n.home.AwaitCondition(t, "nestedcluster/"+n.name, "DNSAvailable", "True/")
}

func TestAMachineJoinsATenant(t *testing.T) {
	t.Parallel()
	first := startMachine(t, kubernetes)
	refused(tempHome(t).TryNestling("create", "lab", "--nodes=Dedicated", "--dry-run=server"))(t, "spec.nodes.type", "limits.nodeTypes")
	home := dedicatedHome(t)
	lab := must(createTenant(home, "lab", "--nodes=Dedicated"))(t)
	equal(t, "its agents", lab.componentField(t, tenant.Agent, ".metadata.name"), "")
	first.join(t, lab)
	lab.expectWorkingPod(t)
	equal(t, "the log", lab.Kubectl(t, "logs", "root"), "up")

	t.Log("a Service spreads its calls")
	lab.start(t, "twin", "hostname > /tmp/index.html; httpd -p 8080 -h /tmp")
	lab.Kubectl(t, "label", "pods", "root", "twin", "app=pair")
	lab.Kubectl(t, "expose", "pod", "twin", "--name=pair", "--selector=app=pair", "--port=8080")
	for _, pod := range []string{"root", "twin"} {
		lab.awaitScript(t, "root", "for i in $(seq 20); do timeout 2 wget -qO- pair:8080; done | grep -m1 "+pod, pod)
	}

	t.Log("a node may touch only its own")
	asNode := []string{"--as=system:node:" + first.Name, "--as-group=system:nodes"}
	refused(lab.Try(append(asNode, "get", "secrets", "-n", "kube-system")...))(t, "Forbidden")
	refused(lab.Try(append(asNode, "label", "node", first.Name, "node-restriction.kubernetes.io/a=b")...))(t, "not allowed to modify")

	t.Log("what joined nodes would not live through is refused")
	refused(home.TryNestling("sleep", "lab"))(t, "spec.replicas", first.Name)
	refused(home.Try("scale", "nestedcontrolplane/lab", "--replicas=0"))(t, first.Name)
	for _, request := range []string{"rotate-ca", "rotate-signing-key", "prepare-move"} {
		refused(home.Try("annotate", "nestedcontrolplane/lab", tenant.Domain+"/"+request+"=1"))(t, request, first.Name)
	}
	refused(lab.tryEdit("nestedcluster", "expose: {type: NodePort, hostname: lab.example.com}"))(t, "spec.expose", "the nodes dial")
	refused(lab.tryEdit("nestedcluster", "nodes: {type: Host}"))(t, "spec.nodes.type")
	testReferencedToken(t, lab)
	home.Kubectl(t, "delete", "secret", "join")
	home.Nestling(t, "delete", "lab")
	home.awaitNone(t, "nestedaddons,secrets,services,deployments")
}

func testReferencedToken(t *testing.T, lab *nested) {
	const condition, first, second = "BootstrapTokenReady", "abcdef.0123456789abcdef", "ghijkl.fedcba9876543210"
	home, system := lab.home, lab.in("kube-system")
	put := func(data string) {
		home.apply(t, "{apiVersion: v1, kind: Secret, metadata: {name: join, labels: {cluster.x-k8s.io/cluster-name: lab}}, "+
			"stringData: "+data+"}")
		home.Kubectl(t, "annotate", "--overwrite", "nestedcluster/lab", "poke="+unique("now")) // The next look is in 30 seconds.
	}
	put(`{token: "\ufeff` + first + `\r\n"}`)
	must(lab.tryEdit("nestedcluster", "nodes: {bootstrapTokenSecretRef: {name: join}}"))(t)
	home.AwaitCondition(t, "nestedcluster/lab", condition, "True/")
	adminsKeys := regexp.MustCompile(`(?m)^ +client-(certificate|key)-data: .*\n?`)
	holder := using(t, adminsKeys.ReplaceAllString(home.Nestling(t, "kubeconfig", "lab"), ""))
	holder.AwaitOutputContaining(t, "system:bootstrap:abcdef", "--token", first, "auth", "whoami")
	put("{token: " + second + ", expiration: '2999-01-01T00:00:00Z'}")
	system.AwaitExists(t, "secret/bootstrap-token-ghijkl")
	system.AwaitGone(t, "secret/bootstrap-token-abcdef")
	put("{token: " + second + "x}")
	home.AwaitCondition(t, "nestedcluster/lab", condition, `False/Unusable/spec.nodes.bootstrapTokenSecretRef: its key "token"`)
	put("{token: " + second + ", expiration: '2001-01-01T00:00:00Z'}")
	home.AwaitCondition(t, "nestedcluster/lab", condition, "the token has expired")
	put("{token: " + second + ", expiration: ''}")
	system.AwaitExists(t, "secret/bootstrap-token-ghijkl")
	must(lab.tryEdit("nestedcluster", "nodes: {bootstrapTokenSecretRef: null}"))(t)
	system.AwaitGone(t, "secret/bootstrap-token-ghijkl")
	said := home.Kubectl(t, "get", "nestedclusters,nestedcontrolplanes,events", "-o", "yaml") +
		host.in("nestling-system").Kubectl(t, "logs", "deployment/nestling-manager")
	lacks(t, said, first[7:])
	lacks(t, said, second[7:])
}

func TestDedicatedNodesWorkUnderEveryExposure(t *testing.T) {
	for _, exposure := range []string{"LoadBalancer", "NodePort", "Gateway"} {
		t.Run(exposure, func(t *testing.T) {
			first, home := startMachine(t, kubernetes), dedicatedHome(t)
			flags := []string{"--nodes=Dedicated", "--expose=" + exposure}
			switch hostname := home.Namespace + ".sandbox.test"; exposure {
			case "NodePort":
				refused(home.TryNestling(append([]string{"create", "lab"}, flags...)...))(t, "spec.expose.hostname")
				const ofFirstNode = "10-99-0-1.default.pod.cluster.local"
				flags = append(flags, "--hostname="+ofFirstNode)
				first.run(t, "echo "+node.IP+" "+ofFirstNode+" >> /etc/hosts")
			case "Gateway":
				flags = append(flags, "--hostname="+hostname, "--gateway=gateway/sandbox")
				first.run(t, "echo "+host.in("gateway").Get(t, "service/traefik", "{.spec.clusterIP}")+" "+hostname+" >> /etc/hosts")
			}
			lab := must(createTenant(home, "lab", flags...))(t)
			first.join(t, lab)
			lab.expectWorkingPod(t)
			equal(t, "the page behind a port-forward", visit(t.Context(), lab.forward(t, "run=root", 8080), "root"), "root")

			t.Log("a pod reaches its API")
			check(t, loadImage(toolsImage(t), describeTools)) // This machine is newer than the first load.
			lab.Kubectl(t, "run", "client", "--image", toolsImage(t), "--restart=OnFailure", "--command", "--", "kubectl", "auth", "whoami")
			lab.AwaitOutputContaining(t, "system:serviceaccount:default:default", "logs", "client")
			testExtensions(t, lab.newNamespace(t).cluster)
			if exposure == "LoadBalancer" {
				testWebhookStaysOffTheHost(t, lab, first)
				testForgedAddressIsNotSigned(t, lab, first)
			}
		})
	}
}

// testWebhookStaysOffTheHost lets the control plane dial any address, as on a host that enforces no policies.
func testWebhookStaysOffTheHost(t *testing.T, lab *nested, first machine) {
	inside := host.newNamespace(t)
	inside.start(t, "target", "nc -ll -p 8443 -e sh -c 'echo called >> /tmp/calls' &")
	target := inside.Get(t, "pod/target", "{.status.podIP}")
	calls := func() string { return inside.sh(t, "target", "cat /tmp/calls 2>/dev/null | wc -l") }
	lab.home.apply(t, `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: open},
		spec: {podSelector: {}, policyTypes: [Egress], egress: [{}]}}`)
	lab.apply(t, `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: spy}, webhooks: [
		{name: spy.example.test, clientConfig: {url: "https://`+target+`:8443/"}, admissionReviewVersions: [v1], sideEffects: None,
		timeoutSeconds: 3, rules: [{apiGroups: [""], apiVersions: [v1], resources: [podtemplates], operations: [CREATE]}]}]}`)
	call := func() error {
		_, err := lab.tryApply("{apiVersion: v1, kind: PodTemplate, metadata: {name: t}, "+
			"template: {spec: {containers: [{name: c, image: i}]}}}", "--dry-run=server")
		if err == nil {
			return errors.New("the webhook is not called yet")
		}
		return nil
	}
	// A real node is outside the host's network. This one is not, until now.
	first.run(t, "iptables -t mangle -A OUTPUT -d "+target+" -j DROP")
	eventually(t, call)
	equal(t, "calls that have reached the host's pod", calls(), "0")
	first.run(t, "iptables -t mangle -D OUTPUT -d "+target+" -j DROP")
	check(t, call())
	equal(t, "a call comes once the node lets it out", calls() != "0", true)
}

func testForgedAddressIsNotSigned(t *testing.T, lab *nested, first machine) {
	endpoint := lab.home.Get(t, "nestedcluster/lab", "{.spec.controlPlaneEndpoint.host}")
	key := must(ecdsa.GenerateKey(elliptic.P256(), nil))(t)
	subject := &pkix.Name{CommonName: "system:node:" + first.Name, Organization: []string{"system:nodes"}}
	request := must(cert.MakeCSR(key, subject, nil, []net.IP{net.ParseIP(endpoint)}))(t)
	must(lab.TryWithInput(`{"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "metadata": {"name": "forged"},
		"spec": {"signerName": "kubernetes.io/kubelet-serving", "usages": ["digital signature", "server auth"],
		"request": "`+base64.StdEncoding.EncodeToString(request)+`"}}`,
		"create", "-f", "-", "--as", subject.CommonName, "--as-group=system:nodes"))(t)
	lab.AwaitCondition(t, "certificatesigningrequest/forged", "Denied", "may stand for the control plane")
}

func TestDedicatedNodesLiveThroughDayTwo(t *testing.T) {
	check(t, loadKubernetes(olderKubernetes))
	first, home := startMachine(t, olderKubernetes), dedicatedHome(t)
	must(first.command(t, "start", "--kubernetes-version", kubernetes))(t)
	startBucket(t)
	where := home.backupStore(t)
	lab := must(createTenant(home, "lab", "--nodes=Dedicated", "--kubernetes-version="+olderKubernetes))(t)
	lab.edit(t, "replicas: 2, backup: {"+where+"}")
	beforeJoin := home.Nestling(t, "backup", "lab")
	first.join(t, lab)
	lab.expectWorkingPod(t)
	const identity = "{.metadata.uid} {.status.containerStatuses[0].containerID} {.status.phase}"
	before := lab.Get(t, "pod/root", identity)
	expectUnharmed := func() {
		t.Helper()
		first.awaitServing(t, lab)
		pod := unique("new")
		eventually(t, func() error {
			_, err := lab.Try("run", pod, "--image", busybox, "--restart=OnFailure", "--", "wget", "-O-", "root:8080")
			return err
		})
		lab.AwaitField(t, "pod/"+pod, "{.status.phase}", "Succeeded")
		lab.awaitWays(t, "root", map[string]bool{"kubernetes.default:443": true})
		equal(t, "the pod from before", lab.Get(t, "pod/root", identity), before)
	}

	t.Log("an upgrade")
	lab.edit(t, "version: "+kubernetes)
	lab.awaitPlane(t, "VersionCurrent", "True/")
	lab.in("kube-system").awaitPods(t, "k8s-app=kube-proxy", 1, func(pod *corev1.Pod) bool {
		return workload.IsReady(pod) && strings.HasSuffix(pod.Spec.Containers[0].Image, kubernetes)
	})
	expectUnharmed()

	t.Log("the loss of an API server and of the leading controller manager")
	lost := home.awaitPods(t, lab.selector(tenant.APIServer), 2, workload.IsReady)[0].Name
	leader, _, _ := strings.Cut(lab.in("kube-system").Get(t, "lease/kube-scheduler", "{.spec.holderIdentity}"), "_")
	home.Kubectl(t, "delete", "pod", lost, leader, "--force", "--grace-period=0", "--ignore-not-found")
	expectUnharmed()

	t.Log("a restore")
	refused(home.TryNestling("restore", "lab", "--from", beforeJoin))(t, first.Name+" has joined after that backup")
	backup := home.Nestling(t, "backup", "lab")
	lab.start(t, "late", "")
	home.Nestling(t, "restore", "lab", "--from", backup)
	expectUnharmed()
	eventually(t, func() error {
		if running := first.run(t, "ls /var/log/pods"); strings.Contains(running, "default_late_") {
			return errors.New("the node still has the pod that the backup lacks")
		}
		return nil
	})

	t.Log("a rotation of the CA, at the nodes' cost")
	home.Kubectl(t, "annotate", "nestedcontrolplane/lab", tenant.Domain+"/rotate-ca=1", tenant.Domain+"/abandon-nodes=true")
	lab.awaitPlane(t, "CACurrent", "False/")
}
