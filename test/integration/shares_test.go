package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/tenant"
)

// shareFor returns a NestedShare for the clusters of this namespace, with its name.
func (c cluster) shareFor(spec string) string {
	return fmt.Sprintf(`{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedShare, metadata: {name: %s},
		spec: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, %s}}`, c.namespace, spec)
}

func (c cluster) offer(format string, args ...any) (share string) {
	c.t.Helper()
	share = "nestedshare/" + c.namespace
	c.apply("%s", c.shareFor(fmt.Sprintf(format, args...)))
	c.t.Cleanup(func() { _ = host.Delete(context.Background(), c.named(share)) })
	return share
}

func TestATenantUsesWhatItsHostShares(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	t.Log("Secrets, ConfigMaps and Services")
	testSharedObjects(dev)
	t.Log("a custom resource")
	testPublishedKind(dev)
}

func testSharedObjects(dev nested) {
	home, platform, inside := dev.home, dev.home.newNamespace(unique("platform")), dev.in("company")
	setLogin := func(password string) {
		platform.apply("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: %s}}", password)
	}
	setLogin("one")
	platform.kubectl("create", "secret", "docker-registry", "registry", "--docker-username=a", "--docker-password=b")
	platform.kubectl("create", "service", "clusterip", "db", "--tcp=5432")
	const objects = `services: [{namespace: %s, name: db, targetNamespace: company, targetName: orders}],
		secrets: [{namespace: %[1]s, name: login, targetNamespace: company}, {namespace: %[1]s, name: registry, usage: ImagePull}],
		configMaps: [{namespace: %[1]s, name: trust, targetNamespace: company}]`
	share := home.offer(objects, platform.namespace)

	home.awaitCondition(share, "Ready", "False/Incomplete/the host has no ConfigMap "+platform.namespace+"/trust")
	home.awaitCondition(infra, "SharesAvailable", "False/Incomplete")
	dev.Expect(inside.secret("login", "password")).To(gomega.Equal("one"))
	platform.kubectl("create", "configmap", "trust", "--from-literal=ca=ours")
	inside.await("configmap/trust", "{.data.ca}", "ours")
	home.awaitCondition(share, "Ready", "True/")
	home.awaitCondition(infra, "SharesAvailable", "True/")
	address := strings.ReplaceAll(platform.get("service/db", "{.spec.clusterIP}"), ".", "-")
	inside.await("service/orders", "{.spec.externalName}", address+".kube-system.pod.cluster.local")

	password := func() string { return inside.secret("login", "password") }
	setLogin("two")
	dev.Eventually(password).Should(gomega.Equal("two"))
	inside.patch("secret/login", "{stringData: {password: drifted}}")
	dev.Eventually(password).Should(gomega.Equal("two"))
	inside.delete("configmap/trust")
	inside.awaitExists("configmap/trust")
	dev.apply("{apiVersion: v1, kind: Secret, metadata: {name: login, labels: %s}}", inside.get("secret/login", "{.metadata.labels}"))

	later := dev.newNamespace("later")
	later.startPod("web")
	pullSecret := later.onHost().get("pod/web", "{.spec.imagePullSecrets[0].name}")
	dev.Expect(later.onHost().get("secret/"+pullSecret, "{.data}")).To(gomega.Equal(platform.get("secret/registry", "{.data}")))
	dev.Expect(dev.kubectl("get", "secrets", "-A")).NotTo(hold("dockerconfigjson"))
	later.apply("{apiVersion: v1, kind: Pod, metadata: {name: curious}, "+
		"spec: {volumes: [{name: v, secret: {secretName: %s}}], containers: [{name: c, image: app.test/app}]}}", pullSecret)
	later.onHost().await("pod/curious", "{.spec.volumes[0].secret.secretName}", "nestling.copy."+tenant.Hash(pullSecret))

	// A pause keeps no offer alive.
	home.patch(capiCluster, "{spec: {paused: true}}")
	home.awaitCondition(infra, "Paused", "True/")
	home.delete(share)
	inside.awaitGone("secret/login", "configmap/trust", "service/orders")
	later.onHost().awaitGone("secret/" + pullSecret)
	dev.Expect(dev.exists("secret/login")).To(gomega.BeTrue(), "the tenant's own copy")
	home.patch(capiCluster, "{spec: {paused: false}}")
}

