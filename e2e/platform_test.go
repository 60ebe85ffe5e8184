package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nestling.example/nestling/internal/usage"
)

// offer gives the clusters of this namespace a NestedShare, and returns it.
func (c *cluster) offer(t testing.TB, spec string) string {
	t.Helper()
	name := unique(c.Namespace)
	c.apply(t, fmt.Sprintf(`{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedShare, metadata: {name: %s},
		spec: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}, %s}}`, name, c.Namespace, spec))
	t.Cleanup(func() { _, _ = c.Try("delete", "nestedshare", name, "--ignore-not-found") })
	return "nestedshare/" + name
}

func TestATenantUsesItsHostsPlatform(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	home, platform := tempHome(t), host.newNamespace(t)
	home.Kubectl(t, "label", "namespace", home.Namespace, "certificates=company")
	home.setPolicy(t, fmt.Sprintf(`limits: {hostnames: ["*.{cluster}.{namespace}.sandbox.test"], exportNamespaces: [%s],
		gateways: [{namespace: %[1]s, name: web}, {namespace: gateway, name: sandbox}], issuerURLs: ["https://oidc.sandbox.test:8443"]},
		enforce: {addons: [{namespace: %[1]s, name: shop}]}`, platform.Namespace))
	home.apply(t, string(must(os.ReadFile("../config/examples/share-cert-manager.yaml"))(t)))
	t.Cleanup(func() { _, _ = host.Try("delete", "nestedshare/cert-manager") })
	dev := must(createTenant(home, "dev", "--expose=LoadBalancer"))(t)
	for _, part := range []struct {
		name string
		run  func(t *testing.T, dev *nested, platform *cluster)
	}{
		{"Services", testSharedServices}, {"a Certificate", testSharedCertificates}, {"routes", testRoutes},
		{"a pull Secret", testSharedPullSecret}, {"a baseline", testChartAsBaseline}, {"a credential", testExposedCredential},
		{"usage", testUsage}, {"an issuer", testIssuer},
	} {
		t.Run(part.name, func(t *testing.T) { part.run(t, dev.newNamespace(t), platform) })
	}
}

func testSharedServices(t *testing.T, dev *nested, platform *cluster) {
	platform.Kubectl(t, "run", "redis", "--image", appsImage(t), "--port=6379", "--expose", "--command", "--", "sh", "-c",
		"httpd -p 8080 -h /tmp; exec redis-server --dir /tmp --protected-mode no")
	neighbour, own := platform.serve(t, "neighbour"), dev.serve(t, "client")
	platform.awaitReady(t, "redis")
	redis, otherPort := platform.Get(t, "service/redis", "{.spec.clusterIP}:6379"), platform.Get(t, "pod/redis", "{.status.podIP}:8080")
	platform.awaitWays(t, "neighbour", map[string]bool{redis: true, otherPort: true, own: false})
	share := dev.home.offer(t, fmt.Sprintf("services: [{namespace: %s, name: redis, targetNamespace: company, targetName: cache}]",
		platform.Namespace))
	dev.awaitScript(t, "client", `printf 'SET colour green\r\nGET colour\r\nQUIT\r\n' | nc -w 2 cache.company 6379`,
		"+OK\r\n$5\r\ngreen\r\n+OK")
	dev.awaitWays(t, "client", map[string]bool{redis: true, otherPort: false, neighbour: false})
	host.Kubectl(t, "delete", share)
	dev.awaitWays(t, "client", map[string]bool{redis: false, own: true})

	t.Log("the other way round")
	dev.Kubectl(t, "expose", "pod", "client", "--port=80", "--target-port=8080")
	stranger := host.newNamespace(t)
	strangers := stranger.serve(t, "stranger")
	dev.home.Patch(t, "nestedcluster/dev", fmt.Sprintf(
		`{"spec": {"workloads": {"network": {"exports": [{"namespace": %q, "name": "client", "to": [%q]}]}}}}`,
		dev.Namespace, platform.Namespace))
	dev.home.AwaitFieldContaining(t, "nestedcluster/dev", "{.status.exportedServices}", "client.")
	exported := dev.home.Get(t, "nestedcluster/dev", "{.status.exportedServices[0]}")
	platform.awaitScript(t, "neighbour", "timeout 3 wget -qO- "+exported, "client")
	stranger.awaitWays(t, "stranger", map[string]bool{own: false, strangers: true})
	dev.home.Patch(t, "nestedcluster/dev", `{"spec": {"workloads": {"network": {"exports": null}}}}`)
	platform.awaitWays(t, "neighbour", map[string]bool{own: false, neighbour: true})
}

func testSharedPullSecret(t *testing.T, dev *nested, platform *cluster) {
	address, password := startRegistry(t, 5003)
	platform.Kubectl(t, "create", "secret", "docker-registry", "registry",
		"--docker-server", address, "--docker-username=user", "--docker-password", password)
	dev.Kubectl(t, "run", "before", "--image", address+"/private:1", "--image-pull-policy=Always")
	dev.AwaitEvent(t, "pod/before", "authorization failed")
	dev.home.offer(t, "secrets: [{namespace: "+platform.Namespace+", name: registry, usage: ImagePull}]")
	later := dev.newNamespace(t)
	// The agent learns of the offer in a moment.
	eventually(t, func() error {
		name := unique("after")
		later.Kubectl(t, "run", name, "--image", address+"/private:1", "--image-pull-policy=Always")
		later.onHost().AwaitExists(t, "pod/"+name)
		return later.onHost().FieldContains("pod/"+name, "{.spec.imagePullSecrets}", "nestling.pull.")
	})
	later.AwaitOutputContaining(t, "Running", "get", "pods")
	lacks(t, dev.Kubectl(t, "get", "secrets", "-A"), "dockerconfigjson")
}

