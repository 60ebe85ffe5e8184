package integration

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/onsi/gomega"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/tenant"
)

// secret returns one value of a Secret, once it has one.
func (c cluster) secret(name, key string) string {
	c.t.Helper()
	var encoded string
	c.Eventually(func() (_ string, err error) {
		encoded, err = c.field("secret/"+name, "{.data."+key+"}")
		return encoded, err
	}).ShouldNot(gomega.BeEmpty(), "%s of the Secret %s", key, name)
	value, err := base64.StdEncoding.DecodeString(encoded)
	c.Expect(err).NotTo(gomega.HaveOccurred())
	return string(value)
}

func (c cluster) putTokenSecret() {
	c.t.Helper()
	c.apply("{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, " +
		"metadata: {name: legacy, annotations: {kubernetes.io/service-account.name: default}}}")
}

func TestAPodsTokenIsReplacedWhenItFallsDueOrIsLost(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	dev.startPod("web")
	name := "nestling.token." + tenant.Hash("web")
	const renewAt = "{metadata: {annotations: {%s/renew-at: %q}}}"
	soon := time.Now().Add(3 * time.Second).UTC().Format(time.RFC3339)
	for _, change := range []func(){
		func() { dev.onHost().patch("secret/"+name, renewAt, tenant.Domain, soon) },
		func() { dev.onHost().delete("secret/" + name) },
	} {
		before := dev.onHost().secret(name, "0")
		change()
		dev.Eventually(func() string { return dev.onHost().secret(name, "0") }).ShouldNot(gomega.Equal(before))
		dev.Expect(dev.accepts(dev.onHost().secret(name, "0"))).To(gomega.BeTrue(), "the new token works")
	}
}

func TestTheSigningKeyIsRotatedWhileEveryTokenInUseWorks(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	home := dev.home
	dev.putTokenSecret()
	dev.secret("legacy", "token")
	dev.apply("{apiVersion: v1, kind: Pod, metadata: {name: web}, " +
		"spec: {volumes: [{name: v, secret: {secretName: legacy}}], containers: [{name: c, image: app.test/app}]}}")
	home.apply("{apiVersion: addons.cluster.x-k8s.io/v1beta1, kind: NestedCredential, metadata: {name: ci}, " +
		"spec: {clusterRef: {name: dev}, clusterRoleName: view}}")
	inUse := []func() string{
		func() string { return dev.onHost().secret("nestling.token."+tenant.Hash("web"), "0") },
		func() string { return kubeconfig.Token([]byte(home.secret("ci", "value"))) },
	}
	legacy := func() string { return dev.onHost().secret(copyOf("legacy"), "token") }
	firstLegacy := legacy()
	var first []string
	for _, token := range inUse {
		first = append(first, token())
	}
	awaitStep := func(step string) {
		t.Helper()
		home.Eventually(func() string {
			for i, token := range inUse {
				dev.Expect(dev.accepts(token())).To(gomega.BeTrue(), "token %d on the way to %s", i, step)
			}
			// Kubernetes accepts only the token that such a Secret holds now, so its copy is wrong for a moment.
			legacyWorks := func() bool { return dev.accepts(legacy()) }
			dev.Eventually(legacyWorks).Should(gomega.BeTrue(), "the token Secret on the way to %s", step)
			return home.get(controlPlane, `{.status.conditions[?(@.type=="SigningKeyCurrent")].reason}`)
		}).WithPolling(time.Second).Should(gomega.Equal(step))
	}
	agent := dev.agentPod()

	home.patch(controlPlane, "{metadata: {annotations: {%s: now}}}", controlplanev1.RotateSigningKeyAnnotation)
	awaitStep("Reissuing")
	for i, token := range inUse {
		dev.Eventually(token).ShouldNot(gomega.Equal(first[i]), "token %d", i)
		dev.Expect(dev.accepts(first[i])).To(gomega.BeTrue(), "token %d, which its holder may not have read again", i)
	}
	dev.Eventually(legacy).ShouldNot(gomega.Equal(firstLegacy))
	// The time that pods get to read their tokens has passed.
	home.patch("secret/dev-sa", `{metadata: {annotations: {%s/tokens-from: "1"}}}`, tenant.Domain)
	awaitStep("SigningKeyCurrent")
	for i := range first {
		dev.Expect(dev.accepts(first[i])).To(gomega.BeFalse(), "the old key's token %d", i)
	}
	dev.Expect(dev.agentPod()).To(gomega.Equal(agent))
}

func TestACopyOpensNothingOfTheOriginal(t *testing.T) {
	t.Parallel()
	const encrypted = "apiServer: {encryption: {secretKeyRef: {name: keys, key: file}}}"
	home, otherHome := newHome(t, ""), newHome(t, "")
	home.setKeys("one")
	otherHome.setKeys("one")
	original := home.declare("", encrypted+", backup: {"+home.backupStore()+"}").open()
	original.putTokenSecret()
	original.apply("{apiVersion: v1, kind: Secret, metadata: {name: note}, stringData: {text: kept}}")
	home.apply(`{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: ProviderServiceAccount, metadata: {name: reader},
		spec: {clusterRef: {name: dev}, targetNamespace: default, targetSecretName: host,
		  rules: [{apiGroups: [""], resources: [events], verbs: [get]}]}}`)
	token := original.secret("legacy", "token")
	home.Expect(home.accepts(original.secret("host", "token"))).To(gomega.BeTrue())
	backup := original.ask(controlplanev1.BackupAnnotation, "1")

	duplicate := otherHome.declare("", fmt.Sprintf("%s, restoreFrom: {name: %s, %s}", encrypted, backup, otherHome.backupStore())).open()
	duplicate.Expect(duplicate.secret("note", "text")).To(gomega.Equal("kept"))
	for _, keys := range []string{"dev-ca", "dev-etcd", "dev-proxy", "dev-sa"} {
		home.Expect(otherHome.secret(keys, `tls\.key`)).NotTo(gomega.Equal(home.secret(keys, `tls\.key`)), keys)
	}
	own := duplicate.secret("legacy", "token")
	accepted := []bool{original.accepts(token), original.accepts(own), duplicate.accepts(token), duplicate.accepts(own)}
	home.Expect(accepted).To(gomega.Equal([]bool{true, false, false, true}))
	duplicate.Expect(duplicate.get("secret/host", "{.data}")).To(gomega.BeEmpty(), "the original's token for the host")
}
