package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/internal/kubeconfig"
)

const shareable = "addons.cluster.x-k8s.io/shareable=true"

// setFile makes a ConfigMap or Secret hold one file. A Secret is shareable.
func (c *cluster) setFile(t testing.TB, kind, name, key, content string) {
	t.Helper()
	data := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
	c.apply(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": %q, "metadata": {"name": %q, "labels": {"addons.cluster.x-k8s.io/shareable": "true"}}, %q: {%q: %q}}`,
		kind, name, data, key, inline.Replace(content)))
}

func addon(name, spec string) string {
	return "apiVersion: addons.cluster.x-k8s.io/v1beta1\nkind: NestedAddon\nmetadata: {name: " + name + "}\nspec: {" + spec + "}"
}

// manifestAddon installs a manifest into a cluster, through a ConfigMap with the addon's name.
func (c *cluster) manifestAddon(t testing.TB, name, cluster, manifest, moreSpec string) string {
	t.Helper()
	c.setFile(t, "ConfigMap", name, "all.yaml", manifest)
	c.apply(t, addon(name, "clusterRef: {name: "+cluster+"}, manifests: [{configMapRef: {name: "+name+"}}], "+moreSpec))
	return "nestedaddon/" + name
}

func configMap(namespace, name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s}\ndata: {k: %s}\n", name, namespace, value)
}

func TestAnAddonIsAppliedRepairedPrunedAndRemoved(t *testing.T) {
	t.Parallel()
	dev := beta(t)
	home, inside, greeter := dev.home, dev.in("greeter"), "nestedaddon/greeter"
	home.apply(t, dev.example(t, "nestedaddon.md", 0))
	home.awaitCondition(t, greeter, "Ready", "True/")
	equal(t, "label, generation and state", home.get(t, greeter, `{.metadata.labels.cluster\.x-k8s\.io/cluster-name} {.metadata.generation} {.status.clusters[0].state}`), "beta 1 Ready")
	contains(t, dev.in("kube-system").get(t, "configmap/nestling-addon-greeter", "{.data}"), "greeting")

	inside.patch(t, "configmap/greeting", `{"data": {"text": "drifted"}}`)
	within(t, time.Minute, func() error { return inside.fieldIs("configmap/greeting", "{.data.text}", "hello") })

	const namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: greeter}}\n"
	for broken, want := range map[string]string{
		"---\nkind: [": "InvalidSource/ConfigMap greeter, key greeter.yaml, document 3, line 9: not valid YAML",
		"---\n{apiVersion: v1, kind: Service, metadata: {name: Bad_Name, namespace: greeter}}":                                                                  "ConfigMap greeter, key greeter.yaml, document 3, line 9: the cluster refuses Service greeter/Bad_Name",
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: typo, namespace: greeter}, dta: {a: b}}":                                                       ".dta: field not declared",
		"---\n{apiVersion: v1, kind: Namespace, metadata: {name: unborn}}\n---\n{apiVersion: v1, kind: Service, metadata: {name: portless, namespace: unborn}}": "the cluster refuses Service unborn/portless",
		"---\n{apiVersion: none.test/v1, kind: Thing, metadata: {name: x}}":                                                                                     "UnknownKind",
	} {
		home.setFile(t, "ConfigMap", "greeter", "greeter.yaml", namespace+configMap("greeter", "next", "v")+broken)
		home.awaitCondition(t, greeter, "Ready", want)
		equal(t, "the objects after a broken update", inside.kubectl(t, "get", "configmap", "greeting", "next", "--ignore-not-found", "-o", "name"), "configmap/greeting")
	}

	refused(dev.try("get", "namespace", "unborn"))(t, "NotFound")

	home.setFile(t, "ConfigMap", "greeter", "greeter.yaml", "\ufeff"+strings.ReplaceAll(`
		apiVersion: greeter.test/v1
		kind: Wave
		metadata: {name: first, namespace: greeter}
		---
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: waves.greeter.test}
		spec:
		  group: greeter.test
		  scope: Namespaced
		  names: {plural: waves, kind: Wave}
		  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
		`+namespace, "\n", "\r\n"))
	inside.awaitExists(t, "waves.greeter.test/first")
	inside.awaitGone(t, "configmap/greeting")

	home.kubectl(t, "delete", "configmap/greeter", greeter)
	dev.awaitGone(t, "namespace/greeter", "crd/waves.greeter.test")
	dev.in("kube-system").awaitGone(t, "configmap/nestling-addon-greeter")
}

