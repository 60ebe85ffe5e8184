package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// BenchmarkShares times a change on one side until the other shows it.
func BenchmarkShares(b *testing.B) {
	startAlone(b)
	home, platform := tempHome(b), host.newNamespace(b)
	home.Kubectl(b, "label", "namespace", home.Namespace, "certificates=company")
	home.setPolicy(b, `limits: {hostnames: ["*.{cluster}.{namespace}.sandbox.test"], gateways: [{namespace: gateway, name: sandbox}]}`)
	home.apply(b, string(must(os.ReadFile("../config/examples/share-cert-manager.yaml"))(b)))
	defer host.Kubectl(b, "delete", "nestedshare/cert-manager")
	platform.Kubectl(b, "create", "configmap", "shared")
	home.offer(b, "configMaps: [{namespace: "+platform.Namespace+", name: shared, targetNamespace: default}]")
	dev := must(createTenant(home, "dev"))(b)
	defer home.Kubectl(b, "delete", "clusters", "--all", "--wait=false")
	eventually(b, func() error {
		_, err := dev.tryApply(strings.ReplaceAll(`
			{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: shared}, spec: {secretName: tls, dnsNames: [NAME]}}
			---
			{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: shared},
			  spec: {parentRefs: [{namespace: gateway, name: sandbox}], hostnames: [NAME]}}`, "NAME", dev.hostname("a")))
		return err
	})
	for _, c := range []struct {
		measure, object, patch string
		from, to               *cluster
	}{
		{"A shared ConfigMap's change, until the tenant has it", "configmap/shared", `{"data": {"k": %q}}`, platform, dev.cluster},
		{"A Certificate's change, until the host has it", "certificate/shared", `{"spec": {"dnsNames": [%q]}}`, dev.cluster, dev.onHost()},
		{"A route's change, until the host has it", "httproute/shared", `{"spec": {"hostnames": [%q]}}`, dev.cluster, dev.onHost()},
	} {
		c.to.AwaitExists(b, c.object)
		c.from.AwaitExists(b, c.object)
		awaitQuiet(b)
		r := row{measure: c.measure, unit: "ms", target: float64(2 * time.Second.Milliseconds())}
		for range 15 {
			value := dev.hostname(unique("v"))
			patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, c.patch, value))
			r.ours = append(r.ours, timed(func() {
				check(b, c.from.API.Patch(b.Context(), must(c.from.Named(c.object))(b), patch))
				poll(b, func(context.Context) error { return c.to.FieldContains(c.object, "{.data}{.spec}", value) })
			}))
		}
		record(b, r)
	}
}
