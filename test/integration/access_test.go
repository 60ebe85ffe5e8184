package integration

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"nestling.example/nestling/internal/kubeconfig"
)

func TestProviderRulesExceedNeitherTheAuthorNorTheLimits(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	home, author := dev.home, unique("author")
	home.kubectl("create", "role", author, "--verb=get,create,patch", "--resource=providerserviceaccounts,nestedaddons,events")
	home.kubectl("create", "rolebinding", author, "--role", author, "--user", author)
	account := func(target, rule string) string {
		return "apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\nkind: ProviderServiceAccount\nmetadata: {name: " + author + "}\n" +
			"spec: {" + target + " targetNamespace: " + dev.namespace + ", targetSecretName: s, " +
			"rules: [{apiGroups: [''], resources: [events], verbs: [get]}, " + rule + "]}"
	}
	const byName, byRef = "clusterRef: {name: dev},", "ref: {name: dev},"
	getSecrets := account(byName, "{apiGroups: [''], resources: [secrets], verbs: [get]}")
	dev.Expect(home.submit(getSecrets)).
		To(failWith("spec.rules[1]", `the built-in NestedPolicy does not allow "get secrets"`))
	anyVerb := account(byName, "{apiGroups: [''], resources: [configmaps], verbs: ['*']}")
	dev.Expect(home.submit(anyVerb)).To(failWith("spec.rules[1]", "does not allow"))
	dev.Expect(home.submit(account(byName, "{resources: [configmaps], verbs: [get]}"))).To(failWith("spec.rules[1].apiGroups"))
	getConfigMaps := account(byName, "{apiGroups: [''], resources: [configmaps], verbs: [get]}")
	dev.Expect(home.submit(getConfigMaps, "--as", author)).To(failWith("spec.rules[1]", `you may not "get configmaps"`))
	dev.Expect(home.submit(account("", ""))).To(failWith("exactly one", "clusterRef"))
	dev.Expect(home.submit(account(byName+byRef, ""))).To(failWith("exactly one", "clusterRef"))
	unreadable := addon(author, byName+"manifests: [{configMapRef: {name: dev-trust}}]")
	dev.Expect(home.submit(unreadable, "--as", author)).To(failWith("spec.manifests[0].configMapRef", "you may not read"))

	dev.Expect(home.submit(account(byRef, ""), "--as", author, "--warnings-as-errors")).
		To(failWith("Warning: spec.ref is deprecated", "created"))
	dev.awaitExists("secret/s")
	clusterLabel := home.get("providerserviceaccount/"+author, `{.metadata.labels.cluster\.x-k8s\.io/cluster-name}`)
	dev.Expect(clusterLabel).To(gomega.Equal("dev"), "the label")
	home.kubectl("delete", "providerserviceaccount", author)
}

func TestATighterPolicyEndsAProviderAccountsRightsDespiteAPause(t *testing.T) {
	t.Parallel()
	const account, binding = "providerserviceaccount/dashboard", "rolebinding/provider-dashboard"
	home := newHollowTenant(t, "", "").home
	home.apply("%s", example(t, "providerserviceaccount.md", 0))
	home.awaitExists(binding)
	home.patch(capiCluster, "{spec: {paused: true}}")
	home.awaitCondition(account, "Paused", "True/")
	home.setPolicy("providerRules: [{apiGroups: [''], resources: [events], verbs: [get]}]")
	home.awaitCondition(account, "Ready", "False/BeyondLimits")
	home.Expect(home.exists(binding)).To(gomega.BeFalse())
	home.patch(capiCluster, "{spec: {paused: false}}")
	home.setPolicy("")
	home.awaitExists(binding)
}