func (n *nested) hostname(label string) string {
	return label + "." + n.name + "." + n.home.Namespace + ".sandbox.test"
}

func testSharedCertificates(t *testing.T, dev *nested, _ *cluster) {
	authority := host.in("cert-manager").createCA(t, dev.Namespace, "")
	host.apply(t, "{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: company}, "+
		"spec: {ca: {secretName: "+dev.Namespace+"}}}")
	const certificate = "{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: shop}, spec: {%s}}"
	within := "secretName: shop-tls, dnsNames: [" + dev.hostname("shop") + "]"
	eventually(t, func() error { _, err := dev.tryApply(fmt.Sprintf(certificate, within)); return err })
	dev.AwaitCondition(t, "certificate/shop", "Ready", "True/")
	dev.apply(t, "{apiVersion: v1, kind: Pod, metadata: {name: shop}, spec: {volumes: [{name: tls, secret: {secretName: shop-tls}}], "+
		"containers: [{name: c, image: BUSYBOX, "+idle+", volumeMounts: [{name: tls, mountPath: /tls}]}]}}")
	dev.awaitScript(t, "shop", "cat /tls/ca.crt", strings.TrimSpace(string(authority.CertPEM)))

	first := dev.secret(t, "shop-tls", "tls.crt")
	dev.Patch(t, "certificate/shop", `{"spec": {"dnsNames": ["`+dev.hostname("store")+`"]}}`)
	eventually(t, func() error {
		if dev.secret(t, "shop-tls", "tls.crt") == first {
			return errors.New("the certificate is still that of the first name")
		}
		return nil
	})
	for spec, field := range map[string]string{
		"secretName: shop-tls, dnsNames: [bank.sandbox.test]":    "spec.dnsNames[0]",
		within + ", isCA: true":                                  "isCA",
		within + ", issuerRef: {name: another}":                  "spec.issuerRef.name",
		strings.Replace(within, "shop-tls", "other/shop-tls", 1): "spec.secretName",
	} {
		refused(dev.tryApply(fmt.Sprintf(certificate, spec)))(t, field)
	}
}

func testChartAsBaseline(t *testing.T, dev *nested, platform *cluster) {
	server := startChartServer(t)
	server.publish(t)
	platform.apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, stringData: {username: user, password: %q, ca.crt: %q},
		metadata: {name: chart-login, labels: {addons.cluster.x-k8s.io/shareable: "true"}}}`, server.password, server.ca))
	platform.setFile(t, "Secret", "shop-values", "values.yaml", "password: of-$(cluster.name)")
	platform.apply(t, dev.example(t, "nestedaddon.md", 2, "https://charts.example.com", "https://"+server.inside,
		"clusterRef: {name: dev}", "baseline: {}\n  variables: Enabled"))
	platform.AwaitCondition(t, "nestedaddon/shop", "Ready", "True/")
	equal(t, "the value", dev.in("shop").secret(t, "login", "password"), "of-dev")
	lacks(t, dev.home.Kubectl(t, "events"), "helm-")
}

func testExposedCredential(t *testing.T, dev *nested, _ *cluster) {
	grant := func(flags ...string) string {
		return dev.home.Nestling(t, append(strings.Fields("access grant anna --cluster=dev --cluster-role=view --print"), flags...)...)
	}
	anna := using(t, grant())
	equal(t, "the printed address", anna.Config.Host, dev.Config.Host)
	anna.Kubectl(t, "get", "pods")
	contains(t, dev.home.secret(t, "anna", "value"), "https://dev-apiserver.")

	lasting := using(t, grant("--exec")).withEnv("PATH=" + filepath.Dir(suite.Nestling))
	lasting.Kubectl(t, "get", "pods")
	dev.home.Nestling(t, "access", "revoke", "anna")
	dev.AwaitRevoked(t, anna.Config.BearerToken)
	grant()
	lasting.Kubectl(t, "get", "pods")
}

func testUsage(t *testing.T, dev *nested, _ *cluster) {
	dev.apply(t, `
		{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
		  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}
		---
		{apiVersion: v1, kind: Pod, metadata: {name: worker}, spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}],
		  containers: [{name: c, image: BUSYBOX, `+idle+`, volumeMounts: [{name: v, mountPath: /data}],
		  resources: {requests: {cpu: 15m, memory: 20Mi}}}]}}`)
	dev.awaitReady(t, "worker")
	eventually(t, func() error {
		var rows []usage.Row
		check(t, json.Unmarshal([]byte(dev.home.Nestling(t, "usage", "dev", "--by-namespace", "-o", "json")), &rows))
		for _, row := range rows {
			if row.TenantNamespace == dev.Namespace && row.Used.Memory > 0 && rows[0].Used.CPU > 0 {
				equal(t, "what is requested", row.Requested, usage.Amounts{CPU: 0.015, Memory: 20 << 20, Storage: 2 << 30})
				return nil
			}
		}
		return fmt.Errorf("no use of %s in %v", dev.Namespace, rows)
	})
	contains(t, host.Nestling(t, "usage", "-A", "--by-namespace", "-o", "csv"), dev.home.Namespace+",dev,"+dev.Namespace+",0.015,")
	contains(t, squeezed(dev.home.Nestling(t, "usage")), "STORAGE-USED "+dev.home.Namespace+" dev ")
	contains(t, managerScraper(t)("/metrics/usage"), fmt.Sprintf(
		`nestling_usage_requested{cluster="dev",namespace=%q,resource="cpu",tenant_namespace=%q} 0.015`, dev.home.Namespace, dev.Namespace))
}
