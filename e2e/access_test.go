package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"nestling.example/nestling/internal/kubeconfig"
)

func (c *cluster) awaitRevoked(t testing.TB, token string) {
	t.Helper()
	eventually(t, func() error {
		if c.authenticates(t, token) {
			return errors.New("the token still works")
		}
		return nil
	})
}

// startHostCaller runs a pod whose kubectl uses a ProviderServiceAccount's Secret.
func (n *nested) startHostCaller(t testing.TB, secret string) {
	t.Helper()
	n.awaitExists(t, "serviceaccount/default")
	n.apply(t, `
		apiVersion: v1
		kind: Pod
		metadata: {name: caller}
		spec:
		  volumes: [{name: host, secret: {secretName: `+secret+`}}]
		  containers:
		  - {name: kubectl, image: `+toolsImage(t)+`, env: [{name: KUBECONFIG, value: /host/kubeconfig}], volumeMounts: [{name: host, mountPath: /host}]}`)
	n.awaitReady(t, "caller")
}

func TestAPodCallsTheHostWithItsSyncedToken(t *testing.T) {
	t.Parallel()
	dev := beta(t).at(beta(t).in("dashboard"))
	home, dashboard := dev.home, "providerserviceaccount/dashboard"
	home.apply(t, dev.example(t, "providerserviceaccount.md", 0))
	home.awaitCondition(t, dashboard, "Ready", "True/")
	equal(t, "namespace", dev.secret(t, "host-access", "namespace"), home.namespace)
	equal(t, "ca.crt", dev.secret(t, "host-access", "ca.crt"), home.get(t, "configmap/kube-root-ca.crt", `{.data.ca\.crt}`))
	dev.startHostCaller(t, "host-access")
	contains(t, dev.kubectl(t, "exec", "caller", "--", "kubectl", "get", "clusters", "-o", "name"), "cluster.cluster.x-k8s.io/beta")
	refused(dev.try("exec", "caller", "--", "kubectl", "get", "secrets"))(t, "Forbidden")
	refused(dev.try("exec", "caller", "--", "kubectl", "get", "clusters", "--all-namespaces"))(t, "Forbidden")

	first := dev.secret(t, "host-access", "token")
	dev.kubectl(t, "create", "secret", "generic", "taken", "--from-literal=k=v")
	home.patch(t, dashboard, `{"spec": {"targetSecretName": "taken"}}`)
	home.awaitCondition(t, dashboard, "Ready", "False/NameTaken")
	equal(t, "the foreign Secret", dev.get(t, "secret/taken", "{.data}"), `{"k":"dg=="}`)
	home.patch(t, dashboard, `{"spec": {"targetSecretName": "moved"}}`)
	dev.awaitExists(t, "secret/moved")
	dev.awaitGone(t, "secret/host-access")
	second := dev.secret(t, "moved", "token")
	equal(t, "the new token works", host.authenticates(t, second), true)

	home.kubectl(t, "delete", dashboard)
	dev.awaitGone(t, "secret/moved")
	host.awaitRevoked(t, first)
	host.awaitRevoked(t, second)
}

func TestProviderRulesExceedNeitherTheAuthorNorTheLimits(t *testing.T) {
	t.Parallel()
	dev := beta(t).newNamespace(t)
	home, author := dev.home, unique("author")
	home.kubectl(t, "create", "role", author, "--verb=get,create,patch", "--resource=providerserviceaccounts,nestedaddons,events")
	home.kubectl(t, "create", "rolebinding", author, "--role", author, "--user", author)
	account := func(target, rule string) string {
		return "apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\nkind: ProviderServiceAccount\nmetadata: {name: " + author + "}\n" +
			"spec: {" + target + " targetNamespace: " + dev.namespace + ", targetSecretName: s, rules: [{apiGroups: [''], resources: [events], verbs: [get]}, " + rule + "]}"
	}
	const byName, byRef = "clusterRef: {name: beta},", "ref: {name: beta},"
	refused(home.tryApply(account(byName, "{apiGroups: [''], resources: [secrets], verbs: [get]}")))(t, "spec.rules[1]", `the built-in NestedPolicy does not allow "get secrets"`)
	refused(home.tryApply(account(byName, "{apiGroups: [''], resources: [configmaps], verbs: ['*']}")))(t, "spec.rules[1]", "does not allow")
	refused(home.tryApply(account(byName, "{resources: [configmaps], verbs: [get]}")))(t, "spec.rules[1].apiGroups")
	refused(home.tryApply(account(byName, "{apiGroups: [''], resources: [configmaps], verbs: [get]}"), "--as", author))(t, "spec.rules[1]", `you may not "get configmaps"`)
	refused(home.tryApply(account("", "")))(t, "exactly one", "clusterRef")
	refused(home.tryApply(account(byName+byRef, "")))(t, "exactly one", "clusterRef")
	refused(home.tryApply(addon(author, byName+"manifests: [{configMapRef: {name: beta-trust}}]"), "--as", author))(t, "spec.manifests[0].configMapRef", "you may not read")

	refused(home.tryApply(account(byRef, ""), "--as", author, "--warnings-as-errors"))(t, "Warning: spec.ref is deprecated", "created")
	dev.awaitExists(t, "secret/s")
	equal(t, "the label", home.get(t, "providerserviceaccount/"+author, `{.metadata.labels.cluster\.x-k8s\.io/cluster-name}`), "beta")
	home.kubectl(t, "delete", "providerserviceaccount", author)
}

