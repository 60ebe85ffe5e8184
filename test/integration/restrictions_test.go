package integration

import (
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/tenant"
)

func TestNothingIsServedWithoutItsRestriction(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	const hostnames = `hostnames: ["*.{cluster}.{namespace}.test"]`
	home.setPolicy(hostnames + `, serviceAnnotations: [lb.test/internal], ingressAnnotations: [ingress.test/auth]`)
	dev := home.declare("", "").open().newOpenNamespace()
	const (
		balancer = "{apiVersion: v1, kind: Service, metadata: {name: %s, annotations: {%s}}, " +
			"spec: {type: LoadBalancer, ports: [{port: 80}]}}"
		internal = "networking.gke.io/load-balancer-type"
	)
	dev.Expect(dev.tryApply(balancer, "new", internal+": Internal")).To(failWith(internal, "limits.serviceAnnotations"))
	dev.Expect(dev.tryApply(balancer, "new", "service.cilium.io/node: edge")).To(failWith("service.cilium.io/node"))
	dev.apply(balancer, "office", "lb.test/internal: 'floor-1', service.beta.kubernetes.io/load-balancer-source-ranges: 192.0.2.0/24")
	dev.onHost().await("service/office", "{.spec.type} {.spec.loadBalancerSourceRanges[*]}", "LoadBalancer 192.0.2.0/24")
	dev.Expect(dev.try("annotate", "service/office", internal+"=Internal")).To(failWith(internal))

	// Admission has not seen what comes from a backup or an earlier release.
	dev.apply(balancer, "stored", "")
	dev.onHost().await("service/stored", "{.spec.type}", "LoadBalancer")
	dev.kubectl("patch", "service/stored", "--subresource=status", "-p", `{"metadata": {"annotations": {"metallb.io/address-pool": "a"}}}`)
	dev.awaitEvent("service/stored", "do not reach the host: metallb.io/address-pool")
	dev.patch("service/stored", "{spec: {sessionAffinity: ClientIP}}")
	dev.onHost().await("service/stored", "{.spec.type} {.spec.sessionAffinity}", "LoadBalancer ClientIP")
	dev.kubectl("patch", "service/stored", "--subresource=status", "-p", `{"metadata": {"annotations": {"`+internal+`": "Internal"}}}`)
	dev.onHost().await("service/stored", "{.spec.type}", "NodePort")
	dev.awaitCondition("service/stored", tenant.Domain+"/Synced", internal)
	dev.kubectl("annotate", "service/stored", internal+"-", "metallb.io/address-pool-")
	dev.onHost().await("service/stored", "{.spec.type} {..nodePort}", "LoadBalancer "+dev.get("service/stored", "{..nodePort}"))

	rule := "--rule=shop.dev." + home.namespace + ".test/*=office:80"
	warns := func(args ...string) error { return dev.try(append(args, "--warnings-as-errors")...) }
	dev.Expect(warns("create", "ingress", "theft", "--rule=bank.test/*=office:80")).To(failWith("will not be served", "spec.rules[0].host"))
	dev.Expect(warns("create", "ingress", "hidden", rule, "--class=nginx-office")).To(failWith("will not be served", "nginx-office"))
	dev.Expect(warns("create", "ingress", "shop", rule, "--annotation=ingress.test/auth=one")).To(gomega.Succeed())
	dev.onHost().await("ingress/shop", `{.metadata.annotations.ingress\.test/auth}`, "one")
	dev.onHost().kubectl("patch", "ingress/shop", "--subresource=status", "-p", "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}")
	dev.await("ingress/shop", "{.status..ip}", "192.0.2.1")
	const login = "nginx.ingress.kubernetes.io/auth-url"
	dev.Expect(warns("annotate", "ingress/shop", login+"=https://login.test")).To(failWith(login))
	dev.onHost().awaitGone("ingress/shop")
	dev.awaitEvent("ingress/shop", login)
	dev.await("ingress/shop", "{.status..ip}", "")
	dev.kubectl("annotate", "ingress/shop", login+"-")
	dev.onHost().awaitExists("ingress/shop")
	dev.Expect(warns("create", "ingress", "tagged", rule, "--annotation=tailscale.com/proxy-group=a")).To(failWith("tailscale.com"))

	// A copy of format v2 goes on, unless it lacks what is certain to restrict.
	const redirect = "nginx.ingress.kubernetes.io/ssl-redirect"
	dev.kubectl("create", "ingress", "old", rule)
	dev.onHost().awaitExists("ingress/old")
	dev.kubectl("annotate", "ingress/old", redirect+"=true")
	dev.onHost().awaitGone("ingress/old")
	dev.onHost().apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{host: old.dev.%s.test}]}, metadata: {name: old,
		labels: {%s: %s}, annotations: {%s/source-name: old, %[4]s/source-uid: %s}}}`,
		home.namespace, tenant.Label, dev.id, tenant.Domain, dev.get("ingress/old", "{.metadata.uid}"))
	dev.onHost().await("ingress/old", "{.spec.rules[0].host}", "shop.dev."+home.namespace+".test")
	dev.kubectl("annotate", "ingress/old", login+"=https://login.test")
	dev.onHost().awaitGone("ingress/old")

	// A tighter policy leaves the restriction that the host has, and a new value can no longer follow.
	home.setPolicy(hostnames)
	dev.Eventually(func() error {
		return dev.try("annotate", "--dry-run=server", "--overwrite", "service/office", "lb.test/internal=floor-2")
	}).
		Should(failWith("lb.test/internal"))
	dev.onHost().await("service/office", `{.spec.type} {.metadata.annotations.lb\.test/internal}`, "LoadBalancer floor-1")
	dev.Expect(dev.onHost().kubectl("get", "ingresses", "-o", "name")).To(gomega.Equal("ingress.networking.k8s.io/shop"))
	dev.kubectl("annotate", "--overwrite", "ingress/shop", "ingress.test/auth=two")
	dev.onHost().awaitGone("ingress/shop")
}

func TestANodePortIsFreeAsSoonAsTheTenantSaysSo(t *testing.T) {
	t.Parallel()
	full, other := sharedTenant(t).newOpenNamespace(), sharedTenant(t).newOpenNamespace()
	const service = "{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: web}, %s}}"
	const fixed = "type: NodePort, ports: [{port: 80, nodePort: 30042}]"
	full.kubectl("create", "quota", "none", "--hard=services.nodeports=0")
	full.await("resourcequota/none", `{.status.used.services\.nodeports}`, "0")
	full.apply(service, "changed", "ports: [{port: 80}]")
	for _, refused := range []string{"new", "changed"} {
		full.Expect(full.tryApply(service, refused, fixed)).To(failWith("exceeded quota"))
		selector, _ := full.onHost().field("service/new", "{.spec.selector}")
		full.Expect(selector).To(gomega.BeEmpty(), "the selector of a Service that the tenant has refused")
		other.apply(service, "next", fixed)
		other.Expect(other.tryApply(service, "third", fixed)).To(failWith("already allocated"))
		other.delete("service/next")
	}
}

func TestHandMadeEndpointsOfAnExposedServiceAreOpened(t *testing.T) {
	t.Parallel()
	front, back := sharedTenant(t).newOpenNamespace(), sharedTenant(t).newOpenNamespace()
	front.apply("{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {type: LoadBalancer, ports: [{name: sql, port: 80}]}}")
	label := tenant.EndpointLabel(front.onHost().namespace, "db")
	const opened = `jsonpath={range .items[*]}{.spec.podSelector.matchExpressions[*].key} {.spec.ingress[*].ports[*].port}{"\n"}{end}`
	for _, place := range []nested{front, back} {
		place.startPod("db")
		front.apply("{apiVersion: v1, kind: Endpoints, metadata: {name: db}, "+
			"subsets: [{addresses: [{ip: %s}], ports: [{name: sql, port: 5432}]}]}",
			place.get("pod/db", "{.status.podIP}"))
		place.onHost().awaitContaining("pod/db", "{.metadata.labels}", label)
		place.onHost().awaitOutputContaining(label+" 5432", "get", "networkpolicies", "-o", opened)
	}
	front.onHost().awaitOutput("", "get", "pods", "-l", label, "-o", "name")

	// Formats v1 and v2 had another name for the copy.
	source := front.kubectl("get", "endpointslices", "-o", "jsonpath={.items[0].metadata.name}")
	former := "nestling.slice." + tenant.Hash(source)
	front.onHost().apply(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, metadata: {name: %s,
		labels: {%s: %s}, annotations: {%s/source-name: %s}}}`, former, tenant.Label, front.id, tenant.Domain, source)
	front.onHost().awaitGone("endpointslice/" + former)
	front.onHost().awaitOutputContaining("endpointslice.discovery.k8s.io/"+source+".", "get", "endpointslices", "-o", "name")
}

func TestAHeldServiceWithoutItsEndpointSlicesLeadsNowhere(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newOpenNamespace()
	const selected = `{.spec.selector.label\.nestling\.cluster\.x-k8s\.io/app}`
	dev.apply("{apiVersion: v1, kind: Service, metadata: {name: web, finalizers: [example.test/hold]}, " +
		"spec: {selector: {app: web}, ports: [{port: 80}]}}")
	dev.onHost().await("service/web", selected, "web")
	dev.kubectl("delete", "service/web", "--cascade=foreground", "--wait=false")
	dev.onHost().await("service/web", selected, "")
	dev.patch("service/web", "{metadata: {finalizers: null}}")
	dev.onHost().awaitGone("service/web")
}
