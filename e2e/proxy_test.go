package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"

	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/test/harness"
)

// These names resolve nowhere. Only the proxy knows them.
const (
	loginName, chartsName, s3Name, stsName = "login.company.test", "charts.company.test", "s3.company.test", "sts.company.test"
	stsAudience                            = "sts.amazonaws.com"
)

// startProxy serves the sites through an HTTP proxy at a private address, which opens TLS with a CA of its own.
func (h awkwardHost) startProxy(t *testing.T, sites http.Handler) (url string, ca []byte) {
	authority := must(pki.NewAuthority("company", time.Now()))(t)
	behind := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	serveUntilDone(t, tls.NewListener(behind, serverTLS(t, authority, loginName, chartsName, s3Name, stsName)), sites)
	listener, port := listenOnNode(t, h.box, 0)
	serveUntilDone(t, listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		site, err := net.Dial("tcp", behind.Addr().String())
		if err != nil {
			return
		}
		defer site.Close()
		if client := acceptTunnel(w); client != nil {
			defer client.Close()
			go func() { _, _ = io.Copy(site, client) }()
			_, _ = io.Copy(client, site)
		}
	}))
	return "http://" + net.JoinHostPort(node.IP, port), authority.CertPEM
}

// tokenService gives the bucket's keys for a token that the host has made out to it, and records whose that was.
func (h awkwardHost) tokenService(caller *atomic.Value) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		review := &authenticationv1.TokenReview{
			Spec: authenticationv1.TokenReviewSpec{Token: r.FormValue("WebIdentityToken"), Audiences: []string{stsAudience}},
		}
		if err := h.API.Create(r.Context(), review); err != nil || !review.Status.Authenticated {
			http.Error(w, "the token is not valid", http.StatusForbidden)
			return
		}
		caller.Store(review.Status.User.Username + " as " + r.FormValue("RoleArn"))
		fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">
			<AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><Expiration>%s</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
			s3User, s3Password, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}
}

func testCompanyProxy(t *testing.T, h awkwardHost, dev *nested) {
	var caller atomic.Value
	home, charts, sites := dev.home, t.TempDir(), http.NewServeMux()
	host.helm(t, "package", "testdata/shop", "--version=1.0.0", "--destination", charts)
	host.helm(t, "repo", "index", charts)
	startBucket(t)
	issuer, signIn := newIssuer(t, "https://"+loginName)
	sites.Handle(loginName+"/", issuer)
	sites.Handle(chartsName+"/", http.FileServer(http.Dir(charts)))
	sites.Handle(stsName+"/", h.tokenService(&caller))
	sites.HandleFunc(s3Name+"/", lockedBucket)
	url, ca := h.startProxy(t, sites)
	const policy = "{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedPolicy, metadata: {name: x}, " +
		"spec: {enforce: {proxy: {%s}}}}"
	for proxy, field := range map[string]string{
		"url: 'http://proxy.company.test'":                    "proxy.addresses",
		"url: 'http://me:secret@10.0.0.1'":                    "proxy.url",
		"url: 'http://10.0.0.1:99999'":                        "proxy.url",
		"url: 'http://[fd00::1]', certificateAuthority: LS0t": "proxy.certificateAuthority",
	} {
		refused(h.tryApply(fmt.Sprintf(policy, proxy), "--dry-run=server"))(t, field)
	}
	must(h.tryApply(harness.Examples(t, "hosts.md", "yaml")[0], "--dry-run=server"))(t)
	home.setPolicy(t, fmt.Sprintf("enforce: {proxy: {url: %q, certificateAuthority: %q}}", url, ca))

	t.Log("OIDC")
	authentication := strings.Replace(harness.Examples(t, "apiserver.md", "yaml")[1], "login.example.com", loginName, 1)
	home.Kubectl(t, "create", "configmap", "apiserver", "--from-literal=config="+authentication)
	dev.edit(t, "apiServer: {authentication: {configMapKeyRef: {name: apiserver, key: config}}}")
	eventually(t, func() error {
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: signIn("kubernetes")}}
		if err := dev.API.Create(t.Context(), review); err != nil || review.Status.User.Username != "oidc:1234" {
			return fmt.Errorf("the user is not signed in: %s (%w)", review.Status.Error, err)
		}
		return nil
	})
	home.Kubectl(t, "rollout", "status", "deployment/dev-apiserver")
	dev.awaitScript(t, "near", "echo the agent is dialled directly", "the agent is dialled directly")

	t.Log("Helm")
	home.apply(t, addon("shop", "clusterRef: {name: dev}, "+
		"helm: {repository: 'https://"+chartsName+"', chart: shop, version: 1.0.0, values: {password: x}}"))
	home.AwaitCondition(t, "nestedaddon/shop", "Ready", "True/")

	t.Log("a backup without static keys")
	home.Kubectl(t, "create", "serviceaccount", "backups")
	home.backupStore(t)
	dev.edit(t, fmt.Sprintf(`backup: {s3: {endpoint: "https://%s", bucket: %s, serviceAccountRef: {name: backups}}, `+
		`passphraseSecretKeyRef: {name: backups, key: key}}`, s3Name, bucketName))
	dev.awaitPlane(t, "InputsAvailable", `the ServiceAccount "backups" is not meant for this cluster`)
	home.Kubectl(t, "label", "serviceaccount", "backups", "cluster.x-k8s.io/cluster-name=dev")
	refused(home.TryNestling("backup", "dev"))(t, "no cloud identity")
	home.Kubectl(t, "annotate", "serviceaccount", "backups", roleOfPods+"=backup-role")
	contains(t, home.Nestling(t, "backup", "dev"), "team/dev/")
	equal(t, "who asked for keys", fmt.Sprint(caller.Load()), "system:serviceaccount:team:backups as backup-role")
	lacks(t, home.Kubectl(t, "get", "pods", "-l", dev.selector("backup"), "-o", "jsonpath={..volumes[*].name}"), "kube-api-access")

	dev.edit(t, "apiServer: null, backup: null")
}
