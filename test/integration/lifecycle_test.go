package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/tenant"
)

func TestInvalidSpecsAreRefusedWithTheFieldNamed(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	plane := "apiVersion: controlplane.cluster.x-k8s.io/v1beta1\nkind: NestedControlPlane\nmetadata: {name: x}\nspec: "
	infrastructure := "apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\nkind: NestedCluster\nmetadata: {name: x}\nspec: "
	apiServer := func(fields string) string { return plane + "{version: v1.34.3, apiServer: {" + fields + "}}" }
	for manifest, field := range map[string]string{
		plane + "{}":                               "spec.version",
		plane + "{version: '1.34'}":                "spec.version",
		plane + "{version: v1.20.0}":               "spec.version",
		plane + "{version: v1.34.3, replicas: -1}": "spec.replicas",
		plane + "{version: v1.34.3, imageRepository: 'https://mirror.test'}":                      "spec.imageRepository",
		plane + "{version: v1.34.3, etcd: {storage: {size: 1Mi}}}":                                "spec.etcd.storage.size",
		apiServer("certSANs: ['a.test:443']"):                                                     "spec.apiServer.certSANs[0]",
		apiServer("extraArgs: [{name: --v, value: '2'}]"):                                         "spec.apiServer.extraArgs[0].name",
		apiServer("extraArgs: [{name: kubelet-certificate-authority, value: ''}]"):                "spec.apiServer.extraArgs[0].name",
		infrastructure + "{controlPlaneEndpoint: {host: a.test}}":                                 "spec.controlPlaneEndpoint",
		infrastructure + "{controlPlaneEndpoint: {host: 'https://a.test', port: 443}}":            "spec.controlPlaneEndpoint.host",
		infrastructure + "{agent: {resources: {requests: {memory: lots}}}}":                       "spec.agent.resources.requests.memory",
		infrastructure + "{agent: {resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}}}": "spec.agent.resources",
	} {
		home.Expect(home.submit(manifest)).To(failWith(field))
	}
	home.apply("%s", plane+"{version: v1.34.3, apiServer: {certSANs: ['*.a.test', 10.0.0.1], extraArgs: [{name: v, value: '2'}]}}")
	home.Expect(home.submit(plane + "{version: v1.34.3, etcd: {storage: {size: 9Gi}}}")).To(failWith("spec.etcd.storage"))
	home.awaitCondition("nestedcontrolplane/x", "Available", "False/WaitingForCluster")
}

func TestConditionsSayWhatIsAwaited(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	home.kubectl("create", "service", "clusterip", "dev-apiserver", "--tcp=80")
	home.nestling("create", "dev")
	home.awaitCondition("nestedcluster/dev", "Ready", `False/NameTaken/Service "dev-apiserver" exists and does not belong to this cluster`)
	home.awaitCondition("nestedcontrolplane/dev", "Available", "False/WaitingForEndpoint")
	home.Expect(home.get("service/dev-apiserver", "{.spec.ports[*].port}")).To(gomega.Equal("80"), "the foreign Service's port")
	home.Expect(home.tryNestling("kubeconfig", "nothing")).To(failWith(`there is no cluster "nothing"`))
	home.kubectl("delete", "service", "dev-apiserver")
	home.awaitCondition("nestedcluster/dev", "EndpointReady", "True/")
}

func TestLostKeysAndVolumesAreReportedNotReplaced(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	home := dev.home
	dev.startPod("web")

	saved := home.kubectl("get", "secret", "dev-ca", "-o", "yaml")
	home.kubectl("delete", "secret", "dev-ca")
	home.awaitCondition("nestedcontrolplane/dev", "Available", `False/KeysLost/Secret "dev-ca" is missing`)
	dev.Expect(home.try("get", "secret", "dev-ca")).To(failWith("NotFound"))
	home.output(saved, host.Kubectl, "create", "-f", "-")
	home.awaitCondition("nestedcontrolplane/dev", "Available", "True/")

	home.kubectl("delete", "persistentvolumeclaim/data-dev-etcd-0", "pod/dev-etcd-0", "--wait=false")
	home.awaitCondition("nestedcontrolplane/dev", "EtcdAvailable", "False/VolumeLost")
	home.await("pod/dev-etcd-0", "{.status.containerStatuses[0].state.terminated.exitCode}", "1")
	onTheHost := dev.onHost().get("pod/web", "{.status.phase}{.metadata.deletionTimestamp}")
	dev.Expect(onTheHost).To(gomega.Equal("Running"), "the workload on the host")
	home.nestling("delete", "dev")
}