// using returns the cluster as the holder of a kubeconfig sees it.
func using(t testing.TB, config string) *cluster {
	t.Helper()
	file := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, os.WriteFile(file, []byte(config), 0o600))
	return must(connect(file))(t)
}

func TestACredentialIsScopedAndRevoked(t *testing.T) {
	t.Parallel()
	dev := beta(t).newNamespace(t)
	home, asker := dev.home, unique("asker")
	home.kubectl(t, "create", "role", asker, "--verb=get,create", "--resource=nestedcredentials")
	home.kubectl(t, "create", "rolebinding", asker, "--role", asker, "--user", asker)
	must(home.tryApply(dev.example(t, "nestedcredential.md", 0), "--as", asker))(t)
	home.awaitCondition(t, "nestedcredential/ci", "Ready", "True/")
	token := kubeconfig.Token([]byte(home.secret(t, "ci", "value")))
	equal(t, "the token works", dev.authenticates(t, token), true)

	ci := using(t, home.nestling(t, "access", "grant", "ci", "--cluster", dev.name, "--verb=list", "--resource=configmaps,deployments.apps", "--in-namespace", dev.namespace, "--print"))
	ci.in(dev.namespace).kubectl(t, "get", "configmaps,deployments")
	refused(ci.in(dev.namespace).try("get", "secrets"))(t, "Forbidden")
	refused(ci.try("get", "configmaps"))(t, "Forbidden")
	contains(t, squeezed(home.nestling(t, "access", "list")), "ci beta ci true")
	refused(home.tryNestling("access", "grant", "ci", "--cluster", dev.name, "--cluster-role=nothing", "--timeout=5s"))(t, "not ready")
	home.awaitCondition(t, "nestedcredential/ci", "Ready", `the cluster has no ClusterRole "nothing"`)

	home.nestling(t, "access", "revoke", "ci")
	equal(t, "what is left in the cluster", dev.kubectl(t, "get", "serviceaccounts,rolebindings,clusterroles", "-A", "-l", "nestling.cluster.x-k8s.io/credential=ci", "-o", "name"), "")
	dev.awaitRevoked(t, token)
	home.awaitGone(t, "secret/ci")
}

func TestAccessIsGrantedFromTheClientToAnyContext(t *testing.T) {
	t.Parallel()
	dev := alpha(t)
	laptop := host.newNamespace(t).withEnv("KUBECONFIG=" + host.kubeconfig + string(filepath.ListSeparator) + dev.kubeconfig)
	context := must(clientcmd.LoadFromFile(dev.kubeconfig))(t).CurrentContext
	contains(t, must(output(laptop.program(t.Context(), nestling, "__complete", "access", "grant", "x", "--client", "--cluster", "alp")))(t), context)
	refused(laptop.tryNestling("access", "grant", "boot", "--client", "--cluster-role=view"))(t, "must name a context", context)

	laptop.nestling(t, "access", "grant", "boot", "--client", "--cluster", context, "--cluster-role=view")
	boot := using(t, laptop.secret(t, "boot", "value"))
	boot.kubectl(t, "get", "pods", "--all-namespaces")
	refused(boot.try("create", "namespace", "x"))(t, "Forbidden")
	contains(t, squeezed(laptop.nestling(t, "access", "list", "--client")), context+" boot")

	laptop.nestling(t, "access", "revoke", "boot", "--client", "--cluster", context)
	dev.awaitRevoked(t, boot.config.BearerToken)
	laptop.awaitGone(t, "secret/boot")
}

func TestSyncedTokensAreRenewedInTime(t *testing.T) {
	waitsForExpiry(t)
	t.Parallel()
	dev := alpha(t).newNamespace(t)
	home, name := dev.home, unique("short")
	home.apply(t, dev.example(t, "providerserviceaccount.md", 0,
		"name: dashboard", "name: "+name, "targetNamespace: dashboard", "targetNamespace: "+dev.namespace+"\n  expirationSeconds: 600"))
	home.nestling(t, "access", "grant", name, "--cluster", dev.name, "--cluster-role=view", "--expiration=10m", "--timeout", patience.String())
	dev.startHostCaller(t, "host-access")
	tokenInPod := func() string {
		return dev.kubectl(t, "exec", "caller", "--", "kubectl", "config", "view", "--raw", "-o", "jsonpath={..token}")
	}
	callHost := []string{"exec", "caller", "--", "kubectl", "get", "cluster", dev.name}
	dev.kubectl(t, callHost...)
	first, firstConfig := tokenInPod(), home.secret(t, name, "value")

	within(t, time.Until(time.Unix(claimsOf(t, first).Expiry, 0)), func() error {
		if dev.secret(t, "host-access", "token") == first || home.secret(t, name, "value") == firstConfig || tokenInPod() == first {
			return errors.New("a token was not renewed")
		}
		return nil
	})
	dev.kubectl(t, callHost...)
	equal(t, "the credential's new token works", dev.authenticates(t, kubeconfig.Token([]byte(home.secret(t, name, "value")))), true)
}
