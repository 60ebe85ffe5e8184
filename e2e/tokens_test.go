package e2e

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/tenant"
	"nestling.example/nestling/test/harness"
)

const tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount/token"

type claims struct {
	Audience []string `json:"aud"`
	IssuedAt int64    `json:"iat"`
	Expiry   int64    `json:"exp"`
}

func claimsOf(t testing.TB, token string) (parsed claims) {
	t.Helper()
	check(t, json.Unmarshal(must(base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1]))(t), &parsed))
	return parsed
}

func TestAPodCallsTheTenantsAPIAsItsOwnAccount(t *testing.T) {
	t.Parallel()
	dev := alpha(t).newNamespace(t)
	dev.Kubectl(t, "create", "serviceaccount", "robot")
	dev.Kubectl(t, "create", "rolebinding", "robot", "--clusterrole=view", "--serviceaccount", dev.Namespace+":robot")
	dev.apply(t, `
		apiVersion: v1
		kind: Pod
		metadata: {name: client}
		spec:
		  serviceAccountName: robot
		  volumes: [{name: vault, projected: {sources: [{serviceAccountToken: {path: token, audience: vault, expirationSeconds: 700}}]}}]
		  containers:
		  - {name: kubectl, image: `+toolsImage(t)+`}
		  - {name: shell, image: BUSYBOX, command: [sh, -c, "trap 'exit 0' TERM; sleep 86400 & wait"],
		      volumeMounts: [{name: vault, mountPath: /vault}]}`)
	dev.awaitReady(t, "client")
	contains(t, dev.Kubectl(t, "exec", "client", "--", "kubectl", "auth", "whoami"),
		"system:serviceaccount:"+dev.Namespace+":robot", dev.Get(t, "pod/client", "{.metadata.uid}"))
	equal(t, "the pods that it sees", dev.Kubectl(t, "exec", "client", "--", "kubectl", "get", "pods", "-o", "name"), "pod/client")

	vault := claimsOf(t, dev.Kubectl(t, "exec", "client", "-c", "shell", "--", "cat", "/vault/token"))
	equal(t, "audience and lifetime", fmt.Sprint(vault.Audience, vault.Expiry-vault.IssuedAt), "[vault] 700")
	token := dev.Kubectl(t, "exec", "client", "-c", "shell", "--", "cat", tokenPath)
	equal(t, "the tenant accepts the token", dev.Accepts(t, token), true)
	equal(t, "the host accepts the token", host.Accepts(t, token), false)
	onHost := dev.onHost().Kubectl(t, "get", "pods,events,configmaps", "-o", "yaml")
	lacks(t, onHost+dev.home.Kubectl(t, "logs", "deployment/alpha-vn-agent"), token)

	dev.Kubectl(t, "delete", "pod", "client")
	dev.AwaitRevoked(t, token)
}

func TestLegacyTokenSecretsWork(t *testing.T) {
	t.Parallel()
	dev := alpha(t).newNamespace(t)
	dev.apply(t, `
		apiVersion: v1
		kind: Secret
		metadata: {name: legacy, annotations: {kubernetes.io/service-account.name: default}}
		type: kubernetes.io/service-account-token`)
	dev.AwaitFieldContaining(t, "secret/legacy", "{.data}", `"token"`)
	dev.apply(t, `
		apiVersion: v1
		kind: Pod
		metadata: {name: client}
		spec:
		  automountServiceAccountToken: false
		  volumes: [{name: legacy, secret: {secretName: legacy}}]
		  containers: [{name: kubectl, image: `+toolsImage(t)+`,
		      volumeMounts: [{name: legacy, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}]`)
	dev.awaitReady(t, "client")
	contains(t, dev.Kubectl(t, "exec", "client", "--", "kubectl", "auth", "whoami"), "system:serviceaccount:"+dev.Namespace+":default")
	equal(t, "the copy's type", dev.onHost().Get(t, "secret/nestling.tenant.legacy", "{.type}"), "Opaque")
}