const databases = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: databases.operator.test},
	spec: {group: operator.test, scope: Namespaced, names: {kind: Database, plural: databases}, versions: [{name: v1, served: true,
	storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
	status: {type: object, x-kubernetes-preserve-unknown-fields: true},
	spec: {type: object, properties: {size: {type: integer}, extensions: {type: string}, image: {type: string}, tier: {type: string},
	backups: {type: boolean, default: true}, address: {type: string}, loginSecret: {type: string},
	users: {type: array, maxItems: 9, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object,
	required: [name], properties: {name: {type: string, maxLength: 63, x-kubernetes-validations: [{rule: self == oldSelf}]},
	superuser: {type: boolean},
	passwordRef: {type: object, properties: {name: {type: string}, namespace: {type: string}}}}}}}}}}}}]}}`

// The test plays the operator.
func testPublishedKind(dev nested) {
	const (
		rules = `resources: [{name: databases.operator.test, fields: [spec.size, 'spec.users[].name', %s], hostnames: [spec.address],
			secrets: [{field: spec.loginSecret, direction: ToTenant}, {field: 'spec.users[].passwordRef.name', direction: ToHost}],
			fixedSpec: {tier: small}}]`
		database = "{apiVersion: operator.test/v1, kind: Database, metadata: {name: %s, labels: {%s}}, spec: {%s}}"
	)
	home, operator := dev.home, dev.onHost()
	show := func(c cluster, path, want string) {
		c.awaitOutput(want, "get", "database/orders", "-o", "jsonpath="+path)
	}
	home.apply(databases)
	home.awaitCondition("customresourcedefinition/databases.operator.test", "Established", "True/")
	home.setPolicy(`hostnames: ["*.{cluster}.test"]`)
	dev.Expect(home.submit(home.shareFor(fmt.Sprintf(rules, "spec.sise")))).To(failWith("spec.resources[0].fields[2]", "no such field"))
	share := home.offer(rules, "spec.extensions")

	dev.kubectl("create", "secret", "generic", "anna", "--from-literal=password=hers")
	orders := fmt.Sprintf(database, "orders", "",
		"size: 1, extensions: all, address: db.dev.test, loginSecret: orders, users: [{name: anna, passwordRef: {name: anna}}]")
	dev.Eventually(func() error { return dev.submit(orders) }).Should(gomega.Succeed())
	show(operator, "{.spec.size} {.spec.tier} {.spec.backups} {..passwordRef.namespace}", "1 small true "+operator.namespace)
	annas := operator.kubectl("get", "database/orders", "-o", "jsonpath={..passwordRef.name}")
	login := operator.kubectl("get", "database/orders", "-o", "jsonpath={.spec.loginSecret}")
	dev.Expect(operator.secret(annas, "password")).To(gomega.Equal("hers"))
	operator.kubectl("create", "secret", "generic", login, "--from-literal=url=there")
	operator.kubectl("patch", "database/orders", "--type=merge", "-p",
		`{"spec": {"image": "chosen"}, "metadata": {"finalizers": ["a.test/b"], "labels": {"a": "b"}, "annotations": {"a": "b"}}}`)
	operator.kubectl("patch", "database/orders", "--type=merge", "--subresource=status", "-p", `{"status": {"secret": "`+login+`"}}`)
	show(dev.cluster, "{.status.secret}", "orders")
	dev.Expect(dev.secret("orders", "url")).To(gomega.Equal("there"))
	dev.kubectl("patch", "database/orders", "--type=merge", "-p", `{"spec": {"size": 2}}`)
	show(operator, "{.spec.size} {.spec.image}", "2 chosen")

	home.setPolicy(`hostnames: ["*.{cluster}.other.test"]`)
	show(operator, "{.spec.size} {.spec.image} <{.spec.address}>", "2 chosen <>")
	dev.awaitEvent("database/orders", "spec.address")
	home.setPolicy(`hostnames: ["*.{cluster}.test"]`)
	show(operator, "{.spec.size} {.spec.image} <{.spec.address}>", "2 chosen <db.dev.test>")

	steal := func(spec string) error {
		_, err := operator.run(fmt.Sprintf(database, "x", tenant.Label+": "+string(dev.id), spec), host.Kubectl,
			"create", "-f", "-", "--dry-run=server", "--as=system:serviceaccount:"+home.namespace+":dev-vn-agent")
		return err
	}
	dev.Expect(steal("tier: small, size: 1, address: a.dev.test")).To(gomega.Succeed())
	for spec, says := range map[string]struct{ tenant, host string }{
		"tier: large":                                      {"spec.tier", "spec.tier"},
		"tier: small, image: evil":                         {"spec.image", "spec has a field that is not published"},
		"tier: small, backups: false":                      {"spec.backups", "spec has a field that is not published"},
		"tier: small, address: db.prod.test":               {"spec.address", "spec.address"},
		"tier: small, loginSecret: other/login":            {"spec.loginSecret", "spec.loginSecret"},
		"tier: small, users: [{name: a, superuser: true}]": {"spec.users[0].superuser", "spec.users[] has a field"},
	} {
		dev.Expect(dev.submit(fmt.Sprintf(database, "x", "", spec))).To(failWith(says.tenant), spec)
		dev.Expect(steal(spec)).To(failWith(says.host), spec)
	}
	const anothers = "tier: small, users: [{name: a, passwordRef: {namespace: kube-system, name: %s}}]"
	dev.Expect(steal(fmt.Sprintf(anothers, annas))).To(failWith("spec.users[].passwordRef.namespace"))
	dev.apply(database, "thief", "", fmt.Sprintf(anothers, "anna"))
	dev.awaitEvent("database/thief", "spec.users[0].passwordRef.namespace")
	dev.kubectl("delete", "database/thief")

	uid := operator.kubectl("get", "database/orders", "-o", "jsonpath={.metadata.uid}")
	home.delete(share)
	dev.awaitEvent("database/orders", "Withdrawn")
	operator.awaitGone("rolebinding/nestling-agent-shared")
	dev.Expect(steal("tier: small")).To(failWith("forbidden"))
	dev.kubectl("delete", "database/orders")
	show(operator, "{.metadata.uid}/{.metadata.deletionTimestamp}/", uid+"//")

	home.offer(rules, "spec.extensions")
	dev.Eventually(func() error { return dev.submit(orders, "--warnings-as-errors") }).Should(gomega.Succeed())
	show(operator, "{.metadata.uid} {.spec.size}", uid+" 1")
	dev.kubectl("delete", "database/orders", "--wait=false")
	dev.awaitEvent("database/orders", "WaitingForOperator")
	operator.kubectl("patch", "database/orders", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	dev.kubectl("wait", "--for=delete", "database/orders", "--timeout=5m")
	operator.awaitGone("secret/"+annas, "secret/"+login)
}
