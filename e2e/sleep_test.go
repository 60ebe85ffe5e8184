package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"nestling.example/nestling/internal/activation"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const activatorPods = "app.kubernetes.io/name=" + activation.Name

func (n *nested) sleepAfter(t testing.TB, seconds int) {
	t.Helper()
	must(n.tryEdit("nestedcluster", fmt.Sprintf("lifecycle: {sleepAfterIdleSeconds: %d}", seconds)))(t)
}

// fallAsleep returns once the tenant has no pod, and would stay awake after its next request.
func (n *nested) fallAsleep(t testing.TB) {
	t.Helper()
	n.sleepAfter(t, 10)
	n.home.AwaitCondition(t, "nestedcluster/"+n.name, "NamespacesReady", "False/Asleep/it is idle")
	n.sleepAfter(t, 3600)
	n.home.awaitNone(t, n.livePods()...)
}

// livePods are kubectl's arguments for all of the tenant's pods on the host, but those of finished Jobs.
func (n *nested) livePods() []string {
	return []string{"pods", "--all-namespaces", "-l", tenant.Label + "=" + string(n.id), "--field-selector=status.phase!=Succeeded"}
}

func (n *nested) expectAsleep(t testing.TB) {
	t.Helper()
	// A request is in one of these two places, and goes from the first to the second.
	lacks(t, host.in("nestling-system").Get(t, "configmap/"+activation.RequestsName, "{.data}"), string(n.id))
	lacks(t, n.home.Get(t, "nestedcontrolplane/"+n.name, "{.metadata.annotations}"), "/wake")
}

// It runs alone, since a client gives up on a tenant whose start has to share the machine with five others.
func TestARequestWakesAnIdleTenant(t *testing.T) {
	needsSandbox(t)
	home := tempHome(t)
	home.setPolicy(t, `limits: {hostnames: ["*.{cluster}.{namespace}.sandbox.test"]}`)
	dev := must(createTenant(home, "dev", "--expose=LoadBalancer", "--sleep-after=1h"))(t)
	dev.apply(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {selector: {matchLabels: {app: shop}},
		template: {metadata: {labels: {app: shop}}, spec: {terminationGracePeriodSeconds: 1, containers: [{name: c, image: BUSYBOX,
		command: [sh, -c, "echo open > /tmp/index.html; httpd -f -p 8080 -h /tmp"]}]}}}}`)
	dev.Kubectl(t, "expose", "deployment/shop", "--port=80", "--target-port=8080")
	dev.Kubectl(t, "create", "ingress", "shop", "--rule="+dev.hostname("shop")+"/*=shop:80")
	web := host.in("gateway").forward(t, "app=traefik", 8000)
	awaitPage := func(want string) {
		t.Helper()
		eventually(t, func() error {
			if page := visit(t.Context(), web, dev.hostname("shop")); !strings.Contains(page, want) {
				return errors.New("the page is " + page)
			}
			return nil
		})
	}
	awaitPage("open")
	dev.fallAsleep(t)

	t.Log("neither a health check nor a provider wakes it, and another tenant does not get through")
	api, callers := home.Get(t, "service/dev-apiserver", "{.spec.clusterIP}"), host.newNamespace(t)
	callers.start(t, "checker", "")
	callers.start(t, "provider", "", "--labels=cluster.x-k8s.io/provider=other")
	provider := callers.Get(t, "pod/provider", "{.status.podIP}")
	host.in("nestling-system").AwaitFieldContaining(t, "configmap/"+activation.Name, " {.data.controllers} ", " "+provider+" ")
	callers.awaitWays(t, "checker", map[string]bool{api + ":443": true})
	callers.sh(t, "checker", `printf 'GET / HTTP/1.0\r\n\r\n' | nc `+api+" 443 || true")
	callers.sh(t, "provider", `printf '\026\003\001\000\001\001' | nc `+api+" 443")
	neighbour := alpha(t).newNamespace(t)
	neighbour.start(t, "curious", "")
	neighbour.awaitWays(t, "curious", map[string]bool{api + ":443": false, "kubernetes.default:443": true})
	dev.expectAsleep(t)

	contains(t, dev.Kubectl(t, "get", "pods"), "shop-")
	awaitPage("open")
	host.awaitNone(t, "endpointslices", "--all-namespaces", "-l", tenant.Domain+"/sleeping-tenant="+string(dev.id))

	t.Log("a visitor")
	dev.fallAsleep(t)
	awaitPage("asleep, and is starting")
	awaitPage("open")
}

func TestEveryClientWakesAnIdleTenant(t *testing.T) {
	needsSandbox(t)
	dev := ownTenant(t, "--expose=NodePort", "--sleep-after=1h")
	home, plane, system := dev.home, "nestedcontrolplane/dev", host.in("nestling-system")

	t.Log("an open exec keeps it awake")
	dev.start(t, "shell", "")
	session := dev.Command(t.Context(), "exec", "shell", "--", "sh", "-c", "echo open; sleep 86400")
	equal(t, "the session", nextLine(t, stream(t, session)), "open")
	dev.sleepAfter(t, 10)
	home.AwaitField(t, plane, "{.status.lastActivity.cause}", "an open exec, attach or port-forward")
	wouldSleep := time.Now().Add(10 * time.Second).UTC().Format(time.RFC3339)
	eventually(t, func() error {
		if used := home.Get(t, plane, "{.status.lastActivity.time}"); used <= wouldSleep {
			return errors.New("it was last used at " + used)
		}
		return nil
	})
	equal(t, "its mode", home.Get(t, plane, "{.status.mode}{.status.lastWakeTime}"), "Running")
	check(t, session.Process.Kill())
	dev.fallAsleep(t)
	home.AwaitCondition(t, "cluster/dev", "RemoteConnectionProbe", "False/")
	dev.expectAsleep(t)

	t.Log("helm, through a node port")
	chart := t.TempDir() + "/web"
	dev.helm(t, "create", chart)
	contains(t, dev.helm(t, "install", "web", chart, "--set=replicaCount=0"), "deployed")

	t.Log("nestling connect")
	dev.fallAsleep(t)
	contains(t, home.Nestling(t, "connect", "dev", "--", suite.Kubectl, "get", "services"), "web")

	t.Log("the address inside the host")
	inside := using(t, home.Nestling(t, "kubeconfig", "dev", "--internal"))
	dev.fallAsleep(t)
	contains(t, inside.Kubectl(t, "get", "services"), "web")

	t.Log("a Gateway")
	hostname := home.Namespace + ".sandbox.test"
	must(dev.tryEdit("nestedcluster", "expose: {type: Gateway, hostname: "+hostname+", parentRef: {name: sandbox, namespace: gateway}}"))(t)
	routed := dev.outside(t, hostname)
	dev.fallAsleep(t)
	contains(t, routed.Kubectl(t, "get", "services"), "web")

	t.Log("without an activator it goes on, and stays awake")
	host.awaitNone(t, "endpointslices", "--all-namespaces", "-l", tenant.Domain+"/sleeping-tenant="+string(dev.id))
	system.Kubectl(t, "scale", "deployment", activation.Name, "--replicas=0")
	defer system.awaitPods(t, activatorPods, 1, workload.IsReady)
	defer system.Kubectl(t, "scale", "deployment", activation.Name, "--replicas=1")
	system.awaitNone(t, "pods", "-l", activatorPods)
	dev.sleepAfter(t, 10)
	home.AwaitCondition(t, plane, "CanSleep", "False/NoActivator")
	contains(t, routed.Kubectl(t, "get", "services"), "web")
}