// startRegistry serves the image private:1 on the node's loopback, the one place that a runtime pulls from without TLS.
func startRegistry(t *testing.T, port int) (address, password string) {
	t.Helper()
	address, password = fmt.Sprintf("127.0.0.1:%d", port), unique("password")
	registry := host.newNamespace(t)
	registry.Kubectl(t, "run", "registry", "--image", toolsImage(t), "--env", "PASSWORD="+password,
		"--overrides", `{"spec": {"hostNetwork": true}}`, "--", "registry", address)
	registry.awaitReady(t, "registry")
	registry.AwaitOutputContaining(t, "listening", "logs", "registry")
	built := must(image.Program("/testserver", must(testServerProgram())(t)).Build(t.Context()))(t)
	target := must(name.NewTag(registry.forward(t, "run=registry", port) + "/private:1"))(t)
	check(t, remote.Write(target, built, remote.WithAuth(&authn.Basic{Username: "user", Password: password})))
	return address, password
}

func TestImagePullSecretsWork(t *testing.T) {
	t.Parallel()
	address, password := startRegistry(t, 5001)
	dev := alpha(t).newNamespace(t)
	dev.Kubectl(t, "run", "anonymous", "--image", address+"/private:1", "--image-pull-policy=Always")
	dev.AwaitEvent(t, "pod/anonymous", "authorization failed")
	dev.Kubectl(t, "create", "secret", "docker-registry", "key",
		"--docker-server", address, "--docker-username=user", "--docker-password", password)
	dev.Patch(t, "serviceaccount/default", `{"imagePullSecrets": [{"name": "key"}]}`)
	dev.Kubectl(t, "run", "entitled", "--image", address+"/private:1", "--image-pull-policy=Always")
	dev.awaitReady(t, "entitled")

	t.Log("the node has the image now, and a pod without the login still does not get it")
	stranger := alpha(t).newNamespace(t)
	for name, policy := range map[string]string{"never": "Never", "cached": "IfNotPresent"} {
		stranger.Kubectl(t, "run", name, "--image", address+"/private:1", "--image-pull-policy="+policy)
		stranger.AwaitFieldContaining(t, "pod/"+name, "{..waiting.reason}", "Pull")
	}
}

// Ten minutes is the shortest life that Kubernetes gives a token, and it accepts one a minute longer.
const expiryPatience = 13 * time.Minute

func TestATenantOutlivesItsTokensAndCertificates(t *testing.T) {
	dev := ownTenant(t)
	dev.home.Patch(t, "nestedcontrolplane/dev", `{"spec": {"certificates": {"durationSeconds": 600}}}`)
	pods := func() string {
		return dev.home.Kubectl(t, "get", "pods", "-o", "jsonpath={range .items[*]}{.metadata.uid}:{..restartCount} {end}")
	}
	before := pods()
	dev.apply(t, `
		apiVersion: v1
		kind: Pod
		metadata: {name: client}
		spec:
		  terminationGracePeriodSeconds: 1
		  volumes: [{name: short, projected: {sources: [{serviceAccountToken: {path: token, expirationSeconds: 600}}]}}]
		  containers: [{name: shell, image: BUSYBOX, command: [sleep, "86400"], volumeMounts: [{name: short, mountPath: /short}]}]`)
	dev.awaitReady(t, "client")
	first := dev.sh(t, "client", "cat /short/token")
	t.Parallel() // Only now, so that the token ages while the test waits for its turn.

	// The agent got its own first token for the host before this one was made.
	harness.Within(t, expiryPatience, func() error {
		if time.Now().Unix() < claimsOf(t, first).Expiry {
			return errors.New("the first token has not expired")
		}
		if must(openTenant(dev.home, dev.name))(t).Accepts(t, first) {
			return errors.New("the first token is still accepted")
		}
		return nil
	})
	dev = must(openTenant(dev.home, dev.name))(t)
	equal(t, "the pod's current token works", dev.Accepts(t, dev.sh(t, "client", "cat /short/token")), true)
	dev.start(t, "later", "")
	equal(t, "the control plane's pods and restarts", pods(), before)
	if left := time.Until(dev.keyPair(t, string(tenant.Agent)+"-cert").Leaf.NotAfter); left > 10*time.Minute {
		t.Errorf("the agent's certificate lasts %s more, so it was not renewed with the short lifetime", left)
	}
}
