package integration

import (
	"net"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/internal/kubeconfig"
)

// foreignCluster registers a cluster that is not nested, the way any other provider would.
func (c cluster) foreignCluster(name, server, token string) {
	c.t.Helper()
	c.apply(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: %s, labels: {fleet: foreign}},
		spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OtherCluster, name: x}}}`, name)
	c.awaitExists("configmap/kube-root-ca.crt")
	authority := c.get("configmap/kube-root-ca.crt", `{.data.ca\.crt}`)
	endpoint := clientcmdapi.Cluster{Server: server, CertificateAuthorityData: []byte(authority)}
	config, err := kubeconfig.Write(name, "admin", endpoint, clientcmdapi.AuthInfo{Token: token})
	c.Expect(err).NotTo(gomega.HaveOccurred())
	c.apply("{apiVersion: v1, kind: Secret, metadata: {name: %s-kubeconfig, labels: {cluster.x-k8s.io/cluster-name: %[1]s}}, "+
		"stringData: {value: %q}}", name, config)
}

func (c cluster) adminToken(account string) string {
	c.t.Helper()
	c.kubectl("create", "serviceaccount", account)
	c.kubectl("create", "clusterrolebinding", c.namespace+"-"+account, "--clusterrole=cluster-admin",
		"--serviceaccount", c.namespace+":"+account)
	return c.kubectl("create", "token", account)
}

func TestAnAddonReachesClustersThatAreNotNested(t *testing.T) {
	t.Parallel()
	// The host plays the cluster that answers. The other is a port that takes connections and says nothing.
	home, target := newHome(t, ""), newHome(t, "")
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	home.Expect(err).NotTo(gomega.HaveOccurred())
	defer silent.Close()
	server := home.kubectl("config", "view", "-o", "jsonpath={..server}")
	home.foreignCluster("a-silent", "https://"+silent.Addr().String(), "none")
	home.foreignCluster("plain", server, home.adminToken("first"))
	name := unique("fleet")
	fleet := "nestedaddon/" + name
	set := func(value string) {
		home.setSource(name, configMap(target.namespace, "setting", value))
	}
	set("one")
	home.apply("%s", addon(name, "clusterSelector: {matchLabels: {fleet: foreign}}, manifests: [{configMapRef: {name: "+name+"}}]"))
	home.await(fleet, "{range .status.clusters[*]}{.name}={.state};{end}", "a-silent=WaitingForCluster;plain=Ready;")
	home.Expect(target.get("configmap/setting", "{.data.k}")).To(gomega.Equal("one"), "the object")

	home.foreignCluster("plain", server, home.adminToken("second"))
	home.kubectl("delete", "clusterrolebinding", home.namespace+"-first")
	set("rotated")
	target.await("configmap/setting", "{.data.k}", "rotated")

	home.patch("cluster/plain", `{"spec": {"paused": true}}`)
	home.await(fleet, "{.status.clusters[1].state}", "Paused")
	home.kubectl("annotate", fleet, "cluster.x-k8s.io/paused=")
	home.awaitCondition(fleet, "Paused", "True/")
	home.patch("cluster/plain", `{"spec": {"paused": false}}`)
	set("later")
	setting := func() string { return target.get("configmap/setting", "{.data.k}") }
	home.Consistently(setting, "3s").Should(gomega.Equal("rotated"), "the object while paused")
	home.kubectl("annotate", fleet, "cluster.x-k8s.io/paused-")
	target.await("configmap/setting", "{.data.k}", "later")

	home.kubectl("label", "cluster/plain", "fleet-")
	target.awaitGone("configmap/setting")
	home.kubectl("delete", fleet)
}

func TestResourcesWaitQuietlyForTheirClusterAndStillDelete(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	home.apply("%s", example(t, "nestedaddon.md", 1)+"---\n"+example(t, "providerserviceaccount.md", 0)+"---\n"+
		example(t, "nestedcredential.md", 0))
	objects := []string{"nestedaddon/cloud-key", "providerserviceaccount/dashboard", "nestedcredential/ci"}
	for _, object := range objects {
		home.awaitCondition(object, "Ready", `False/WaitingForCluster/waiting for the cluster "dev" to exist`)
		labelAndGeneration := home.get(object, `{.metadata.labels.cluster\.x-k8s\.io/cluster-name} {.metadata.generation}`)
		home.Expect(labelAndGeneration).To(gomega.Equal("dev 1"), object)
	}
	home.foreignCluster("dev", "https://127.0.0.1:1", "none")
	for _, object := range objects {
		home.awaitCondition(object, "Ready", "waiting for the cluster's API to answer")
	}
	home.patch("cluster/dev", `{"spec": {"paused": true}}`)
	for _, object := range objects {
		home.awaitCondition(object, "Paused", "True/")
	}
	home.patch("cluster/dev", `{"spec": {"paused": false}}`)
	home.kubectl(append([]string{"delete"}, objects...)...)
	for line := range strings.Lines(managerLog(t)) {
		if strings.Contains(line, home.namespace) && !strings.Contains(line, "the object has been modified") {
			home.Expect(line).NotTo(gomega.HavePrefix("E"), "an error in the log")
		}
	}
}
