package integration

import (
	"fmt"

	"github.com/onsi/gomega"

	"nestling.example/nestling/tenant"
)

// testAPIHostname takes two tenants that may have any name in the domain. The first runs, and has the Ingress for shop.
func testAPIHostname(dev, other nested, domain string) {
	expose := func(name string) error {
		return other.home.try("patch", infra, "--type=merge", "-p",
			fmt.Sprintf("spec: {expose: {type: Gateway, hostname: %s.%s, parentRef: {name: edge}}}", name, domain))
	}
	const ingress = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, labels: {%s}}, spec: {rules: [{host: %s.%s}]}}"
	asAgent := func(n nested, verb, name, hostname string) error {
		_, err := n.onHost().run(fmt.Sprintf(ingress, name, tenant.Label+": "+string(n.id), hostname, domain), host.Kubectl,
			verb, "-f", "-", "--dry-run=server", "--as=system:serviceaccount:"+n.home.namespace+":dev-vn-agent")
		return err
	}
	const hooks = `jsonpath={range .webhooks[*]}{.namespaceSelector.matchLabels.*}/{.failurePolicy} {end}`
	dev.Expect(dev.home.kubectl("get", "validatingwebhookconfiguration/nestling-webhooks", "-o", hooks)).
		To(gomega.And(gomega.ContainSubstring("shared/Fail"), gomega.ContainSubstring("own/Ignore")))
	dev.Expect(expose("shop")).To(failWith("spec.expose.hostname", "Ingress or route has this name"))
	dev.Expect(asAgent(dev, "create", "x", "api")).To(gomega.Succeed())
	dev.Expect(expose("api")).To(gomega.Succeed())
	dev.Eventually(func() error { return asAgent(dev, "create", "x", "api") }).Should(failWith("is taken"))
	dev.Expect(asAgent(dev, "replace", "shop", "api")).To(failWith("is taken"))
	other.home.awaitContaining("configmap/dev-vn-agent", "{.data}", "takenHostnames")

	dev.apply(ingress, "api", "", "api", domain)
	dev.awaitEvent("ingress/api", "or it leads to an API")
	dev.Expect(dev.onHost().exists("ingress/api")).To(gomega.BeFalse())
	dev.delete("ingress/api")
}
