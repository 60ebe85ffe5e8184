package e2e

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	jose "github.com/go-jose/go-jose/v4"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/test/harness"
)

const encrypted = "encryption: {secretKeyRef: {name: encryption, key: config.yaml}}"

func (c *cluster) encryptionKeys(t testing.TB) {
	t.Helper()
	key := base64.StdEncoding.EncodeToString([]byte("thirty-two bytes for tests only."))
	config := strings.Replace(harness.Examples(t, "apiserver.md", "yaml")[3], "KEY", key, 1)
	c.Kubectl(t, "create", "secret", "generic", "encryption", "--from-literal=config.yaml="+config)
	c.Kubectl(t, "label", "secret", "encryption", "cluster.x-k8s.io/cluster-name=dev")
}

// startIssuer serves OIDC discovery on the node, and returns its URL, its CA, and a way to get a user's token.
func startIssuer(t *testing.T) (issuer string, ca []byte, signIn func(audience string) string) {
	authority := must(pki.NewAuthority("issuer", time.Now()))(t)
	listener, port := listenOnNode(t, box, 0)
	issuer = "https://" + net.JoinHostPort(node.OutsideIP, port)
	discovery, signIn := newIssuer(t, issuer)
	serveUntilDone(t, tls.NewListener(listener, serverTLS(t, authority, node.OutsideIP)), discovery)
	return issuer, authority.CertPEM, signIn
}

func newIssuer(t *testing.T, issuer string) (discovery http.Handler, signIn func(audience string) string) {
	key := must(rsa.GenerateKey(rand.Reader, 2048))(t)
	mux := http.NewServeMux()
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer": %q, "jwks_uri": "%[1]s/keys"}`, issuer)
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), Algorithm: "RS256", Use: "sig"}}})
	})
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil))(t)
	return mux, func(audience string) string {
		expiry := time.Now().Add(time.Hour).Unix()
		claims := fmt.Appendf(nil, `{"iss": %q, "aud": %q, "sub": "1234", "groups": ["shop"], "exp": %d}`, issuer, audience, expiry)
		return must(must(signer.Sign(claims))(t).CompactSerialize())(t)
	}
}

func TestAnEphemeralTenantSignsInAuditsEncryptsAndSurvivesAFullEtcd(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	home, files := tempHome(t), harness.Examples(t, "apiserver.md", "yaml")
	issuer, ca, signIn := startIssuer(t)
	issuerWithCA := fmt.Sprintf("%s\n      certificateAuthority: %q", issuer, ca)
	authentication := strings.Replace(files[1], "https://login.example.com", issuerWithCA, 1)
	home.Kubectl(t, "create", "configmap", "apiserver",
		"--from-literal=authentication.yaml="+authentication, "--from-literal=audit.yaml="+files[2])
	settings := must(yaml.YAMLToJSON([]byte(files[0])))(t)
	specFields := string(settings[len(`{"spec":{`) : len(settings)-2])
	dev := home.declare(t, "dev", "version: "+kubernetes+", etcd: {quota: 16Mi, storage: {type: Ephemeral}}, "+specFields)
	dev.awaitPlane(t, "InputsAvailable", `spec.apiServer.encryption: secrets "encryption" not found`)
	home.Kubectl(t, "create", "secret", "generic", "encryption")
	dev.awaitPlane(t, "InputsAvailable", "is not meant for this cluster")
	home.Kubectl(t, "delete", "secret", "encryption")
	home.encryptionKeys(t)
	dev = dev.ready(t)
	equal(t, "the claims", home.Kubectl(t, "get", "pvc", "-o", "name"), "")
	refused(home.Try("scale", "nestedcontrolplane/dev", "--replicas=0"))(t, "spec.replicas", "ephemeral")

	t.Run("sign-in", func(t *testing.T) {
		review := func(audience string) authenticationv1.TokenReviewStatus {
			asked := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: signIn(audience)}}
			check(t, dev.API.Create(t.Context(), asked))
			return asked.Status
		}
		config := must(clientcmd.LoadFromFile(dev.Kubeconfig))(t)
		for name := range config.AuthInfos {
			config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: signIn("kubernetes")}
		}
		using(t, string(must(clientcmd.Write(*config))(t))).AwaitOutputContaining(t, "[oidc:shop system:authenticated]", "auth", "whoami")
		equal(t, "the user", review("kubernetes").User.Username, "oidc:1234")
		equal(t, "a token for another audience", review("mail").Authenticated, false)
	})
	t.Run("audit and encryption", func(t *testing.T) {
		dev.Kubectl(t, "create", "secret", "generic", "hidden", "--from-literal=k=plain-marker")
		dev.Kubectl(t, "create", "configmap", "visible", "--from-literal=k=plain-marker")
		home.AwaitOutputContaining(t, `"objectRef":{"resource":"secrets","namespace":"default","name":"hidden"`,
			"logs", "deployment/dev-apiserver")
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		raw := func(key string) string { return string(must(dev.etcdClient(t).Get(ctx, key))(t).Kvs[0].Value) }
		contains(t, raw("/registry/configmaps/default/visible"), "plain-marker")
		contains(t, raw("/registry/secrets/default/hidden"), "k8s:enc:secretbox:v1:first:")
		lacks(t, raw("/registry/secrets/default/hidden"), "plain-marker")
		refused(dev.tryEdit("nestedcontrolplane", "apiServer: {encryption: null}"))(t, "spec.apiServer.encryption")
	})
	t.Run("a broken file takes nothing down", func(t *testing.T) {
		generation := home.Get(t, "deployment/dev-apiserver", "{.metadata.generation}")
		const brokenPolicy = `{"data": {"audit.yaml": "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Loud}]}"}}`
		home.Patch(t, "configmap/apiserver", brokenPolicy)
		dev.awaitPlane(t, "InputsAvailable", "rules[0].level")
		equal(t, "the API server's generation", home.Get(t, "deployment/dev-apiserver", "{.metadata.generation}"), generation)
	})
	t.Run("a full etcd shows, and has a way out", func(t *testing.T) {
		ballast := 0
		// While defragmenting frees enough, the manager lifts the alarm by itself.
		eventually(t, func() (full error) {
			for full == nil {
				full = dev.API.Create(t.Context(), &corev1.ConfigMap{
					ObjectMeta: metav1.ObjectMeta{
						Namespace: "default", GenerateName: "ballast-", Labels: map[string]string{"ballast": "yes"},
					},
					Data: map[string]string{"k": strings.Repeat("x", 200<<10)},
				})
				ballast++
				if ballast > 400 {
					t.Fatal("etcd takes five times its quota")
				}
			}
			ballast--
			if !strings.Contains(full.Error(), "database space exceeded") {
				return full
			}
			return home.FieldContains("nestedcontrolplane/dev", "{.status.conditions[*].reason}", "QuotaAlarm")
		})
		dev.Kubectl(t, "delete", "configmaps", "-l", "ballast")
		dev.awaitPlane(t, "EtcdSpaceAvailable", "True/")
		dev.Kubectl(t, "create", "configmap", "room")
	})
	home.Kubectl(t, "delete", "pod", "dev-etcd-0")
	dev.awaitPlane(t, "EtcdAvailable", "False/VolumeLost")
	home.Nestling(t, "delete", "dev")
}