func TestAddonsWaitForHealthyDependenciesAndReportCycles(t *testing.T) {
	t.Parallel()
	dev := beta(t).newNamespace(t)
	home, base, top := dev.home, unique("base"), unique("top")
	home.manifestAddon(t, top, dev.name, configMap(dev.namespace, "top", "v"), "dependsOn: [{name: "+base+"}]")
	home.manifestAddon(t, base, dev.name, `
		apiVersion: apps/v1
		kind: Deployment
		metadata: {name: base, namespace: `+dev.namespace+`}
		spec:
		  selector: {matchLabels: {app: base}}
		  template:
		    metadata: {labels: {app: base}}
		    spec:
		      terminationGracePeriodSeconds: 1
		      containers: [{name: c, image: BUSYBOX, command: [sleep, "86400"], envFrom: [{configMapRef: {name: go-ahead}}]}]`, "")
	home.awaitCondition(t, "nestedaddon/"+base, "Ready", "False/Progressing/cluster beta: Deployment "+dev.namespace+"/base is not ready")
	home.awaitCondition(t, "nestedaddon/"+top, "Ready", `False/WaitingForDependency/cluster beta: waiting for the addon "`+base+`" to be ready`)
	refused(dev.try("get", "configmap", "top"))(t, "NotFound")
	dev.kubectl(t, "create", "configmap", "go-ahead")
	dev.awaitExists(t, "configmap/top")

	home.patch(t, "nestedaddon/"+base, `{"spec": {"dependsOn": [{"name": "`+top+`"}]}}`)
	home.awaitCondition(t, "nestedaddon/"+top, "Ready", "DependencyCycle/spec.dependsOn forms a cycle: "+top+" → "+base+" → "+top)
	home.kubectl(t, "delete", "nestedaddon", base, top)
	dev.awaitGone(t, "deployment/base", "configmap/top")
}

func TestTwoAddonsThatClaimOneObjectDoNotFight(t *testing.T) {
	t.Parallel()
	dev := beta(t).newNamespace(t)
	home := dev.home
	first := home.manifestAddon(t, unique("first"), dev.name, configMap(dev.namespace, "shared", "first"), "")
	home.awaitCondition(t, first, "Ready", "True/")
	second := home.manifestAddon(t, unique("second"), dev.name, configMap(dev.namespace, "shared", "second"), "deletionPolicy: Retain, prune: Disabled")
	home.awaitCondition(t, second, "Ready", "False/Conflict/cluster beta: ConfigMap "+dev.namespace+"/shared belongs to the addon")
	home.awaitCondition(t, first, "Exclusive", "False/Conflict")
	equal(t, "the object", dev.get(t, "configmap/shared", "{.data.k}"), "first")

	uid := dev.get(t, "configmap/shared", "{.metadata.uid}")
	home.kubectl(t, "delete", first)
	dev.awaitField(t, "configmap/shared", "{.data.k} {.metadata.uid}", "second "+uid) // Handed over, and not deleted.
	home.setFile(t, "ConfigMap", strings.TrimPrefix(second, "nestedaddon/"), "all.yaml", configMap(dev.namespace, "other", "v"))
	dev.awaitExists(t, "configmap/other")
	home.kubectl(t, "delete", second)
	dev.kubectl(t, "get", "configmap", "shared", "other") // Neither pruned nor deleted.
}

func TestOnlyShareableSecretsAreReadAndNoValueShows(t *testing.T) {
	t.Parallel()
	dev := beta(t)
	home, inside, key := dev.home, dev.in("cloud-system"), "nestedaddon/cloud-key"
	home.apply(t, dev.example(t, "nestedaddon.md", 1))
	home.awaitCondition(t, key, "Ready", "True/")
	equal(t, "the copy", inside.secret(t, "cloud-key", "key"), "first-key")
	home.patch(t, "secret/cloud-key", `{"stringData": {"key": "second-key"}}`)
	inside.awaitField(t, "secret/cloud-key", "{.data.key}", "c2Vjb25kLWtleQ==")

	home.apply(t, addon("thief", "clusterRef: {name: beta}, secrets: [{secretRef: {name: alpha-ca}, targetNamespace: cloud-system}]"))
	home.awaitCondition(t, "nestedaddon/thief", "Ready", `False/MissingSource/waiting for a Secret "alpha-ca" with the label `+shareable)
	refused(inside.try("get", "secret", "alpha-ca"))(t, "NotFound")

	home.setFile(t, "Secret", "leaky", "all.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: x, labels: {key: 'hunter2 !'}}}")
	home.apply(t, addon("leaky", "clusterRef: {name: beta}, manifests: [{secretRef: {name: leaky}}]"))
	home.awaitCondition(t, "nestedaddon/leaky", "Ready", "Secret leaky, key all.yaml, document 1, line 1: the cluster refuses ServiceAccount default/x: Invalid metadata.labels")
	shown := home.kubectl(t, "get", "nestedaddons,events", "-o", "yaml") + host.in("nestling-system").kubectl(t, "logs", "deployment/nestling-manager")
	for _, value := range []string{"hunter2", "second-key", "c2Vjb25kLWtleQ"} {
		lacks(t, shown, value)
	}
	home.kubectl(t, "delete", key, "nestedaddon/thief", "nestedaddon/leaky")
	inside.awaitGone(t, "secret/cloud-key")
}