func TestACredentialIsScopedAndRevoked(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	home, asker := dev.home, unique("asker")
	home.kubectl("create", "role", asker, "--verb=get,create", "--resource=nestedcredentials")
	home.kubectl("create", "rolebinding", asker, "--role", asker, "--user", asker)
	dev.Expect(home.submit(example(t, "nestedcredential.md", 0), "--as", asker)).To(gomega.Succeed())
	home.awaitCondition("nestedcredential/ci", "Ready", "True/")
	token := kubeconfig.Token([]byte(home.secret("ci", "value")))
	dev.Expect(dev.accepts(token)).To(gomega.BeTrue(), "the token works")

	printed := home.nestling("access", "grant", "ci", "--cluster", "dev",
		"--verb=list", "--resource=configmaps,deployments.apps", "--in-namespace", dev.namespace, "--print")
	ci := home.using(printed)
	ci.in(dev.namespace).kubectl("get", "configmaps,deployments")
	dev.Expect(ci.in(dev.namespace).try("get", "secrets")).To(failWith("Forbidden"))
	dev.Expect(ci.try("get", "configmaps")).To(failWith("Forbidden"))
	dev.Expect(squeezed(home.nestling("access", "list"))).To(hold("ci dev ci true"))
	dev.Expect(home.tryNestling("access", "grant", "ci", "--cluster", "dev", "--cluster-role=nothing", "--timeout=5s")).
		To(failWith("not ready"))
	home.awaitCondition("nestedcredential/ci", "Ready", `the cluster has no ClusterRole "nothing"`)

	home.nestling("access", "revoke", "ci")
	const ofCredential = "nestling.cluster.x-k8s.io/credential=ci"
	left := dev.kubectl("get", "serviceaccounts,rolebindings,clusterroles", "-A", "-l", ofCredential, "-o", "name")
	dev.Expect(left).To(gomega.BeEmpty(), "what is left in the cluster")
	dev.awaitRevoked(token)
	home.awaitGone("secret/ci")
}

func TestAccessIsGrantedFromTheClientToAnyContext(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t)
	laptop := newHome(t, "")
	laptop.kubeconfig += string(filepath.ListSeparator) + dev.kubeconfig
	context := dev.kubectl("config", "current-context")
	dev.Expect(laptop.nestling("__complete", "access", "grant", "x", "--client", "--cluster", context[:2])).To(hold(context))
	dev.Expect(laptop.tryNestling("access", "grant", "boot", "--client", "--cluster-role=view")).
		To(failWith("must name a context", context))

	laptop.nestling("access", "grant", "boot", "--client", "--cluster", context, "--cluster-role=view")
	config := laptop.secret("boot", "value")
	boot := dev.using(config)
	boot.kubectl("get", "pods", "--all-namespaces")
	dev.Expect(boot.try("create", "namespace", "x")).To(failWith("Forbidden"))
	dev.Expect(squeezed(laptop.nestling("access", "list", "--client"))).To(hold(context + " boot"))

	laptop.nestling("access", "revoke", "boot", "--client", "--cluster", context)
	dev.awaitRevoked(kubeconfig.Token([]byte(config)))
	laptop.awaitGone("secret/boot")
}

func TestSyncedTokensAreRenewedAtHalfTheirLife(t *testing.T) {
	dev := sharedTenant(t).newNamespace(unique("test"))
	home, name := dev.home, unique("short")
	home.apply("%s", example(t, "providerserviceaccount.md", 0,
		"name: dashboard", "name: "+name, "targetNamespace: dashboard", "targetNamespace: "+dev.namespace+"\n  expirationSeconds: 600"))
	home.nestling("access", "grant", name, "--cluster", "dev", "--cluster-role=view", "--expiration=10m")
	dev.apply("{apiVersion: v1, kind: Pod, metadata: {name: caller}, " +
		"spec: {containers: [{name: c, image: app.test/app, envFrom: [{secretRef: {name: host-access}}]}]}}")
	forHost := func() string { return dev.onHost().secret(copyOf("host-access"), "token") }
	forTenant := func() string { return kubeconfig.Token([]byte(home.secret(name, "value"))) }
	firstForHost, firstForTenant := forHost(), forTenant()

	sources := []string{"providerserviceaccount/" + name, "nestedcredential/" + name}
	home.stepClock(time.Now().Add(5*time.Minute), sources...)
	dev.Eventually(forHost).ShouldNot(gomega.Equal(firstForHost), "the token that the pod gets")
	dev.Eventually(forTenant).ShouldNot(gomega.Equal(firstForTenant), "the credential's token")
	home.stepClock(time.Now())
	dev.Expect(home.accepts(forHost())).To(gomega.BeTrue())
	dev.Expect(dev.accepts(forTenant())).To(gomega.BeTrue())
	for _, source := range sources {
		home.delete(source) // Or it would be renewed without end while a later test has stepped the clock.
	}
}
