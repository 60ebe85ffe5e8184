package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/templates"
	"nestling.example/nestling/test/harness"
)

func (c *cluster) createCA(t testing.TB, name, cluster string) pki.Pair {
	t.Helper()
	authority := must(pki.NewAuthority(name, time.Now()))(t)
	c.apply(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "stringData": {"tls.crt": %q, "tls.key": %q},
		"metadata": {"name": %q, "labels": {"cluster.x-k8s.io/cluster-name": %q}}}`, authority.CertPEM, authority.KeyPEM, name, cluster))
	return authority
}

// startPoller runs a pod that calls the tenant's API all the time, with the CA that it read at its start.
func (n *nested) startPoller(t testing.TB) (verify func()) {
	t.Helper()
	n.Kubectl(t, "run", "poller", "--image", toolsImage(t), "--", "poll")
	n.AwaitOutputContaining(t, "ok", "logs", "poller")
	return func() {
		t.Helper()
		n.onHost().AwaitOutputContaining(t, "ok", "logs", "poller", "--since=2s")
		lacks(t, n.onHost().Kubectl(t, "logs", "poller"), "failed")
	}
}

func TestCertificatesAreRenewedAndTheCARotatedUnderLoad(t *testing.T) {
	t.Parallel()
	testRenewalAndRotation(t, ownTenant(t))
}

func TestCertManagersCertificatesAreRenewedAndTheCARotatedUnderLoad(t *testing.T) {
	t.Parallel()
	dev := ownTenant(t, "--flavor=cert-manager")
	agentCertificate := dev.home.Get(t, "certificate/dev-vn-agent-cert", "{.spec.commonName} {.spec.issuerRef.name}")
	equal(t, "the agent's Certificate", agentCertificate, string(dev.id)+" dev-ca")
	equal(t, "the Certificates", len(strings.Fields(dev.home.Kubectl(t, "get", "certificates", "-o", "name"))), 8)
	refused(dev.tryEdit("nestedcontrolplane", "certificates: {durationSeconds: 600}"))(t, "spec.certificates.durationSeconds")
	testRenewalAndRotation(t, dev)
}

func testRenewalAndRotation(t *testing.T, dev *nested) {
	pollerIsWell := dev.startPoller(t)
	dev.start(t, "web", "echo up")
	testRenewal(t, dev)
	pollerIsWell()
	testRotation(t, dev)
	pollerIsWell()
	dev.home.Nestling(t, "delete", "dev")
	dev.home.awaitNone(t, "secrets")
}

func testRenewal(t *testing.T, dev *nested) {
	home := dev.home
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	session := dev.Command(ctx, "exec", "-i", "web", "--", "sh")
	input := must(session.StdinPipe())(t)
	answers := stream(t, session)
	ask := func() {
		must(io.WriteString(input, "echo open\n"))(t)
		equal(t, "the open exec", nextLine(t, answers), "open")
	}
	ask()
	pods, ca := home.Kubectl(t, "get", "pods", "-o", "name"), home.secret(t, "dev-ca", "tls.key")

	// The first change is for the new lifetime. The second is a renewal that fell due.
	home.Patch(t, "nestedcontrolplane/dev", `{"spec": {"certificates": {"durationSeconds": 3600, "renewBeforeSeconds": 3555}}}`)
	for range 2 {
		served, config := dev.presented(t).PeerCertificates[0], home.secret(t, "dev-kubeconfig", "value")
		eventually(t, func() error {
			dev.Config.Dial = (&net.Dialer{}).DialContext // A new transport makes a new connection.
			if now := dev.presented(t).PeerCertificates[0]; now.Equal(served) || home.secret(t, "dev-kubeconfig", "value") == config {
				return errors.New("the API server's certificate or the kubeconfig is still the old one")
			}
			return nil
		})
	}
	ask()
	equal(t, "logs with the new kubeconfig", must(openTenant(home, "dev"))(t).Kubectl(t, "logs", "web"), "up")
	equal(t, "the control plane's pods", home.Kubectl(t, "get", "pods", "-o", "name"), pods)
	equal(t, "the CA's key is the same", home.secret(t, "dev-ca", "tls.key") == ca, true)
	const expiryPath = `{.status.certificates[?(@.secretName=="dev-vn-agent-cert")].expirationTime}`
	expiry := must(time.Parse(time.RFC3339, home.Get(t, "nestedcontrolplane/dev", expiryPath)))(t)
	equal(t, "the status shows the short lifetime", time.Until(expiry) <= time.Hour, true)
	contains(t, managerScraper(t)("/metrics"),
		`nestling_certificate_expiration_timestamp_seconds{cluster="dev",namespace="`+home.Namespace+`",secret="dev-vn-agent-cert"}`)
	home.Patch(t, "nestedcontrolplane/dev", `{"spec": {"certificates": {"renewBeforeSeconds": null}}}`)
}

func testRotation(t *testing.T, dev *nested) {
	home, plane := dev.home, "nestedcontrolplane/dev"
	old := home.secret(t, "dev-ca", "tls.crt")
	shell{env: []string{"KUBECONFIG=" + home.Kubeconfig, "KUBECACHEDIR=" + home.Kubeconfig + ".cache"}}.run(t,
		strings.Replace(harness.Examples(t, "certificates.md", "sh")[0], "kubectl", suite.Kubectl+" -n "+home.Namespace, 1))
	for step, trusted := range []struct {
		reason string
		cas    string
	}{{"TrustingBoth", "2"}, {"Reissuing", "2"}, {"DroppingOld", "1"}} {
		home.AwaitCondition(t, plane, "CACurrent", "False/"+trusted.reason)
		eventually(t, func() error {
			if count := strings.Count(home.Get(t, "configmap/dev-trust", `{.data.ca\.crt}`), "BEGIN"); fmt.Sprint(count) != trusted.cas {
				return fmt.Errorf("step %d trusts %d CAs", step, count)
			}
			return nil
		})
	}
	home.AwaitCondition(t, plane, "CACurrent", "True/")
	lacks(t, home.Get(t, "configmap/dev-trust", `{.data.ca\.crt}`), old)
	refused(dev.Try("get", "pods"))(t, "You must be logged in")
	renewed := must(openTenant(home, "dev"))(t)
	renewed.AwaitOutput(t, "up", "logs", "web")
	renewed.awaitScript(t, "web", "echo hi", "hi")
}

// It runs alone until the manager is back, because no spec can change without it. The rotation then goes on beside other tests.
func TestARotationAndTenantsOutlastTheManager(t *testing.T) {
	dev := ownTenant(t)
	home, plane, system := dev.home, "nestedcontrolplane/dev", host.in("nestling-system")
	old := home.secret(t, "dev-ca", "tls.crt")
	dev.awaitHostNamespace(t)
	home.Kubectl(t, "annotate", plane, "nestling.cluster.x-k8s.io/rotate-ca=1")
	home.AwaitCondition(t, plane, "CACurrent", "False/TrustingBoth")
	t.Cleanup(func() { _, _ = system.Try("scale", "deployment/nestling-manager", "--replicas=1") })
	system.Kubectl(t, "scale", "deployment/nestling-manager", "--replicas=0")
	system.awaitNone(t, "pods", "-l", managerPods)
	dev.start(t, "web", "")
	equal(t, "the CA while the manager is down", home.secret(t, "dev-ca", "tls.crt"), old)

	system.Kubectl(t, "scale", "deployment/nestling-manager", "--replicas=1")
	system.awaitPods(t, managerPods, 1, workload.IsReady)
	check(t, templates.AwaitWebhooks(t.Context(), host.API, "default"))
	t.Parallel()

	home.AwaitCondition(t, plane, "CACurrent", "True/")
	lacks(t, home.Get(t, "configmap/dev-trust", `{.data.ca\.crt}`), old)
	must(openTenant(home, "dev"))(t).awaitScript(t, "web", "echo hi", "hi")
}

func TestAUsersOwnCAIsUsedAndLeftAlone(t *testing.T) {
	t.Parallel()
	home := tempHome(t)
	own := home.createCA(t, "dev-ca", "dev")
	home.Nestling(t, "create", "dev", "--flavor=cert-manager")
	home.AwaitCondition(t, "nestedcontrolplane/dev", "CertificatesAvailable", "True/")
	check(t, (&nested{name: "dev", home: home}).keyPair(t, "apiserver-cert").Leaf.CheckSignatureFrom(own.Certificate))
	home.Kubectl(t, "annotate", "nestedcontrolplane/dev", "nestling.cluster.x-k8s.io/rotate-ca=1")
	home.AwaitCondition(t, "nestedcontrolplane/dev", "CACurrent", "False/OwnCA")
	home.Nestling(t, "delete", "dev")
	equal(t, "the CA afterwards", home.secret(t, "dev-ca", "tls.crt"), string(own.CertPEM))
}
