package e2e

import (
	"testing"
)

func TestServicesHaveTheHostsAddressesAndLeakNothing(t *testing.T) {
	t.Parallel()
	dev := beta(t).at(beta(t).in(unique("test")))
	const addresses = "{.spec.clusterIP} {.spec.ports[*].nodePort} {.spec.healthCheckNodePort}"
	// The namespace and the Service come in one breath, before there is a host namespace.
	first := must(dev.tryWithInput(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "`+dev.namespace+`"}}
		{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"},
		 "spec": {"type": "LoadBalancer", "externalTrafficPolicy": "Local", "ports": [{"name": "a", "port": 1}, {"name": "b", "port": 2}]}}`,
		"create", "-f", "-", "-o", "jsonpath="+addresses))(t)
	equal(t, "the first response", first, dev.onHost().get(t, "service/web", addresses))
	generated := must(dev.tryWithInput("{apiVersion: v1, kind: Service, metadata: {generateName: gen-}, spec: {ports: [{port: 1}]}}", "create", "-f", "-", "-o", "name"))(t)
	equal(t, "a Service with a generated name", dev.onHost().get(t, generated, addresses), dev.get(t, generated, addresses))

	refused(dev.try("create", "service", "clusterip", "web", "--tcp=9"))(t, "already exists")
	refused(dev.try("create", "service", "clusterip", "Bad_Name", "--tcp=9"))(t, "metadata.name")
	refused(dev.tryApply("{apiVersion: v1, kind: Service, metadata: {name: thief}, spec: {externalIPs: [192.0.2.1], ports: [{port: 1}]}}"))(t, "spec.externalIPs is not allowed")
	for range 2 { // This one fails only after admission.
		refused(dev.tryApply("{apiVersion: v1, kind: Service, metadata: {name: doomed, labels: {'bad key': x}}, spec: {type: NodePort, ports: [{port: 1}]}}"))(t, "metadata.labels")
	}
	dev.kubectl(t, "create", "service", "clusterip", "imagined", "--tcp=9", "--dry-run=server")

	elsewhere := host.newNamespace(t)
	taken := elsewhere.kubectl(t, "create", "service", "nodeport", "other", "--tcp=9", "-o", "jsonpath={.spec.ports[0].nodePort}")
	refused(dev.try("patch", "service/web", "--type=json", "-p", `[{"op": "replace", "path": "/spec/ports/0/nodePort", "value": `+taken+`}]`))(t, "the host refused it", "already allocated")
	dev.kubectl(t, "delete", generated)
	dev.onHost().awaitGone(t, "service/doomed", "service/imagined", "service/thief", generated)
	equal(t, "the host's Services", dev.onHost().kubectl(t, "get", "services", "-o", "jsonpath={range .items[*]}"+addresses+"{end}"), first)

	other := elsewhere.get(t, "service/other", "{.spec.clusterIP}")
	dev.apply(t, "{apiVersion: v1, kind: Endpoints, metadata: {name: web}, subsets: [{addresses: [{ip: "+other+"}], ports: [{name: a, port: 9}]}]}")
	dev.await(t, other+" gets no traffic", "events")
	lacks(t, dev.onHost().kubectl(t, "get", "endpointslices", "-o", "yaml"), other+"\n")
}

func TestWhatServicesNeedComesBackWhenTheAdminDeletesIt(t *testing.T) {
	t.Parallel()
	dev := ownTenant(t)
	system := dev.in("kube-system")
	api, dns := dev.home.get(t, "service/dev-apiserver", "{.spec.clusterIP}"), system.get(t, "service/kube-dns", "{.spec.clusterIP}")
	dev.awaitField(t, "service/kubernetes", "{.spec.clusterIP}", api)
	dev.kubectl(t, "delete", "mutatingwebhookconfiguration/nestling", "service/kubernetes", "--wait=false")
	dev.awaitExists(t, "mutatingwebhookconfiguration/nestling")
	dev.awaitField(t, "service/kubernetes", "{.spec.clusterIP}", api)
	system.kubectl(t, "delete", "service/kube-dns", "--wait=false")
	system.awaitExists(t, "service/kube-dns")
	equal(t, "the DNS address, which running pods rely on", system.get(t, "service/kube-dns", "{.spec.clusterIP}"), dns)
}
