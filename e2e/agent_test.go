package e2e

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/tenant"
)

// agentClient verifies the agent as the tenant's API server does, and presents the given certificates.
func (n *nested) agentClient(t testing.TB, certificates ...tls.Certificate) *http.Client {
	t.Helper()
	config := &tls.Config{
		RootCAs:    must(cert.NewPoolFromBytes([]byte(n.home.secret(t, n.name+"-ca", "tls.crt"))))(t),
		ServerName: n.name + "-vn-agent." + n.home.Namespace + ".svc", Certificates: certificates,
	}
	return &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
}

func (n *nested) agentURL(t testing.TB) string {
	t.Helper()
	return "https://" + n.home.forward(t, n.selector(tenant.Agent), tenant.AgentPort)
}

func (n *nested) keyPair(t testing.TB, name string) tls.Certificate {
	t.Helper()
	secret := n.name + "-" + name
	return must(tls.X509KeyPair([]byte(n.home.secret(t, secret, "tls.crt")), []byte(n.home.secret(t, secret, "tls.key"))))(t)
}

// signed returns a client certificate from the tenant's CA, such as its admin could get.
func (n *nested) signed(t testing.TB, commonName string) tls.Certificate {
	t.Helper()
	authority := must(pki.Parse([]byte(n.home.secret(t, n.name+"-ca", "tls.crt")), []byte(n.home.secret(t, n.name+"-ca", "tls.key"))))(t)
	pair := must(authority.Issue(pki.Request{CommonName: commonName, Client: true}, time.Now(), time.Hour))(t)
	return must(tls.X509KeyPair(pair.CertPEM, pair.KeyPEM))(t)
}

func TestAgentAdmitsOnlyItsAPIServerAndThoseItAuthorises(t *testing.T) {
	t.Parallel()
	dev, other := alpha(t).newNamespace(t), beta(t)
	dev.start(t, "web", "echo private")
	dev.Kubectl(t, "create", "serviceaccount", "reader")
	dev.Kubectl(t, "create", "clusterrole", dev.Namespace, "--verb=get", "--resource=nodes/proxy")
	account := dev.Namespace + ":reader"
	dev.Kubectl(t, "create", "clusterrolebinding", dev.Namespace, "--clusterrole", dev.Namespace, "--serviceaccount", account)
	agent, reader := dev.agentURL(t), dev.Kubectl(t, "create", "token", "reader")
	logs := agent + "/containerLogs/" + dev.Namespace + "/web/web"

	for caller, c := range map[string]struct {
		client *http.Client
		token  string
		want   int
	}{
		"its API server":                  {dev.agentClient(t, dev.keyPair(t, "kubelet-client-cert")), "", http.StatusOK},
		"its admin":                       {dev.agentClient(t, dev.keyPair(t, "admin-cert")), "", http.StatusOK},
		"an authorised account":           {dev.agentClient(t), reader, http.StatusOK},
		"no certificate":                  {dev.agentClient(t), "", http.StatusUnauthorized},
		"another tenant's API server":     {dev.agentClient(t, other.keyPair(t, "kubelet-client-cert")), "", http.StatusUnauthorized},
		"its ID signed by another tenant": {dev.agentClient(t, other.signed(t, string(dev.id))), "", http.StatusUnauthorized},
		"another tenant's token": {
			dev.agentClient(t), other.Kubectl(t, "create", "token", "default"), http.StatusUnauthorized,
		},
		"an unauthorised user":                 {dev.agentClient(t, dev.signed(t, "intern")), "", http.StatusForbidden},
		"another tenant's ID signed by itself": {dev.agentClient(t, dev.signed(t, string(other.id))), "", http.StatusForbidden},
		"an unauthorised account":              {dev.agentClient(t), dev.Kubectl(t, "create", "token", "default"), http.StatusForbidden},
	} {
		status, body := httpGet(t, c.client, logs, c.token)
		equal(t, caller, status, c.want)
		equal(t, caller+" sees the log", body == "private\n", c.want == http.StatusOK)
	}
	status, _ := httpGet(t, dev.agentClient(t), agent+"/exec/"+dev.Namespace+"/web/web?command=true&output=1", reader)
	equal(t, "exec by GET, for an account that may only read", status, http.StatusForbidden)
	equal(t, "the CN of the agent's certificate", dev.keyPair(t, "vn-agent-cert").Leaf.Subject.CommonName, string(dev.id))
}

