package integration

import (
	"fmt"
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/tenant"
)

func TestASpecPastACeilingIsRefusedWithThePolicyAndFieldNamed(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	home.setPolicy(`podSecurity: Baseline, quota: {pods: 10}, storageClasses: [standard], exposeTypes: [NodePort], ` +
		`serviceAnnotations: ["lb.test/*"],
		hostnames: ["*.{cluster}.{namespace}.test"], imageRepositories: [mirror.test/k8s], extraArgs: [v], tolerationKeys: [gpu],
		  runtimeClasses: [gvisor], privateRanges: [10.1.0.0/16], exportNamespaces: [monitoring], issuerURLs: ["https://id.test"],
		controlPlane: {replicas: 2, etcdReplicas: 3, resources: {memory: 1Gi, storage: 8Gi}}`)
	home.patch("nestedpolicy/"+home.namespace,
		"{spec: {enforce: {workloads: {nodeSelector: {pool: tenants}}, controlPlane: {nodeSelector: {pool: planes}}}}}")
	const (
		nested = "{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedCluster, metadata: {name: x}, spec: {%s}}"
		plane  = "{apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: NestedControlPlane, metadata: {name: x}, " +
			"spec: {version: v1.34.3, %s}}"
	)
	for _, c := range []struct{ kind, spec, within, past, field string }{
		{nested, "workloads: {podSecurity: %s}", "Restricted", "Privileged", "spec.workloads.podSecurity"},
		{nested, "workloads: {quota: {pods: %s}}", "10", "11", "spec.workloads.quota[pods]"},
		{nested, "workloads: {tolerations: [{operator: Exists, key: %s}]}", "gpu", "''", "spec.workloads.tolerations"},
		{nested, "workloads: {nodeSelector: {pool: %s}}", "tenants", "system", "spec.workloads.nodeSelector[pool]"},
		{nested, "workloads: {runtimeClassName: %s}", "gvisor", "raw", "spec.workloads.runtimeClassName"},
		{nested, "workloads: {network: {privateRanges: [%s]}}", "10.1.2.0/24", "10.0.0.0/8", "spec.workloads.network.privateRanges"},
		{nested, "expose: {type: %s}", "NodePort", "LoadBalancer", "spec.expose.type"},
		{nested, "expose: {annotations: {%s: x}}", "lb.test/size", "dns.test/name", "spec.expose.annotations[dns.test/name]"},
		{nested, "expose: {hostname: api.x.%s.test}", home.namespace, "another", "spec.expose.hostname"},
		{nested, "workloads: {network: {exports: [{namespace: a, name: b, to: [%s]}]}}", "monitoring", "other", "network.exports"},
		{nested, "agent: {resources: {limits: {memory: %s}}}", "1Gi", "2Gi", "spec.agent.resources.limits.memory"},
		{plane, "replicas: %s", "2", "3", "spec.replicas"},
		{plane, "etcd: {replicas: %s}", "3", "5", "spec.etcd.replicas"},
		{plane, "etcd: {storage: {size: %s}}", "8Gi", "9Gi", "spec.etcd.storage.size"},
		{plane, "apiServer: {resources: {requests: {memory: %s}}}", "1Gi", "2Gi", "spec.apiServer.resources.requests.memory"},
		{plane, "apiServer: {serviceAccountIssuer: {url: 'https://id.test/%s/x'}}", home.namespace, "another", "serviceAccountIssuer.url"},
		{plane, "imageRepository: mirror.test/%s", "k8s", "k8s-fork", "spec.imageRepository"},
		{plane, "apiServer: {extraArgs: [{name: %s, value: '1'}]}", "v", "event-ttl", "spec.apiServer.extraArgs"},
		{plane, "controllerManager: {extraArgs: [{name: %s, value: '1'}]}", "v", "kube-api-qps", "spec.controllerManager.extraArgs"},
		{plane, "etcd: {storage: {storageClassName: %s}}", "standard", "gold", "spec.etcd.storage.storageClassName"},
		{plane, "placement: {nodeSelector: {pool: %s}}", "planes", "system", "spec.placement.nodeSelector[pool]"},
	} {
		manifest := fmt.Sprintf(c.kind, c.spec)
		home.Expect(home.submit(fmt.Sprintf(manifest, c.within), "--dry-run=server")).To(gomega.Succeed())
		home.Expect(home.submit(fmt.Sprintf(manifest, c.past), "--dry-run=server")).
			To(failWith(c.field, `NestedPolicy "`+home.namespace+`"`))
	}
	home.Expect(home.submit(fmt.Sprintf(nested, "workloads: {quota: {cpu: 1}}"))).To(failWith("spec.workloads.quota[cpu]", "requests.cpu"))

	home.setPolicy(`extraArgs: ["*"]`)
	for _, flag := range []string{
		"kubelet-certificate-authority", "etcd-cafile", "client-ca-file", "requestheader-client-ca-file", "kubelet_certificate_authority",
	} {
		withFlag := fmt.Sprintf(plane, "apiServer: {extraArgs: [{name: "+flag+", value: ''}]}")
		home.Expect(home.submit(withFlag)).To(failWith("spec.apiServer.extraArgs[0].name"))
	}
	home.Expect(home.submit(example(t, "nestedpolicy.md", 0), "--dry-run=server", "--warnings-as-errors")).To(gomega.Succeed())
}