func TestATenantKeepsClusterAPIsContract(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t)
	home := dev.home
	home.awaitCondition(capiCluster, "Available", "True/")
	dev.Expect(home.get(capiCluster, "{.status.phase} {.spec.controlPlaneEndpoint.host}")).
		To(gomega.Equal("Provisioned dev-apiserver." + home.namespace + ".svc"))
	dev.Expect(home.get(infra, "{.status.tenantID} {.status.initialization.provisioned}")).To(gomega.Equal(string(dev.id) + " true"))
	const status = "{.status.version} {.status.versions[0].version} {.status.readyReplicas} {.status.externalManagedControlPlane}"
	dev.Expect(home.get(controlPlane, status)).To(gomega.Equal(version.Kubernetes + " " + version.Kubernetes + " 1 true"))
	dev.Expect(home.get(controlPlane, "{.status.conditions[*].type}")).NotTo(hold("Restored"))
	dev.Expect(home.kubectl("get", controlPlane, "--subresource=scale", "-o", "jsonpath={.status.replicas}")).To(gomega.Equal("1"))
	for _, secret := range []string{"ca", "etcd", "proxy", "sa", "kubeconfig"} {
		typeAndCluster := home.get("secret/dev-"+secret, `{.type} {.metadata.labels.cluster\.x-k8s\.io/cluster-name}`)
		dev.Expect(typeAndCluster).To(gomega.Equal("cluster.x-k8s.io/secret dev"), secret)
	}
	for _, component := range []tenant.Component{tenant.Etcd, tenant.APIServer, tenant.Agent} {
		pod := "pod/" + home.pods(tenant.Cluster{Namespace: home.namespace, Name: "dev"}.Selector(component))[0].Name
		container := home.get(pod, fmt.Sprintf("{.spec['initContainers','containers'][?(@.name==%q)]}", component))
		dev.Expect(container).To(hold(`"requests":{"cpu"`, `"readinessProbe"`, `"livenessProbe"`))
		hasToken := strings.Contains(home.get(pod, "{.spec.volumes}"), "serviceAccountToken")
		dev.Expect(hasToken).To(gomega.Equal(component == tenant.Agent), "%s has a host token", component)
	}
}

func TestATenantsLife(t *testing.T) {
	t.Parallel()
	newTenant(t).inTurn([]part{
		{"at rest nothing is written to the host", testAtRest},
		{"editing spec.agent rolls it", testAgentRolls},
		{"deleting a copy of its resources touches nothing", testDeletingACopy},
		{"its deletion removes everything, and a cluster made again inherits nothing", testDeletedAndMadeAgain},
	})
}

func testAtRest(dev nested) {
	dev.kubectl("run", "web", "--image=app.test/app", "--port=80", "--expose")
	dev.awaitCondition("pod/web", "Ready", "True/")
	dev.home.installAddon("settings", configMap("default", "settings", "one"))
	dev.home.await("nestedcluster/dev", "{.status.quota.used.pods}", "2")
	// Each repair shows that the manager has made another round of drift checks.
	round := func() {
		dev.kubectl("delete", "configmap", "settings")
		dev.awaitExists("configmap/settings")
	}
	stored := func() string {
		const versions = `-o=jsonpath={range .items[*]}{.kind}/{.metadata.name} {.metadata.resourceVersion}{"\n"}{end}`
		const homeKinds = "nestedclusters,nestedcontrolplanes,nestedaddons,all,secrets,configmaps,pvc," +
			"networkpolicies,roles,rolebindings,serviceaccounts"
		return dev.home.kubectl("get", homeKinds, versions) +
			dev.onHost().kubectl("get", "all,secrets,configmaps,networkpolicies,resourcequotas,rolebindings", versions)
	}
	round()
	before := stored()
	round()
	round()
	dev.Expect(stored()).To(gomega.Equal(before), "the host's objects")
}

func testAgentRolls(dev nested) {
	home, marked := dev.home, tenant.Label+"="+string(dev.id)
	dev.startPod("before")
	workload := dev.onHost().identity("pod/before")
	home.patch(infra, "{spec: {agent: {resources: {limits: {memory: 300Mi}}}}}")
	home.Eventually(func() (string, error) {
		return home.field(dev.agentPod(), "{.spec.containers[0].resources.limits.memory}")
	}).Should(gomega.Equal("300Mi"))
	const withAccount = "jsonpath={.items[?(@.spec.template.spec.serviceAccountName)].metadata.name}"
	home.Expect(home.kubectl("get", "deployments", "-l", marked, "-o", withAccount)).To(gomega.Equal("dev-vn-agent"))
	dev.startPod("after") // It shows that the new agent is at work.
	dev.Expect(dev.onHost().identity("pod/before")).To(gomega.Equal(workload), "the workload's host pod")
}

func testDeletingACopy(dev nested) {
	home := dev.home
	dev.startPod("client")
	workload := dev.onHost().identity("pod/client")
	for _, kind := range []string{"nestedcluster", "nestedcontrolplane"} {
		renamed := strings.Replace(home.kubectl("get", kind, "dev", "-o", "yaml"), "\n  name: dev\n", "\n  name: copy\n", 1)
		home.Expect(home.submit(renamed)).To(gomega.Succeed())
		home.awaitContaining(kind+"/copy", "{.status.conditions[*].reason}", "WaitingForCluster")
		home.kubectl("delete", kind, "copy")
	}
	dev.Expect(dev.onHost().identity("pod/client")).To(gomega.Equal(workload), "the workload's host pod")
}

func testDeletedAndMadeAgain(dev nested) {
	home, marked := dev.home, tenant.Label+"="+string(dev.id)
	dev.kubectl("create", "configmap", "memory")
	dev.startPod("earlier")
	home.kubectl("delete", "nestedaddon/settings")
	home.nestling("delete", "dev")
	home.Expect(home.kubectl("get", "namespaces,clusterrolebindings", "-l", marked, "-o", "name")).To(gomega.BeEmpty())
	home.awaitOutput("", "get", "all,secrets,configmaps,pvc,serviceaccounts,roles,rolebindings", "-l", marked, "-o", "name")
	home.awaitOutput("", "get", "nestedclusters,nestedcontrolplanes", "-o", "name")

	again := home.declare("", "").open()
	again.Expect(again.kubectl("get", "pod/earlier", "configmap/memory", "--ignore-not-found")).To(gomega.BeEmpty())
	dev.Expect(dev.try("get", "namespaces")).To(failWith("unknown authority"))
}
