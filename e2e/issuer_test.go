package e2e

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/pki"
)

func testIssuer(t *testing.T, dev *nested, _ *cluster) {
	const name, base = "oidc.sandbox.test", "https://oidc.sandbox.test:8443/"
	var issuer string
	system := host.in(config.Namespace)
	authority := must(pki.NewAuthority("public", time.Now()))(t)
	pair := must(authority.Issue(pki.Request{CommonName: name, Hosts: []string{name}}, time.Now(), time.Hour))(t)
	system.apply(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: oidc-tls}, stringData: {tls.crt: %q, tls.key: %q}}",
		pair.CertPEM, pair.KeyPEM))
	ingress, _, _ := strings.Cut(dev.example(t, "guides/identity.md", 0, "oidc.example.com", name), "---")
	system.apply(t, ingress)
	system.Kubectl(t, "annotate", "ingress/nestling-issuer", "traefik.ingress.kubernetes.io/router.tls=true")
	outside := trusting(t, authority)
	// The verifier has only the URL.
	verify := func(token string, algorithms ...string) error {
		ctx := oidc.ClientContext(t.Context(), outside)
		provider, err := oidc.NewProvider(ctx, issuer)
		if err == nil {
			_, err = provider.Verifier(&oidc.Config{ClientID: "cloud", SupportedSigningAlgs: algorithms}).Verify(ctx, token)
		}
		return err
	}
	newToken := func(from *nested) (string, error) { return from.Try("create", "token", "default", "--audience=cloud") }

	dev.start(t, "earlier", "")
	earlier := dev.sh(t, "earlier", "cat "+tokenPath)
	dev.edit(t, "apiServer: {serviceAccountIssuer: {}}")
	dev.awaitPlane(t, controlplanev1.IssuerPublishedCondition, "True/")
	issuer = dev.home.Get(t, "nestedcontrolplane/dev", "{.status.serviceAccountIssuer}")
	withoutID, _ := path.Split(issuer)
	equal(t, "the issuer without the cluster's ID", withoutID, base+dev.home.Namespace+"/dev/")
	dev.apply(t, `{apiVersion: v1, kind: Pod, metadata: {name: reports},
		spec: {volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: token, audience: cloud}}]}}],
		containers: [{name: c, image: BUSYBOX, `+idle+`, volumeMounts: [{name: v, mountPath: /cloud}]}]}}`)
	dev.awaitReady(t, "reports")
	inPod := dev.AwaitOutputContaining(t, "ey", "exec", "reports", "--", "cat", "/cloud/token")
	eventually(t, func() error { return verify(inPod) })
	equal(t, "the token of a pod from before works", dev.Accepts(t, earlier), true)
	equal(t, "another tenant's token is refused", verify(must(newToken(alpha(t)))(t)) != nil, true)
	status, _ := httpGet(t, outside, base+alpha(t).home.Namespace+"/alpha/.well-known/openid-configuration", "")
	equal(t, "the document of a tenant that has not asked for one", status, http.StatusNotFound)

	t.Log("the keys follow a rotation")
	dev.home.Kubectl(t, "annotate", "nestedcontrolplane/dev", controlplanev1.RotateSigningKeyAnnotation+"=now")
	eventually(t, func() error {
		token, err := newToken(dev)
		if err != nil {
			return err
		}
		return verify(token, oidc.RS256)
	})
	check(t, verify(inPod))
}