func TestAPolicyLimitsTheNumberAndTheVersionsOfClusters(t *testing.T) {
	t.Parallel()
	home := newHollowTenant(t, "", "").home
	create := func(flags ...string) error {
		return home.tryNestling(append([]string{"create", "second", "--dry-run=server"}, flags...)...)
	}
	home.setPolicy("clusters: 2, kubernetesVersions: [v1.34.*], controlPlane: {replicas: 1}")
	home.Expect(create("--kubernetes-version=v1.34.3")).To(gomega.Succeed())
	home.Expect(create("--kubernetes-version=v1.33.4")).To(failWith("spec.version", "limits.kubernetesVersions"))
	home.Expect(home.try("scale", controlPlane, "--replicas=2")).To(failWith("limits.controlPlane.replicas"))
	home.setPolicy("clusters: 1")
	home.Expect(create()).To(failWith("limits.clusters"))

	// The pods of a paused cluster outlast the deletion of its parts.
	home.patch(capiCluster, "{spec: {paused: true}}")
	for _, part := range []string{infra, controlPlane} {
		home.awaitCondition(part, "Paused", "True/")
		home.delete(part)
	}
	home.Expect(create()).To(failWith("limits.clusters"))
	home.patch(capiCluster, "{spec: {paused: false}}")
}

func TestOperatorsAndViewersGetWhatTheyNeedAndNoMore(t *testing.T) {
	t.Parallel()
	dev, operator, viewer := sharedTenant(t), unique("operator"), unique("viewer")
	home := dev.home
	home.kubectl("create", "rolebinding", operator, "--clusterrole=nestling-operator", "--user", operator)
	home.kubectl("create", "rolebinding", viewer, "--clusterrole=nestling-viewer", "--user", viewer)
	home.awaitOutput("yes", "auth", "can-i", "list", "nestedclusters", "--as", viewer)

	home.nestling("create", "more", "--dry-run=server", "--as", operator)
	routed := []string{"create", "more", "--dry-run=server", "--expose=Gateway", "--gateway=gateway/sandbox", "--hostname=bank.test"}
	home.nestling(routed...)
	dev.Expect(home.tryNestling(append(routed, "--as", operator)...)).To(failWith("spec.expose.hostname", "you may not create TLSRoutes"))
	likeTheAgent := example(t, "providerserviceaccount.md", 0, "name: dashboard", "name: x-vn-agent")
	dev.Expect(home.submit(likeTheAgent)).To(failWith("must not end in vn-agent"))
	dev.Expect(home.nestling("kubeconfig", "dev", "--as", operator)).To(hold("client-key-data"))
	home.kubectl("create", "configmap", operator, "--as", operator)
	dev.Expect(home.try("annotate", "configmap/dev-vn-agent", "a=b", "--as", operator)).To(failWith("this ConfigMap is Nestling's"))
	for _, question := range []string{
		"create pods", "create secrets", "create pods --subresource=exec", "patch networkpolicies",
		"create nestedpolicies -A", "patch namespaces", "create clusterclasses", "list nestedclusters -n default",
	} {
		dev.Expect(home.canI(operator, question)).To(gomega.Equal("no"), "the operator may "+question)
	}

	dev.Expect(home.nestling("describe", "dev", "--as", viewer)).To(hold("Components", "Policy"))
	dev.Expect(home.tryNestling("kubeconfig", "dev", "--as", viewer)).To(failWith("forbidden"))
	dev.Expect(home.tryNestling("create", "more", "--dry-run=server", "--as", viewer)).To(failWith("forbidden"))
}

func TestAManagerGrantsOnlyWhatThePolicyAndItsOwnRightsAllow(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	account := `{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: ProviderServiceAccount, metadata: {name: x}, ` +
		`spec: {clusterRef: {name: dev},
		targetNamespace: a, targetSecretName: b, rules: [{apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get]}]}}`
	home.Expect(home.submit(account)).To(failWith("spec.rules[0]", "the built-in NestedPolicy"))
	home.setPolicy("providerRules: [{apiGroups: [autoscaling], resources: ['*'], verbs: [get]}]")
	home.Expect(home.submit(account)).To(failWith("spec.rules[0]", `the manager may not "get horizontalpodautoscalers.autoscaling"`))
	defer home.delete("clusterrole/" + home.namespace)
	home.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, `+
		`metadata: {name: %s, labels: {nestling.cluster.x-k8s.io/grantable: "true"}},
		rules: [{apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get]}]}`, home.namespace)
	home.Eventually(func() error { return home.submit(account, "--dry-run=server") }).Should(gomega.Succeed())
}

func TestAgentHoldsOnlyItsOwnRightsOnTheHost(t *testing.T) {
	t.Parallel()
	dev, other := sharedTenant(t), newHollowTenant(t, "", "")
	dev.onHost().awaitExists("serviceaccount/" + tenant.WorkloadAccount)
	own, home := " -n "+dev.onHost().namespace, " -n "+dev.home.namespace
	for question, want := range map[string]string{
		"create pods" + own: "yes",
		"list nodes":        "yes",
		"patch configmap/dev-vn-agent-namespaces" + home:   "yes",
		"patch configmap/other-vn-agent-namespaces" + home: "no",
		"get secret/dev-ca" + home:                         "no",
		"create pods" + home:                               "no",
		"list pods -n " + other.onHost().namespace:         "no",
		"list pods -A":                                     "no",
		"list secrets -A":                                  "no",
		"create namespaces":                                "no",
		"create rolebindings" + own:                        "no",
		"get nodes --subresource=proxy":                    "no",
	} {
		answer := dev.home.in("default").canI("system:serviceaccount:"+dev.home.namespace+":dev-vn-agent", question)
		dev.Expect(answer).To(gomega.Equal(want), question)
	}
}
