package integration

import (
	"fmt"
	"io"
	"strings"

	"github.com/onsi/gomega"

	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/tenant"
)

// The host has no controller for the Gateway, so this looks at what one would be given. The end-to-end suite sends the requests.
func testReferenceGrant(dev nested) {
	const (
		route = `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: shop, labels: {%s}},
			spec: {parentRefs: [{namespace: %s, name: web}], hostnames: [shop.dev.test],
			rules: [{backendRefs: [{namespace: %s, name: api, port: 80}]}]}}`
		grant = `{apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, metadata: {name: %s, labels: {%s}},
			spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: %s}], to: [{group: '', kind: %s}]}}`
	)
	home := dev.home
	store, err := sandbox.Programs(io.Discard)
	dev.Expect(err).NotTo(gomega.HaveOccurred())
	definitions, err := store.ReadCRDs(dev.t.Context(), programs.GatewayCRDs)
	dev.Expect(err).NotTo(gomega.HaveOccurred())
	home.output(string(definitions), host.Kubectl, "apply", "--server-side", "-f", "-")
	home.setPolicy(`hostnames: ["*.{cluster}.test"], gateways: [{namespace: ` + home.namespace + ", name: web}]")

	backend := dev.newOpenNamespace()
	backend.kubectl("create", "service", "clusterip", "api", "--tcp=80:8080")
	dev.Eventually(func() error { return dev.submit(fmt.Sprintf(route, "", home.namespace, backend.namespace)) }).Should(gomega.Succeed())
	dev.onHost().await("httproute/shop", "{.spec.rules[0].backendRefs[0].namespace}", backend.onHost().namespace)
	opening := "networkpolicy/nestling-exposed-" + tenant.Hash("api")
	dev.Expect(backend.onHost().exists(opening)).To(gomega.BeFalse(), "without a grant")

	dev.Eventually(func() error { return backend.submit(fmt.Sprintf(grant, "shop", "", dev.namespace, "Service")) }).
		Should(gomega.Succeed())
	backend.onHost().await("referencegrant/shop", "{.spec.from[*].namespace}", dev.onHost().namespace)
	backend.onHost().await(opening, "{.spec.ingress[*].ports[*].port}", "8080")
	backend.delete("referencegrant/shop")
	backend.onHost().awaitGone("referencegrant/shop", opening)

	mark := tenant.Label + ": " + string(dev.id)
	asAgent := func(format string, args ...any) error {
		_, err := backend.onHost().run(strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", ""), host.Kubectl,
			"create", "-f", "-", "--dry-run=server", "--as=system:serviceaccount:"+home.namespace+":dev-vn-agent")
		return err
	}
	dev.Expect(asAgent(grant, "x", mark, home.namespace, "Service")).To(failWith("only be from the tenant's own routes"))
	dev.Expect(asAgent(grant, "x", mark, dev.onHost().namespace, "Secret")).To(failWith("only be from the tenant's own routes"))
	dev.Expect(asAgent(route, mark, home.namespace, home.namespace)).To(failWith("a Service of the tenant's"))

	for object, in := range map[string]nested{"httproute/shop": dev, "service/api": backend} {
		in.kubectl("annotate", object, "konghq.com/plugins=login")
		dev.onHost().awaitGone("httproute/shop")
		dev.await("httproute/shop", "{.status.parents[*].conditions[*].reason}", "Refused")
		in.kubectl("annotate", object, "konghq.com/plugins-")
		dev.onHost().awaitExists("httproute/shop")
	}
}
