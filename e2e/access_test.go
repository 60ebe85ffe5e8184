package e2e

import (
	"testing"
)

// startHostCaller runs a pod whose kubectl uses a ProviderServiceAccount's Secret.
func (n *nested) startHostCaller(t testing.TB, secret string) {
	t.Helper()
	n.AwaitExists(t, "serviceaccount/default")
	n.apply(t, `
		apiVersion: v1
		kind: Pod
		metadata: {name: caller}
		spec:
		  volumes: [{name: host, secret: {secretName: `+secret+`}}]
		  containers:
		  - {name: kubectl, image: `+toolsImage(t)+`, env: [{name: KUBECONFIG, value: /host/kubeconfig}],
		      volumeMounts: [{name: host, mountPath: /host}]}`)
	n.awaitReady(t, "caller")
}

func TestAPodCallsTheHostWithItsSyncedToken(t *testing.T) {
	t.Parallel()
	dev := beta(t).at(beta(t).in("dashboard"))
	home, dashboard := dev.home, "providerserviceaccount/dashboard"
	home.apply(t, dev.example(t, "providerserviceaccount.md", 0))
	home.AwaitCondition(t, dashboard, "Ready", "True/")
	equal(t, "namespace", dev.secret(t, "host-access", "namespace"), home.Namespace)
	equal(t, "ca.crt", dev.secret(t, "host-access", "ca.crt"), home.Get(t, "configmap/kube-root-ca.crt", `{.data.ca\.crt}`))
	dev.startHostCaller(t, "host-access")
	contains(t, dev.Kubectl(t, "exec", "caller", "--", "kubectl", "get", "clusters", "-o", "name"), "cluster.cluster.x-k8s.io/beta")
	refused(dev.Try("exec", "caller", "--", "kubectl", "get", "secrets"))(t, "Forbidden")
	refused(dev.Try("exec", "caller", "--", "kubectl", "get", "clusters", "--all-namespaces"))(t, "Forbidden")

	first := dev.secret(t, "host-access", "token")
	dev.Kubectl(t, "create", "secret", "generic", "taken", "--from-literal=k=v")
	home.Patch(t, dashboard, `{"spec": {"targetSecretName": "taken"}}`)
	home.AwaitCondition(t, dashboard, "Ready", "False/NameTaken")
	equal(t, "the foreign Secret", dev.Get(t, "secret/taken", "{.data}"), `{"k":"dg=="}`)
	home.Patch(t, dashboard, `{"spec": {"targetSecretName": "moved"}}`)
	dev.AwaitExists(t, "secret/moved")
	dev.AwaitGone(t, "secret/host-access")
	second := dev.secret(t, "moved", "token")
	equal(t, "the new token works", host.Accepts(t, second), true)

	home.Kubectl(t, "delete", dashboard)
	dev.AwaitGone(t, "secret/moved")
	host.AwaitRevoked(t, first)
	host.AwaitRevoked(t, second)
}
