package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/tenant"
)

// visit returns the page that a Gateway at this address serves for a host name.
func visit(ctx context.Context, address, hostname string) string {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address, nil)
	request.Host = hostname
	response, err := (&http.Client{Timeout: 3 * time.Second}).Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	return strings.TrimSpace(string(page))
}

func testRoutes(t *testing.T, dev *nested, platform *cluster) {
	forTest := []string{
		"gateways}", platform.Namespace + "}", "namespace: gateways,", "namespace: " + platform.Namespace + ",",
		"namespace: default", "namespace: " + dev.Namespace, "team-a.apps.example.com", dev.home.Namespace + ".sandbox.test",
		"apps.example.com", "sandbox.test",
	}
	gateway, _, _ := strings.Cut(dev.example(t, "guides/routes.md", 0, forTest...), "---")
	platform.apply(t, gateway)
	dev.in(platform.Namespace).AwaitCondition(t, "gateway/web", "Programmed", "True/")
	dev.AwaitExists(t, "ingressclass/traefik")
	web := host.in("gateway").forward(t, "app=traefik", 8000)
	awaitAccepted := func(route, want string) {
		t.Helper()
		dev.AwaitFieldContaining(t, route, `{range .status.parents[0].conditions[?(@.type=="Accepted")]}{.status}/{.message}{end}`, want)
	}
	awaitPages := func(hostname string, visits int, want map[string]int) {
		t.Helper()
		eventually(t, func() error {
			got := map[string]int{}
			for range visits {
				got[visit(t.Context(), web, hostname)]++
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				return fmt.Errorf("%s has served %v, want %v", hostname, got, want)
			}
			return nil
		})
	}

	t.Log("a weighted split")
	for _, name := range []string{"shop", "shop-next"} {
		dev.serve(t, name, "--override-type=strategic", "--overrides",
			`{"spec": {"containers": [{"name": "`+name+`", "ports": [{"name": "http", "containerPort": 8080}]}]}}`)
		dev.Kubectl(t, "expose", "pod", name, "--port=80", "--target-port=8080")
	}
	dev.apply(t, dev.example(t, "guides/routes.md", 1, forTest...))
	awaitAccepted("httproute/shop", "True/")
	awaitPages(dev.hostname("shop"), 10, map[string]int{"shop": 9, "shop-next": 1})
	dev.Kubectl(t, "annotate", "httproute/shop", "a.test/rewrite=all")
	dev.AwaitEvent(t, "httproute/shop", "AnnotationDropped")

	t.Log("the chart that helm create writes")
	chart := filepath.Join(t.TempDir(), "blog")
	dev.helm(t, "create", chart)
	dev.helm(t, "install", "blog", chart, "--namespace", dev.Namespace, "--set-json", fmt.Sprintf(`{"replicaCount": 0, "httpRoute": {
		"enabled": true, "parentRefs": [{"namespace": %q, "name": "web"}], "hostnames": [%q],
		"rules": [{"matches": [{"path": {"type": "PathPrefix", "value": "/"}}]}]}}`,
		platform.Namespace, dev.hostname("blog")))
	dev.Kubectl(t, "label", "pod/shop-next", "app.kubernetes.io/name=blog", "app.kubernetes.io/instance=blog")
	awaitPages(dev.hostname("blog"), 1, map[string]int{"shop-next": 1})

	route := func(kind, metadata, parent, hostname, backend string) string {
		return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: %s, metadata: {%s},
			spec: {parentRefs: [{%s}], hostnames: [%s], rules: [{backendRefs: [{%s}]}]}}`, kind, metadata, parent, hostname, backend)
	}
	offered := "name: web, namespace: " + platform.Namespace

	t.Log("a backend in another namespace")
	front := dev.newNamespace(t)
	front.apply(t, route("HTTPRoute", "name: front", offered, dev.hostname("front"), "name: shop, port: 80, namespace: "+dev.Namespace))
	front.AwaitField(t, "httproute/front", `{.status.parents[0].conditions[?(@.type=="ResolvedRefs")].reason}`, "RefNotPermitted")
	dev.apply(t, dev.example(t, "guides/routes.md", 2, append(forTest, "namespace: front", "namespace: "+front.Namespace)...))
	awaitPages(dev.hostname("front"), 1, map[string]int{"shop": 1})

	t.Log("gRPC and TLS")
	dev.Kubectl(t, "run", "health", "--image", toolsImage(t), "--port=9000", "--expose", "--", "grpc")
	dev.apply(t, route("GRPCRoute", "name: health", offered, dev.hostname("grpc"), "name: health, port: 9000"))
	plain := grpc.WithTransportCredentials(insecure.NewCredentials())
	connection := must(grpc.NewClient(web, plain, grpc.WithAuthority(dev.hostname("grpc")), grpc.WithNoProxy()))(t)
	defer connection.Close()
	authority := must(pki.NewAuthority("vault", time.Now()))(t)
	pair := must(authority.Issue(pki.Request{CommonName: "vault", Hosts: []string{dev.hostname("vault")}}, time.Now(), time.Hour))(t)
	dev.Kubectl(t, "run", "vault", "--image", toolsImage(t), "--port=8443", "--expose",
		"--env", "CERT="+string(pair.CertPEM), "--env", "KEY="+string(pair.KeyPEM), "--", "extension")
	dev.apply(t, route("TLSRoute", "name: vault", "name: sandbox, namespace: gateway", dev.hostname("vault"), "name: vault, port: 8443"))
	eventually(t, func() error {
		_, err := healthv1.NewHealthClient(connection).Check(t.Context(), &healthv1.HealthCheckRequest{})
		return err
	})
	eventually(t, func() error {
		response, err := trusting(t, authority).Get("https://" + dev.hostname("vault") + ":8443")
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
	awaitAccepted("tlsroute/vault", "True/")

	t.Log("what is not the tenant's is refused twice, and what is its own stays inside")
	thief, mark := dev.withAgentsToken(t)
	steal := func(parent, hostname, backend string) (string, error) {
		stolen := inline.Replace(route("HTTPRoute", "name: x, labels: {"+mark+"}", parent, hostname, backend))
		return thief.TryWithInput(stolen, "create", "--dry-run=server", "-f", "-")
	}
	const shop, another = "name: shop, port: 80", "name: traefik, namespace: gateway, port: 80"
	must(steal(offered, dev.hostname("x"), shop))(t)
	refused(steal(offered, "bank.sandbox.test", shop))(t, "spec.hostnames")
	refused(steal("name: private, namespace: gateway", dev.hostname("x"), shop))(t, "spec.parentRefs")
	refused(steal(offered, dev.hostname("x"), another))(t, "backendRefs")
	own := dev.startOwnGateway(t)
	dev.apply(t, route("HTTPRoute", "name: own", "name: own", "bank.sandbox.test", shop))
	dev.apply(t, route("HTTPRoute", "name: lost", "name: wbe", dev.hostname("x"), shop))
	dev.apply(t, route("HTTPRoute", "name: theft", offered, "bank.sandbox.test", shop))
	awaitAccepted("httproute/theft", "False/spec.hostnames[0]")
	dev.AwaitEvent(t, "httproute/lost", "NoGateway")
	equal(t, "the host's routes", dev.onHost().Kubectl(t, "get", "httproutes", "-o", "jsonpath={.items[*].metadata.name}"), "blog shop")
	dev.awaitScript(t, "shop-next", "timeout 3 wget -qO- --header 'Host: bank.sandbox.test' "+own, "shop")
	dev.AwaitField(t, "httproute/own", "<{.status.parents[*].controllerName}>", "<traefik.io/gateway-controller>")
	awaitPages(dev.hostname("blog"), 1, map[string]int{"shop-next": 1})

	dev.home.Patch(t, "nestedpolicy/"+dev.home.Namespace, `{"spec": {"limits": {"gateways": null}}}`)
	dev.onHost().awaitNone(t, "httproutes,grpcroutes,tlsroutes")
	dev.in(platform.Namespace).AwaitGone(t, "gateway/web")
	dev.AwaitField(t, "httproute/shop", "{.status.parents}", "[]")
}

// startOwnGateway installs the Gateway API and Traefik as a tenant's admin would, and returns the address of the Gateway "own".
func (n *nested) startOwnGateway(t *testing.T) string {
	t.Helper()
	crds := must(store.ReadCRDs(t.Context(), programs.GatewayCRDs))(t)
	must(n.TryWithInput(string(crds), "apply", "--server-side", "--force-conflicts", "-f", "-"))(t)
	n.Kubectl(t, "create", "clusterrolebinding", "traefik", "--clusterrole=cluster-admin", "--serviceaccount", n.Namespace+":default")
	n.Kubectl(t, "run", "traefik", "--image", host.in("gateway").Get(t, "deployment/traefik", "{.spec..image}"), "--",
		"--global.checknewversion=false", "--entrypoints.web.address=:8000", "--providers.kubernetesgateway=true")
	n.apply(t, `
		{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: own},
		  spec: {controllerName: traefik.io/gateway-controller}}
		---
		{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: own},
		  spec: {gatewayClassName: own, listeners: [{name: http, port: 8000, protocol: HTTP}]}}`)
	n.awaitReady(t, "traefik")
	return n.Get(t, "pod/traefik", "{.status.podIP}:8000")
}

// withAgentsToken returns the host as someone sees it who has the agent's token, and the objects' metadata that it needs.
func (n *nested) withAgentsToken(t *testing.T) (thief *cluster, mark string) {
	t.Helper()
	config := must(clientcmd.LoadFromFile(host.Kubeconfig))(t)
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: n.home.Kubectl(t, "create", "token", n.name+"-vn-agent")}
	}
	return using(t, string(must(clientcmd.Write(*config))(t))).in(n.onHost().Namespace), tenant.Label + ": " + string(n.id)
}

// trusting returns a client that reaches the sandbox's Gateway by any name under sandbox.test.
func trusting(t testing.TB, authority pki.Pair) *http.Client {
	roots := must(cert.NewPoolFromBytes(authority.CertPEM))(t)
	transport := &http.Transport{Proxy: host.Config.Proxy, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	return &http.Client{Transport: transport, Timeout: 5 * time.Second}
}
