package e2e

import (
	"strings"
	"testing"

	"nestling.example/nestling/tenant"
)

func TestNoPartOfATenantRestarts(t *testing.T) {
	t.Parallel()
	for _, component := range []tenant.Component{tenant.Etcd, tenant.APIServer, tenant.Agent} {
		for restarts := range strings.FieldsSeq(alpha(t).componentField(t, component, ".status..restartCount")) {
			equal(t, string(component)+" restarts", restarts, "0")
		}
	}
}

func TestTheManagerLeadsAndServesMetrics(t *testing.T) {
	t.Parallel()
	alpha(t)
	system := host.in("nestling-system")
	contains(t, system.Get(t, "lease/nestling-manager", "{.spec.holderIdentity}"), "nestling-manager-")
	contains(t, system.Kubectl(t, "logs", "deployment/nestling-manager"), `{"level":"info"`)
	contains(t, managerScraper(t)("/metrics"), `controller_runtime_reconcile_total{controller="nestedcluster"`)
}

func testDeletedObjectsComeBack(t *testing.T, dev *nested) {
	home, marked := dev.home, tenant.Label+"="+string(dev.id)
	dev.Kubectl(t, "create", "configmap", "memory")
	dev.Kubectl(t, "run", "client", "--image", toolsImage(t))
	dev.awaitReady(t, "client")
	workload := dev.onHost().Get(t, "pod/client", "{.metadata.uid}")

	const kinds = "nestedaddons,deployments,statefulsets,services,configmaps," +
		"serviceaccounts,roles,rolebindings,networkpolicies,clusterrolebindings"
	objects := home.Kubectl(t, "get", kinds, "-l", marked, "-o", "name")
	deletion := []string{"delete", "--wait=false", "secret/dev-kubeconfig", "secret/dev-apiserver-cert"}
	home.Kubectl(t, append(deletion, strings.Fields(objects)...)...)
	home.AwaitOutput(t, objects, "get", kinds, "-l", marked, "-o", "name")
	dev.AwaitOutput(t, "configmap/memory", "get", "configmap", "memory", "-o", "name")
	dev.AwaitOutputContaining(t, "system:serviceaccount:default:default", "exec", "client", "--", "kubectl", "auth", "whoami")
	home.AwaitCondition(t, "nestedcluster/dev", "Ready", "True/")
	equal(t, "the workload's host pod", dev.onHost().Get(t, "pod/client", "{.metadata.uid}"), workload)
}
