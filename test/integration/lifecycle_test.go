package integration

import (
	"testing"

	"github.com/onsi/gomega"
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

func TestAtRestNothingIsWrittenToTheHost(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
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
