package e2e

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"nestling.example/nestling/test/harness"
)

// outside waits until the tenant's external kubeconfig has the address, and works.
func (n *nested) outside(t testing.TB, address string) *nested {
	t.Helper()
	var reopened *nested
	eventually(t, func() (err error) {
		reopened, err = openTenant(n.home, n.name)
		if err != nil {
			return err
		}
		if !strings.HasPrefix(reopened.Config.Host, "https://"+address) {
			return errors.New("the kubeconfig is for " + reopened.Config.Host)
		}
		return reopened.FieldIs("namespace/default", "{.status.phase}", "Active")
	})
	return reopened
}

// presented returns the chain that the API server presents to a cluster's client.
func (c *cluster) presented(t testing.TB) (state *tls.ConnectionState) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, must(url.JoinPath(c.Config.Host, "version"))(t), nil))(t)
	// After a rollout, a Gateway can still lead to the pod that has gone.
	eventually(t, func() error {
		response, err := must(rest.HTTPClientFor(c.Config))(t).Do(request)
		if err != nil {
			return err
		}
		state = response.TLS
		return response.Body.Close()
	})
	return state
}

func TestTrafficReachesATenantInEveryWay(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	dev := ownTenant(t, "--expose=LoadBalancer")
	home, nestedCluster := dev.home, "nestedcluster/dev"
	expose := func(spec string) {
		home.Kubectl(t, "patch", nestedCluster, "--type=json", "-p", `[{"op": "replace", "path": "/spec/expose", "value": `+spec+`}]`)
	}
	balancer := home.Get(t, "service/dev-apiserver", "{.status.loadBalancer.ingress[0].ip}")
	equal(t, "the status", home.Get(t, nestedCluster, "{.status.externalEndpoints}"), `[{"host":"`+balancer+`","port":443}]`)
	dev.outside(t, balancer+":443").start(t, "web", "")

	home.setPolicy(t, "limits: {serviceAnnotations: [example.test/note]}")
	expose(`{"type": "NodePort", "annotations": {"example.test/note": "$(kept)"}}`)
	dev.outside(t, "10.99.0.1:3").AwaitOutput(t, "hi", "exec", "web", "--", "echo", "hi") // The new policy restarts the agent.
	equal(t, "the Service's annotation", home.Get(t, "service/dev-apiserver", `{.metadata.annotations.example\.test/note}`), "$(kept)")

	hostname := home.Namespace + ".sandbox.test"
	const bareGateway = `{"spec": {"expose": {"type": "Gateway"}}}`
	refused(home.Try("patch", nestedCluster, "--type=merge", "-p", bareGateway))(t, "spec.expose.hostname", "spec.expose.parentRef")
	expose(`{"type": "Gateway", "hostname": "` + hostname + `", "parentRef": {"name": "missing"}}`)
	home.AwaitCondition(t, nestedCluster, "Exposed", "False/NoGateway")
	expose(`{"type": "Gateway", "hostname": "` + hostname + `", "parentRef": {"name": "sandbox", "namespace": "gateway"}}`)
	routed := dev.outside(t, hostname+":8443")
	routed.AwaitOutput(t, "hi", "exec", "web", "--", "echo", "hi")

	home.apply(t, "{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: company}, spec: {ca: {secretName: company}}}")
	company := home.createCA(t, "company", "")
	home.Kubectl(t, "create", "role", "operator", "--verb=get,patch", "--resource=nestedcontrolplanes")
	home.Kubectl(t, "create", "rolebinding", "operator", "--role=operator", "--user=operator")
	withIssuer := harness.Examples(t, "certificates.md", "yaml")[0]
	refused(home.Try("patch", "nestedcontrolplane/dev", "--as=operator", "--type=merge", "-p", withIssuer))(t,
		"spec.certificates.externalIssuerRef")
	home.Patch(t, "nestedcontrolplane/dev", `{"spec": {"certificates": {"externalIssuerRef": {"name": "missing"}}}}`)
	home.AwaitCondition(t, "nestedcontrolplane/dev", "ExternalCertificateAvailable", "False/WaitingForCertManager")
	home.Patch(t, "nestedcontrolplane/dev", `{"spec": {"certificates": {"externalIssuerRef": null}}}`)
	home.awaitNone(t, "certificates.cert-manager.io")
	home.Patch(t, "nestedcontrolplane/dev", harness.Examples(t, "certificates.md", "yaml")[0])
	home.AwaitFieldContaining(t, "deployment/dev-apiserver", "{..args}", "tls-sni-cert-key")
	home.Kubectl(t, "rollout", "status", "deployment/dev-apiserver")
	eventually(t, func() error {
		routed = dev.outside(t, hostname)
		if string(routed.Config.CAData) != string(company.CertPEM) {
			return errors.New("the external kubeconfig does not trust the company's CA")
		}
		return nil
	})
	equal(t, "the names that the company signed", strings.Join(routed.presented(t).PeerCertificates[0].DNSNames, " "), hostname)
	internal := using(t, home.Nestling(t, "kubeconfig", "dev", "--internal"))
	contains(t, internal.presented(t).PeerCertificates[0].Issuer.CommonName, string(dev.id))

	expose(`{}`)
	home.AwaitGone(t, "tlsroute/dev-apiserver", "secret/dev-kubeconfig-external")
	dev.outside(t, "dev-apiserver."+home.Namespace+".svc")
}
