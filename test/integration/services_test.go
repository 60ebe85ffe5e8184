package integration

import (
	"testing"

	"github.com/onsi/gomega"
)

func TestServicesHaveTheHostsAddressesAndLeakNothing(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t)
	const addresses = "{.spec.clusterIP} {.spec.ports[*].nodePort} {.spec.healthCheckNodePort}"
	// The namespace and the Service come in one breath, before there is a host namespace.
	var first string
	dev.Eventually(func() (err error) {
		dev.namespace = unique("test")
		first, err = dev.run(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "`+dev.namespace+`"}}
			{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"},
			 "spec": {"type": "LoadBalancer", "externalTrafficPolicy": "Local",
			     "ports": [{"name": "a", "port": 1}, {"name": "b", "port": 2}]}}`,
			host.Kubectl, "create", "-f", "-", "-o", "jsonpath="+addresses)
		// On a starved machine the admission's time can run out. Any other failure is final.
		dev.Expect(err).To(gomega.Or(gomega.Succeed(), failWith("no host namespace yet")))
		return err
	}).Should(gomega.Succeed())
	dev.Expect(first).To(gomega.Equal(dev.onHost().get("service/web", addresses)), "the first response")
	const nameless = "{apiVersion: v1, kind: Service, metadata: {generateName: gen-}, spec: {ports: [{port: 1}]}}"
	generated := dev.output(nameless, host.Kubectl, "create", "-f", "-", "-o", "name")
	dev.Expect(dev.onHost().get(generated, addresses)).To(gomega.Equal(dev.get(generated, addresses)), "a Service with a generated name")

	dev.Expect(dev.try("create", "service", "clusterip", "web", "--tcp=9")).To(failWith("already exists"))
	dev.Expect(dev.try("create", "service", "clusterip", "Bad_Name", "--tcp=9")).To(failWith("metadata.name"))
	const thief = "{apiVersion: v1, kind: Service, metadata: {name: thief}, spec: {externalIPs: [192.0.2.1], ports: [{port: 1}]}}"
	dev.Expect(dev.submit(thief)).To(failWith("spec.externalIPs is not allowed"))
	for range 2 { // This one fails only after admission.
		const doomed = "{apiVersion: v1, kind: Service, metadata: {name: doomed, labels: {'bad key': x}}, " +
			"spec: {type: NodePort, ports: [{port: 1}]}}"
		dev.Expect(dev.submit(doomed)).To(failWith("metadata.labels"))
	}
	dev.kubectl("create", "service", "clusterip", "imagined", "--tcp=9", "--dry-run=server")

	elsewhere := newHome(t, "")
	taken := elsewhere.kubectl("create", "service", "nodeport", "other", "--tcp=9", "-o", "jsonpath={.spec.ports[0].nodePort}")
	takePort := `[{"op": "replace", "path": "/spec/ports/0/nodePort", "value": ` + taken + `}]`
	dev.Expect(dev.try("patch", "service/web", "--type=json", "-p", takePort)).To(failWith("the host refused it", "already allocated"))
	dev.kubectl("delete", generated)
	dev.onHost().awaitGone("service/doomed", "service/imagined", "service/thief", generated)
	hostServices := dev.onHost().kubectl("get", "services", "-o", "jsonpath={range .items[*]}"+addresses+"{end}")
	dev.Expect(hostServices).To(gomega.Equal(first), "the host's Services")

	other := elsewhere.get("service/other", "{.spec.clusterIP}")
	dev.apply("%s", "{apiVersion: v1, kind: Endpoints, metadata: {name: web}, "+
		"subsets: [{addresses: [{ip: "+other+"}], ports: [{name: a, port: 9}]}]}")
	dev.awaitOutputContaining(other+" gets no traffic", "events")
	dev.Expect(dev.onHost().kubectl("get", "endpointslices", "-o", "yaml")).NotTo(hold(other + "\n"))
}

func TestWhatServicesNeedComesBackWhenTheAdminDeletesIt(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	system := dev.in("kube-system")
	api, dns := dev.home.get("service/dev-apiserver", "{.spec.clusterIP}"), system.get("service/kube-dns", "{.spec.clusterIP}")
	dev.await("service/kubernetes", "{.spec.clusterIP}", api)
	dev.apply(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.metrics.k8s.io},
		spec: {group: metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100}}`)
	dev.kubectl("delete", "mutatingwebhookconfiguration/nestling", "service/kubernetes", "--wait=false")
	dev.awaitExists("mutatingwebhookconfiguration/nestling")
	dev.await("service/kubernetes", "{.spec.clusterIP}", api)
	system.kubectl("delete", "service/kube-dns", "--wait=false")
	system.awaitExists("service/kube-dns")
	dev.Expect(system.get("service/kube-dns", "{.spec.clusterIP}")).To(gomega.Equal(dns), "the DNS address, which running pods rely on")

	// Once the agent has registered a second time, it has finished its first pass.
	dev.kubectl("delete", "mutatingwebhookconfiguration/nestling", "--wait=false")
	dev.awaitExists("mutatingwebhookconfiguration/nestling")
	dev.Expect(dev.try("get", "apiservice/v1beta1.metrics.k8s.io")).To(gomega.Succeed(), "the tenant's own provider of metrics stays")
}

func TestALoadBalancerWithAClassIsLeftToTheTenantsController(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newOpenNamespace()
	const (
		service   = "{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {ports: [{port: 80}], %s}}"
		own       = "type: LoadBalancer, loadBalancerClass: example.com/vip, externalTrafficPolicy: Local, "
		addresses = "{.spec.clusterIP} {.spec.ports[*].nodePort} "
	)
	dev.apply(service, "changed", "")
	for name, c := range map[string]struct{ spec, onHost string }{
		"new":      {own + "loadBalancerIP: 192.0.2.1", "NodePort"},
		"changed":  {own, "NodePort"},
		"portless": {own + "allocateLoadBalancerNodePorts: false", "ClusterIP"},
	} {
		dev.apply(service, name, c.spec)
		object := "service/" + name
		dev.kubectl("patch", object, "--subresource=status", "-p", `{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}`)
		// Once the host has this change, the agent has seen the status too.
		dev.patch(object, "{spec: {sessionAffinity: ClientIP}}")
		dev.onHost().await(object, addresses+"{.spec.type} {.spec.sessionAffinity}", dev.get(object, addresses)+c.onHost+" ClientIP")
		dev.Expect(dev.get(object, "{.status.loadBalancer.ingress[*].ip}")).To(gomega.Equal("192.0.2.1"), name)
	}
}
