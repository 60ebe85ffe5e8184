package e2e

import (
	"context"
	"encoding/base64"
	"os"
	"strings"
	"testing"
	"time"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/sandbox/programs"
)

func TestBehaviourOfWebhooksAndAggregatedAPIs(t *testing.T) {
	everywhere(t, testExtensions)
}

func testExtensions(t *testing.T, c *cluster) {
	authority := must(pki.NewAuthority("extension", time.Now()))(t)
	pair := must(authority.Issue(pki.Request{Hosts: []string{"extension." + c.Namespace + ".svc"}}, time.Now(), time.Hour))(t)
	c.Kubectl(t, "run", "extension", "--image", toolsImage(t), "--port=8443", "--expose",
		"--env", "CERT="+string(pair.CertPEM), "--env", "KEY="+string(pair.KeyPEM), "--", "extension")
	c.awaitReady(t, "extension")
	group := c.Namespace + ".example.test"
	service := "name: extension, port: 8443, namespace: " + c.Namespace
	bundle := base64.StdEncoding.EncodeToString(authority.CertPEM)
	definitions := strings.NewReplacer("GROUP", group, "SERVICE", service, "BUNDLE", bundle).Replace(`
			apiVersion: apiextensions.k8s.io/v1
			kind: CustomResourceDefinition
			metadata: {name: paints.GROUP}
			spec:
			  group: GROUP
			  scope: Namespaced
			  names: {plural: paints, kind: Paint}
			  versions:
			  - {name: v1, served: true, storage: true,
			      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
			  - {name: v2, served: true, storage: false,
			      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
			  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1],
			      clientConfig: {caBundle: BUNDLE, service: {SERVICE, path: /convert}}}}
			---
			apiVersion: admissionregistration.k8s.io/v1
			kind: ValidatingWebhookConfiguration
			metadata: {name: GROUP}
			webhooks:
			- name: GROUP
			  clientConfig: {caBundle: BUNDLE, service: {SERVICE, path: /admit}}
			  rules: [{apiGroups: [GROUP], apiVersions: [v1], resources: [paints], operations: [CREATE]}]
			  admissionReviewVersions: [v1]
			  sideEffects: None
			---
			apiVersion: apiregistration.k8s.io/v1
			kind: APIService
			metadata: {name: v1.served.GROUP}
			spec: {group: served.GROUP, version: v1, groupPriorityMinimum: 100, versionPriority: 100, caBundle: BUNDLE,
			  service: {SERVICE}}`)
	c.apply(t, definitions)
	t.Cleanup(func() { _, _ = c.TryWithInput(inline.Replace(definitions), "delete", "-f", "-") })

	paint := func(colour string, flags ...string) (string, error) {
		return c.tryApply("{apiVersion: "+group+"/v1, kind: Paint, metadata: {name: "+colour+"}, spec: {colour: "+colour+"}}", flags...)
	}
	eventually(t, func() error { _, err := paint("green"); return err })
	refused(paint("red", "--dry-run=server"))(t, "no red")
	c.AwaitOutputContaining(t, "by the webhook", "get", "--raw", "/apis/"+group+"/v2/namespaces/"+c.Namespace+"/paints/green")
	username := c.Kubectl(t, "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}")
	c.AwaitOutput(t, "hello "+username, "get", "--raw", "/apis/served."+group+"/v1/whoami")
}

var certManagerImage = testImage("nestling.test/cert-manager:addon", func() (image.Spec, error) {
	program, err := store.Build(context.Background(), programs.CertManager)
	return image.Program("/cert-manager", program), err
})

func TestBehaviourOfCertManager(t *testing.T) {
	t.Parallel()
	// The host has it already. The tenants get it as an addon.
	home, tenants := alpha(t).home, []*nested{alpha(t), older(t)}
	crds := string(must(store.ReadCRDs(t.Context(), programs.CertManagerCRDs))(t))
	unfilled := string(must(os.ReadFile("../sandbox/manifests/cert-manager.yaml"))(t))
	controllers := strings.Replace(unfilled, "${IMAGE}", certManagerImage(t), 1)
	for name, content := range map[string]string{"cert-manager-crds": crds, "cert-manager": controllers} {
		must(home.TryWithInput(content, "create", "configmap", name, "--from-file=all.yaml=/dev/stdin"))(t)
	}
	home.apply(t, addon("cert-manager", "clusterSelector: {matchLabels: {certificates: wanted}}, "+
		"manifests: [{configMapRef: {name: cert-manager}}, {configMapRef: {name: cert-manager-crds}}]"))
	home.Kubectl(t, "label", "cluster/alpha", "cluster/older", "certificates=wanted")
	home.AwaitField(t, "nestedaddon/cert-manager", "{.status.clusters[*].state}", "Ready Ready")
	defer home.Kubectl(t, "delete", "nestedaddon/cert-manager")

	for _, c := range []*cluster{host.newNamespace(t), tenants[0].newNamespace(t).cluster, tenants[1].newNamespace(t).cluster} {
		c.apply(t, `
			{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: self}, spec: {selfSigned: {}}}
			---
			{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: web},
			  spec: {secretName: web, commonName: web.test, issuerRef: {name: self}, privateKey: {algorithm: ECDSA}}}`)
		c.AwaitCondition(t, "certificate/web", "Ready", "True/")
		certPEM := c.secret(t, "web", "tls.crt")
		keyPEM := c.secret(t, "web", "tls.key")
		issued := must(pki.Parse([]byte(certPEM), []byte(keyPEM)))(t)
		equal(t, "the certificate's name", issued.Certificate.Subject.CommonName, "web.test")
	}
}