func TestAgentServesOnlyTheTenantsPods(t *testing.T) {
	t.Parallel()
	dev := alpha(t).newNamespace(t)
	dev.start(t, "ours", "")
	dev.onHost().start(t, "foreign", "echo not yours")
	node := "/api/v1/nodes/" + dev.Get(t, "pod/ours", "{.spec.nodeName}") + "/proxy"

	pods := dev.Kubectl(t, "get", "--raw", node+"/pods")
	contains(t, pods, `"name":"ours","namespace":"`+dev.Namespace+`"`)
	lacks(t, pods, `"name":"foreign"`)
	lacks(t, pods, "nestling-manager")
	dev.Kubectl(t, "get", "--raw", node+"/containerLogs/"+dev.Namespace+"/ours/ours")
	for _, path := range []string{dev.Namespace + "/foreign/foreign", dev.onHost().Namespace + "/ours/ours"} {
		refused(dev.Try("get", "--raw", node+"/containerLogs/"+path))(t, "NotFound")
	}
}

func TestAgentStreamsAtOnceAndOutlastsChangesOnTheHost(t *testing.T) {
	t.Parallel()
	dev := ownTenant(t)
	dev.start(t, "web", "echo first")
	agent, apiServer := dev.agentURL(t), dev.agentClient(t, dev.keyPair(t, "kubelet-client-cert"))
	awaitStreams := func(t *testing.T, logs, execs int) {
		t.Helper()
		eventually(t, func() error {
			_, metrics := httpGet(t, apiServer, agent+"/metrics", "")
			for subresource, want := range map[string]int{"log": logs, "exec": execs} {
				line := fmt.Sprintf("nestling_agent_open_streams{subresource=%q} %d\n", subresource, want)
				if !strings.Contains(metrics, line) {
					return errors.New("the metrics lack " + line)
				}
			}
			return nil
		})
	}

	t.Run("nothing is buffered and a closed client frees its stream", func(t *testing.T) {
		ctx, hangUp := context.WithTimeout(t.Context(), patience)
		defer hangUp()
		logs := stream(t, dev.Command(ctx, "logs", "--follow", "web"))
		equal(t, "the first line", nextLine(t, logs), "first")
		shell := dev.Command(ctx, "exec", "-i", "web", "--", "sh")
		input := must(shell.StdinPipe())(t)
		answers := stream(t, shell)
		must(io.WriteString(input, "echo second > /proc/1/fd/1; echo done\n"))(t)
		equal(t, "the shell's answer", nextLine(t, answers), "done")
		equal(t, "the next line", nextLine(t, logs), "second")
		awaitStreams(t, 1, 1)
		hangUp()
		awaitStreams(t, 0, 0)
	})

	t.Run("a new certificate needs no restart", func(t *testing.T) {
		pod, old := dev.componentField(t, tenant.Agent, ".metadata.name"), dev.keyPair(t, "vn-agent-cert").Leaf
		dev.home.Kubectl(t, "delete", "secret", "dev-vn-agent-cert")
		dev.home.AwaitOutput(t, "secret/dev-vn-agent-cert", "get", "secret", "dev-vn-agent-cert", "-o", "name")
		dev.home.Kubectl(t, "annotate", "pod", pod, "refresh=now") // The kubelet would take a minute by itself.
		eventually(t, func() error {
			response, err := apiServer.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, agent+"/healthz", nil))(t))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.TLS.PeerCertificates[0].Equal(old) {
				return errors.New("the agent still serves the old certificate")
			}
			return nil
		})
		dev.start(t, "after", "")
		equal(t, "the agent's pod", dev.componentField(t, tenant.Agent, ".metadata.name"), pod)
		equal(t, "its restarts", dev.componentField(t, tenant.Agent, ".status.containerStatuses[0].restartCount"), "0")
	})

	t.Run("the host's refusal reaches the user", func(t *testing.T) {
		dev.home.Patch(t, "cluster/dev", `{"spec": {"paused": true}}`)
		dev.home.AwaitCondition(t, "nestedcluster/dev", "Paused", "True/")
		dev.onHost().Kubectl(t, "delete", "rolebinding", "nestling-agent")
		eventually(t, func() error {
			_, err := dev.Try("exec", "web", "--", "true")
			if err == nil || !strings.Contains(err.Error(), `cannot create resource "pods/exec"`) {
				return fmt.Errorf("want the host's 403, got: %w", err)
			}
			return nil
		})
		dev.home.Patch(t, "cluster/dev", `{"spec": {"paused": false}}`)
		dev.AwaitOutput(t, "back", "exec", "web", "--", "echo", "back")
	})

	t.Run("deleted objects come back", func(t *testing.T) { testDeletedObjectsComeBack(t, dev) })
}
