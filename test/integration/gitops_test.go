package integration

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/onsi/gomega"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/internal/kubeconfig"
)

func credential(name, spec string) string {
	return fmt.Sprintf("{apiVersion: addons.cluster.x-k8s.io/v1beta1, kind: NestedCredential, metadata: {name: %s}, "+
		"spec: {clusterRef: {name: dev}, %s}}", name, spec)
}

func TestAMisspeltRightIsRefusedAndChangesNothing(t *testing.T) {
	t.Parallel()
	home, name := sharedTenant(t).home, unique("typo")
	grant := func(verb, resource string) error {
		return home.tryNestling("access", "grant", name, "--cluster=dev", "--timeout=5m", "--verb", verb, "--resource", resource)
	}
	home.Expect(home.submit(credential(name, `rules: [{apiGroups: [""], resources: [pods], verbs: [lsit]}]`))).
		To(failWith("spec.rules[0].verbs", `"list"`))
	home.Expect(grant("lsit", "pods")).To(failWith("--verb", `"list"`))
	home.Expect(grant("list", "pod")).To(failWith(`write "pods"`))
	home.awaitGone("nestedcredential/" + name)
	home.Expect(grant("list", "pods")).To(gomega.Succeed())
	home.Expect(grant("list", "deployments")).To(failWith(`write "deployments" in the group "apps"`))
	home.Expect(home.get("nestedcredential/"+name, "{..resources}")).To(gomega.Equal(`["pods"]`))
}

func TestACredentialRegistersItsClusterWithArgoCD(t *testing.T) {
	t.Parallel()
	home, argo := newHome(t, ""), newHome(t, "")
	home.setPolicy("argoCD: {namespace: " + argo.namespace + ", project: 'of-{namespace}'}")
	dev := home.declare("", "").open()
	home.apply("%s", credential("argo", "clusterRoleName: view, format: ArgoCD, secretName: in-cluster"))
	home.awaitCondition("nestedcredential/argo", "Ready", "True/")
	name := "nestling-" + string(dev.id)
	home.Expect(argo.kubectl("get", "secrets", "-l", "argocd.argoproj.io/secret-type=cluster", "-o", "name")).
		To(gomega.Equal("secret/" + name))
	home.Expect([]string{argo.secret(name, "name"), argo.secret(name, "project")}).
		To(gomega.Equal([]string{home.namespace + ".dev", "of-" + home.namespace}))

	var config struct {
		BearerToken     string
		TLSClientConfig struct{ CAData []byte }
	}
	home.Expect(json.Unmarshal([]byte(argo.secret(name, "config")), &config)).To(gomega.Succeed())
	endpoint := clientcmdapi.Cluster{Server: argo.secret(name, "server"), CertificateAuthorityData: config.TLSClientConfig.CAData}
	content, err := kubeconfig.Write("dev", "argo", endpoint, clientcmdapi.AuthInfo{Token: config.BearerToken})
	home.Expect(err).NotTo(gomega.HaveOccurred())
	asArgo := home.using(string(content))
	asArgo.awaitExists("service/kubernetes")
	home.Expect(asArgo.try("get", "secrets")).To(failWith("forbidden"))

	home.apply("%s", credential("second", "clusterRoleName: cluster-admin, format: ArgoCD"))
	home.awaitCondition("nestedcredential/second", "Ready", "False/")
	home.delete("nestedcredential/second")
	home.awaitGone("nestedcredential/second")
	home.Expect(argo.secret(name, "config")).To(hold(config.BearerToken))
	home.patch("nestedcredential/argo", "{metadata: {annotations: {cluster.x-k8s.io/paused: ''}}}")
	home.awaitCondition("nestedcredential/argo", "Paused", "True/")
	home.setPolicy("clusters: 1")
	argo.awaitGone("secret/" + name)
	home.patch("nestedcredential/argo", "{metadata: {annotations: {cluster.x-k8s.io/paused: null}}}")
	home.awaitExists("secret/in-cluster")
}