// foreignCluster registers a cluster that is not nested, the way any other provider would.
func (c *cluster) foreignCluster(t testing.TB, name, server, token string) {
	t.Helper()
	c.apply(t, `
		apiVersion: cluster.x-k8s.io/v1beta2
		kind: Cluster
		metadata: {name: `+name+`, labels: {fleet: foreign}}
		spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OtherCluster, name: x}}`)
	config := must(kubeconfig.Write(name, "admin",
		clientcmdapi.Cluster{Server: server, CertificateAuthorityData: []byte(c.get(t, "configmap/kube-root-ca.crt", `{.data.ca\.crt}`))},
		clientcmdapi.AuthInfo{Token: token}))(t)
	c.apply(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "stringData": {"value": %q},
		"metadata": {"name": "%s-kubeconfig", "labels": {"cluster.x-k8s.io/cluster-name": %[2]q}}}`, config, name))
}

func (c *cluster) adminToken(t testing.TB, account string) string {
	t.Helper()
	c.kubectl(t, "create", "serviceaccount", account)
	c.kubectl(t, "create", "clusterrolebinding", c.namespace+"-"+account, "--clusterrole=cluster-admin", "--serviceaccount", c.namespace+":"+account)
	return c.kubectl(t, "create", "token", account)
}

func TestAnAddonReachesClustersThatAreNotNested(t *testing.T) {
	t.Parallel()
	// The host plays the cluster that answers. The other is a pod that takes connections and says nothing.
	home, target := host.newNamespace(t), host.newNamespace(t)
	home.kubectl(t, "run", "silent", "--image", toolsImage(t), "--", "silent", ":6443")
	home.awaitReady(t, "silent")
	home.foreignCluster(t, "a-silent", "https://"+net.JoinHostPort(home.get(t, "pod/silent", "{.status.podIP}"), "6443"), "none")
	home.foreignCluster(t, "plain", "https://kubernetes.default.svc", home.adminToken(t, "first"))
	name := unique("fleet")
	fleet := "nestedaddon/" + name
	set := func(value string) {
		home.setFile(t, "ConfigMap", name, "all.yaml", configMap(target.namespace, "setting", value))
	}
	set("one")
	home.apply(t, addon(name, "clusterSelector: {matchLabels: {fleet: foreign}}, manifests: [{configMapRef: {name: "+name+"}}]"))
	home.awaitField(t, fleet, "{range .status.clusters[*]}{.name}={.state} {end}", "a-silent=WaitingForCluster plain=Ready")
	equal(t, "the object", target.get(t, "configmap/setting", "{.data.k}"), "one")

	home.foreignCluster(t, "plain", "https://kubernetes.default.svc", home.adminToken(t, "second"))
	host.kubectl(t, "delete", "clusterrolebinding", home.namespace+"-first")
	set("rotated")
	target.awaitField(t, "configmap/setting", "{.data.k}", "rotated")

	home.patch(t, "cluster/plain", `{"spec": {"paused": true}}`)
	home.awaitField(t, fleet, "{.status.clusters[1].state}", "Paused")
	home.kubectl(t, "annotate", fleet, "cluster.x-k8s.io/paused=")
	home.patch(t, "cluster/plain", `{"spec": {"paused": false}}`)
	set("later")
	home.awaitCondition(t, fleet, "Paused", "True/")
	equal(t, "the object while paused", target.get(t, "configmap/setting", "{.data.k}"), "rotated")
	home.kubectl(t, "annotate", fleet, "cluster.x-k8s.io/paused-")
	target.awaitField(t, "configmap/setting", "{.data.k}", "later")

	home.kubectl(t, "label", "cluster/plain", "fleet-")
	target.awaitGone(t, "configmap/setting")
	home.kubectl(t, "delete", fleet)
}

func TestResourcesWaitQuietlyForTheirClusterAndStillDelete(t *testing.T) {
	t.Parallel()
	home := host.newNamespace(t)
	absent := &nested{name: "absent"}
	home.apply(t, absent.example(t, "nestedaddon.md", 1)+"---\n"+absent.example(t, "providerserviceaccount.md", 0)+"---\n"+absent.example(t, "nestedcredential.md", 0))
	objects := []string{"nestedaddon/cloud-key", "providerserviceaccount/dashboard", "nestedcredential/ci"}
	for _, object := range objects {
		home.awaitCondition(t, object, "Ready", `False/WaitingForCluster/waiting for the cluster "absent" to exist`)
		equal(t, object, home.get(t, object, `{.metadata.labels.cluster\.x-k8s\.io/cluster-name} {.metadata.generation}`), "absent 1")
	}
	home.foreignCluster(t, "absent", "https://127.0.0.1:1", "none")
	for _, object := range objects {
		home.awaitCondition(t, object, "Ready", "waiting for the cluster's API to answer")
	}
	home.patch(t, "cluster/absent", `{"spec": {"paused": true}}`)
	for _, object := range objects {
		home.awaitCondition(t, object, "Paused", "True/")
	}
	home.patch(t, "cluster/absent", `{"spec": {"paused": false}}`)
	home.kubectl(t, append([]string{"delete"}, objects...)...)
	for line := range strings.Lines(host.in("nestling-system").kubectl(t, "logs", "deployment/nestling-manager")) {
		if strings.Contains(line, home.namespace) && !strings.Contains(line, "the object has been modified") {
			lacks(t, line, `"level":"error"`)
		}
	}
}
