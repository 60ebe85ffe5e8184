package integration

import (
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/internal/kubeconfig"
)

// grant returns the token of a credential that may view the cluster.
func (n nested) grant(name string) string {
	n.t.Helper()
	n.home.apply("%s", credential(name, "clusterRoleName: view"))
	n.home.awaitCondition("nestedcredential/"+name, "Ready", "True/")
	return kubeconfig.Token([]byte(n.home.secret(name, "value")))
}

func (n nested) revoke(name string) {
	n.t.Helper()
	n.home.delete("nestedcredential/" + name)
	n.home.awaitGone("nestedcredential/"+name, "secret/"+name)
}

func TestAccessThatHasEndedNeverComesBack(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	home.apply(`{apiVersion: v1, kind: Secret, metadata: {name: keys, labels: {cluster.x-k8s.io/cluster-name: dev}}, stringData: {file:
		'{apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration, resources: [{resources: [secrets, serviceaccounts],
		providers: [{secretbox: {keys: [{name: one, secret: dGhpcyBrZXkgaXMgZm9yIHRlc3RzIGFuZCBubyBtb3I=}]}}]}]}'}}`)
	plane := "apiServer: {encryption: {secretKeyRef: {name: keys, key: file}}}, backup: {" + home.backupStore() + "}"
	dev := home.declare("deletionPolicy: Retain", plane).open()
	laptop := home
	laptop.kubeconfig += string(filepath.ListSeparator) + dev.kubeconfig
	direct := []string{"direct", "--client", "--cluster", dev.kubectl("config", "current-context")}
	printed := laptop.nestling(append([]string{"access", "grant", "--cluster-role=view", "--print"}, direct...)...)
	tokens := map[string]string{"direct": kubeconfig.Token([]byte(printed))}
	for _, name := range []string{"steady", "revoked", "reused", "narrowed"} {
		tokens[name] = dev.grant(name)
	}
	working := func() (names []string) {
		for name, token := range tokens {
			if dev.accepts(token) {
				names = append(names, name)
			}
		}
		return names
	}
	dev.Expect(working()).To(gomega.HaveLen(len(tokens)))
	dev.installDepartingAddons()
	backup := dev.ask(controlplanev1.BackupAnnotation, "1")

	t.Log("through a restore")
	laptop.nestling(append([]string{"access", "revoke"}, direct...)...)
	checkAddons := dev.removeDepartingAddons()
	dev.revoke("revoked")
	dev.revoke("reused")
	dev.grant("reused")
	home.patch("nestedcredential/narrowed", "{spec: {namespaces: [default]}}")
	dev.awaitGone("clusterrolebinding/nestling-credential-narrowed")
	// So the first API server shows what the restore itself has done.
	setPaused := func(value string) {
		for _, name := range []string{"steady", "reused", "narrowed"} {
			home.patch("nestedcredential/"+name, "{metadata: {annotations: {cluster.x-k8s.io/paused: %s}}}", value)
		}
	}
	setPaused("now")
	dev.ask(controlplanev1.RestoreAnnotation, backup+"#1")
	dev = dev.open()
	dev.Expect(working()).To(gomega.ConsistOf("steady", "narrowed"))
	dev.Expect(dev.kubectl("get", "clusterrolebindings", "-l", grant.Label, "-o", "jsonpath={.items[*].metadata.name}")).
		To(gomega.Equal("nestling-credential-reused nestling-credential-steady"))
	setPaused("null")
	dev.awaitExists("rolebinding/nestling-credential-narrowed")
	current := func() string { return kubeconfig.Token([]byte(home.secret("reused", "value"))) }
	dev.Eventually(func() bool { return dev.accepts(current()) }).Should(gomega.BeTrue(), "the second holder of the name")
	tokens["reused"] = current()

	t.Log("nor does an addon that has left")
	checkAddons(dev)
	tokens["demoted"] = dev.grant("demoted")

	t.Log("through a cluster that is made again from its retained data")
	home.delete(capiCluster)
	home.awaitGone(capiCluster, infra, controlPlane)
	dev.revoke("narrowed")
	dev.revoke("reused")
	home.apply("%s", credential("reused", "clusterRoleName: view"))
	// The credentials' controller leaves these alone, so the first API server shows what was done before its start.
	home.patch("nestedcredential/reused", "{metadata: {annotations: {cluster.x-k8s.io/paused: now}}}")
	home.patch("nestedcredential/demoted", "{metadata: {annotations: {cluster.x-k8s.io/paused: now}}, spec: {namespaces: [default]}}")
	home.patch(etcdClaim, "{metadata: {annotations: {nestling.cluster.x-k8s.io/retained: null}}}")
	home.declare("", plane)
	home.awaitCondition(controlPlane, "APIServerAvailable", "True/")
	dev.cluster = home.using(home.secret(kubeconfig.SecretName("dev"), kubeconfig.SecretKey))
	dev.Expect(working()).To(gomega.ConsistOf("steady", "demoted"))
	dev.Expect(dev.exists("clusterrolebinding/nestling-credential-demoted")).To(gomega.BeFalse())
	home.awaitEvent(capiCluster, "Revoked: Revoked the access of narrowed, which ended while the cluster was stopped")
	for _, name := range []string{"reused", "demoted"} {
		home.patch("nestedcredential/"+name, "{metadata: {annotations: {cluster.x-k8s.io/paused: null}}}")
	}
	dev.Eventually(func() bool { return dev.accepts(current()) }).Should(gomega.BeTrue(), "the third holder of the name")
	dev.open()
}
