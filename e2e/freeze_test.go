package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/tenant"
)

// freeze writes a new folder of stored formats, from what the running manager stores. openFormat reads it.
func freeze(t *testing.T, f frozen) {
	home := f.home
	check(t, os.Mkdir(f.path(""), 0o755))
	apply := func(resource string) {
		t.Helper()
		must(admitted(func() (string, error) { return home.tryApply(resource) }))(t)
	}
	must(admitted(func() (string, error) {
		home.setPolicy(t, "limits: {quota: {pods: 50}, serviceTypes: [], nodeTypes: [Host, Dedicated]}")
		return "", nil
	}))(t)
	home.encryptionKeys(t)
	shared, backup := home.shareWithTenants(t), "backup: {"+home.backupStore(t)+"}"
	dev, lab := home.declare(t, "dev", "version: "+frozenKubernetes+", "+backup+", apiServer: {"+encrypted+"}"), f.tenant("lab")
	dev.sleepAfter(t, 3600)
	// A load balancer's own address would be another each time.
	apply(home.Nestling(t, "create", "lab", "--kubernetes-version", frozenKubernetes, "--nodes=Dedicated", "--expose=LoadBalancer",
		"--hostname="+home.Namespace+".sandbox.test", "--dry-run", "-o", "yaml"))
	lab.edit(t, backup)
	apply(`{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedPool, metadata: {name: ci}, spec: {size: 1,
		template: {version: ` + frozenKubernetes + `, labels: {purpose: ci}, controlPlane: {etcd: {storage: {type: Ephemeral}}}}}}`)

	dev = dev.ready(t)
	dev.Kubectl(t, "create", "secret", "generic", "frozen", "--from-literal=note=from "+f.release)
	home.setFile(t, "ConfigMap", "frozen", "addon.yaml", frozenAddon+"\n---\n"+strings.Replace(frozenAddon, "kept", "dropped", 1))
	apply(addon("frozen", "clusterRef: {name: dev}, manifests: [{configMapRef: {name: frozen}}]"))
	apply(dev.example(t, "providerserviceaccount.md", 0))
	apply("{apiVersion: addons.cluster.x-k8s.io/v1beta1, kind: NestedCredential, metadata: {name: frozen}, " +
		"spec: {clusterRef: {name: dev}, clusterRoleName: view}}")
	ofDev := []string{"nestedaddon/frozen", "nestedcredential/frozen", "providerserviceaccount/dashboard"}
	for _, resource := range ofDev {
		home.AwaitCondition(t, resource, "Ready", "True/")
	}
	dev.expectShare(t)
	f.saveBackup(t, dev)
	dev.fallAsleep(t)
	f.write(t, "host-namespace.txt", []byte(dev.onHost().Namespace+"\n"))
	marked := strings.Fields(home.Kubectl(t, "get", "secrets,configmaps", "-l", tenant.Label+"="+string(dev.id), "-o", "name"))
	f.export(t, "secrets.yaml", []string{"secret/backups", "secret/encryption", "configmap/frozen"}, marked)
	f.export(t, "resources.yaml", []string{"nestedpolicy/" + home.Namespace}, resourcesOf("dev"), ofDev)
	f.export(t, "share.yaml", shared)

	home.AwaitCondition(t, "nestedcluster/lab", "NodesCanJoin", "True/")
	home.Nestling(t, "connect", "lab", "--", suite.Kubectl, "create", "configmap", "frozen", "--from-literal=note=from "+f.release)
	f.saveBackup(t, lab)
	f.export(t, "dedicated.yaml", []string{"secret/lab-state", "secret/lab-inputs"}, resourcesOf("lab"))

	// A member that waits has no data. With its state and without its volume, it would rightly be replaced.
	home.AwaitCondition(t, "nestedpool/ci", "Ready", "True/")
	must(admitted(func() (string, error) { return home.Try("annotate", "nestedpool/ci", clusterv1.PausedAnnotation+"=") }))(t)
	f.export(t, "pool.yaml", []string{"nestedpool/ci"}, resourcesOf(f.poolMembers(t)))

	must(admitted(func() (string, error) { return home.Try("annotate", "nestedpool/ci", clusterv1.PausedAnnotation+"-") }))(t)
	home.Kubectl(t, "delete", "nestedpools,clusters", "--all")
	host.Kubectl(t, "delete", "nestedshare/"+home.Namespace, "namespace/"+home.Namespace)
}

func resourcesOf(name string) []string {
	return []string{"cluster/" + name, "nestedcluster/" + name, "nestedcontrolplane/" + name}
}

func (f frozen) write(t *testing.T, file string, content []byte) {
	t.Helper()
	check(t, os.WriteFile(f.path(file), content, 0o644))
}

func (f frozen) saveBackup(t *testing.T, n *nested) {
	t.Helper()
	name := f.home.Nestling(t, "backup", n.name)
	for _, suffix := range []string{"", ".sha256"} {
		f.write(t, n.name+".backup"+suffix, download(t, f.bucket, name+suffix))
	}
}

// export writes objects without what belongs to this host.
func (f frozen) export(t *testing.T, file string, names ...[]string) {
	t.Helper()
	printed := f.home.Kubectl(t, append([]string{"get", "-o", "yaml"}, slices.Concat(names...)...)...)
	objects := must(manifest.Decode("the host", []byte(printed)))(t)
	for _, object := range objects {
		delete(object.Object, "status")
		for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "ownerReferences"} {
			unstructured.RemoveNestedField(object.Object, "metadata", field)
		}
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
		unstructured.RemoveNestedField(object.Object, "spec", "clusterIP")
		unstructured.RemoveNestedField(object.Object, "spec", "clusterIPs")
	}
	f.write(t, file, must(manifest.Encode(objects))(t))
}
