package e2e

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"nestling.example/nestling/internal/pki"
)

// chartServer is a chart repository and an OCI registry in a pod, behind TLS and a password.
type chartServer struct {
	namespace string
	// inside is its address for pods, and outside for the test.
	inside, outside, password, caFile string
	ca                                []byte
}

func startChartServer(t *testing.T) chartServer {
	t.Helper()
	at := host.newNamespace(t)
	name := "charts." + at.Namespace + ".svc"
	authority := must(pki.NewAuthority("charts", time.Now()))(t)
	pair := must(authority.Issue(pki.Request{CommonName: "charts", Hosts: []string{name, "127.0.0.1"}}, time.Now(), time.Hour))(t)
	server := chartServer{
		namespace: at.Namespace, inside: name + ":8443", password: unique("password"),
		ca: authority.CertPEM, caFile: filepath.Join(t.TempDir(), "ca.crt"),
	}
	check(t, os.WriteFile(server.caFile, server.ca, 0o600))
	at.Kubectl(t, "run", "charts", "--image", toolsImage(t), "--port=8443", "--expose",
		"--env", "PASSWORD="+server.password, "--env", "CERT="+string(pair.CertPEM), "--env", "KEY="+string(pair.KeyPEM),
		"--", "registry", ":8443")
	at.awaitReady(t, "charts")
	at.AwaitOutputContaining(t, "listening", "logs", "charts")
	server.outside = at.forward(t, "run=charts", 8443)
	return server
}

func (c *cluster) helm(t testing.TB, args ...string) string {
	t.Helper()
	dir := must(store.Helm(t.Context()))(t)
	command := c.Program(t.Context(), filepath.Join(dir, "bin", "helm"), args...)
	command.Env = append(command.Env, "HOME="+suite.Dir)
	return must(output(command))(t)
}

// publish packages the chart in testdata in two versions, and puts them on the server in both ways.
func (s chartServer) publish(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	for _, version := range []string{"1.0.0", "2.0.0"} {
		host.helm(t, "package", "testdata/shop", "--version", version, "--destination", dir)
		host.helm(t, "push", filepath.Join(dir, "shop-"+version+".tgz"), "oci://"+s.outside+"/charts",
			"--ca-file", s.caFile, "--username=user", "--password", s.password)
	}
	host.helm(t, "repo", "index", dir)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: must(cert.NewPoolFromBytes(s.ca))(t)}}}
	for _, file := range must(os.ReadDir(dir))(t) {
		content := must(os.ReadFile(filepath.Join(dir, file.Name())))(t)
		address := "https://" + s.outside + "/charts/" + file.Name()
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPut, address, bytes.NewReader(content)))(t)
		request.SetBasicAuth("user", s.password)
		response, err := client.Do(request)
		check(t, err)
		check(t, response.Body.Close())
	}
}

func TestAChartIsInstalledUpgradedAndRemoved(t *testing.T) {
	t.Parallel()
	server := startChartServer(t)
	server.publish(t)
	home := tempHome(t)
	home.setPolicy(t, "limits: {jobNamespaces: ["+server.namespace+"]}")
	dev := must(createTenant(home, "dev"))(t)
	for _, scheme := range []string{"https", "oci"} {
		t.Run(scheme, func(t *testing.T) {
			inside, name := dev.in("shop"), "shop-"+scheme
			shop := "nestedaddon/" + name
			login := func(password string) {
				home.apply(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret",
					"stringData": {"username": "user", "password": %q, "ca.crt": %q},
					"metadata": {"name": "%s-login", "labels": {"addons.cluster.x-k8s.io/shareable": "true"}}}`, password, server.ca, name))
			}
			login("wrong")
			home.setFile(t, "Secret", name+"-values", "values.yaml", "password: hunter2")
			home.apply(t, dev.example(t, "nestedaddon.md", 2, "https://charts.example.com", scheme+"://"+server.inside,
				"name: shop\n", "name: "+name+"\n", "chart-login", name+"-login", "shop-values", name+"-values"))
			home.AwaitCondition(t, shop, "Ready", "HelmFailed/cluster "+dev.name+": fetch the chart shop 1.0.0")
			volumes := home.Kubectl(t, "get", "pods", "-l", "nestling.cluster.x-k8s.io/component=helm", "-o", "jsonpath={..volumes}")
			lacks(t, volumes, "serviceAccountToken")
			ownedByAddon := fmt.Sprintf("jsonpath={.items[?(@.metadata.ownerReferences[0].name==%q)].metadata.name}", name)
			task := home.Kubectl(t, "get", "secrets", "-o", ownedByAddon)
			contains(t, task, "helm-"+name)

			login(server.password)
			home.AwaitCondition(t, shop, "Ready", "True/")
			// The Secret holds the password and the cluster's kubeconfig.
			home.AwaitGone(t, "secret/"+task, "job/"+task)
			contains(t, dev.helm(t, "list", "-n", "shop"), name, "deployed", "shop-1.0.0")
			settings := inside.Get(t, "configmap/settings", "{.data.colour} {.data.version}")
			equal(t, "the values", settings+" "+inside.secret(t, "login", "password"), "green 1.0.0 hunter2")

			inventory := func() string {
				return dev.in("kube-system").Get(t, "configmap/nestling-addon-"+name, "{.metadata.resourceVersion}")
			}
			before := inventory()
			inside.Kubectl(t, "delete", "configmap", "settings")
			inside.AwaitField(t, "configmap/settings", "{.data.colour}", "green")
			equal(t, "the inventory after a repair", inventory(), before)
			equal(t, "revisions after a repair", strings.Count(dev.helm(t, "history", name, "-n", "shop"), "shop-1.0.0"), 1)

			home.setFile(t, "Secret", name+"-values", "values.yaml", "{password: hunter2, complain: true}")
			home.AwaitCondition(t, shop, "Ready", "Helm has failed at shop/templates/all.yaml:1:")
			lacks(t, home.Get(t, shop, "{.status}"), "hunter2")
			home.setFile(t, "Secret", name+"-values", "values.yaml", "password: hunter3")
			home.Patch(t, shop, `{"spec": {"helm": {"version": "2.0.0"}}}`)
			inside.AwaitField(t, "configmap/settings", "{.data.version}", "2.0.0")
			inside.AwaitGone(t, "configmap/only-in-1")
			home.AwaitCondition(t, shop, "Ready", "True/")

			home.Patch(t, shop, `{"spec": {"helm": {"namespace": "moved-shop"}}}`)
			inside.AwaitGone(t, "configmap/settings")
			inside = dev.in("moved-shop")
			inside.AwaitExists(t, "configmap/settings")

			home.Kubectl(t, "delete", shop)
			equal(t, "the releases", dev.helm(t, "list", "--all-namespaces", "--short"), "")
			inside.AwaitGone(t, "configmap/settings", "secret/login")
		})
	}
}
