package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/tenant"
)

// setPolicy gives this namespace a NestedPolicy of its own, with its name.
func (c *cluster) setPolicy(t testing.TB, spec string) {
	t.Helper()
	c.apply(t, fmt.Sprintf(`{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedPolicy, metadata: {name: %s},
		spec: {priority: 100, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, %s}}`, c.Namespace, spec))
	t.Cleanup(func() {
		if !t.Failed() {
			_, _ = c.Try("delete", "nestedpolicy", c.Namespace, "--ignore-not-found")
		}
	})
}

func TestATenantStaysWithinItsPolicy(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	home := tempHome(t)
	host.apply(t, "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: tenants}, handler: runc}")
	host.apply(t, "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gold}, provisioner: none.test}")
	const limits = `namespaces: 4, storageClasses: [standard], serviceAnnotations: ["lb.test/*"], ` +
		`privateRanges: [10.98.0.0/15], imageRepositories: [nestling.test], `
	home.setPolicy(t, `enforce: {workloads: {runtimeClassName: tenants, nodeSelector: {kubernetes.io/os: linux}},
		controlPlane: {nodeSelector: {kubernetes.io/os: linux}}},
		limits: {`+limits+`quota: {pods: 8, services.nodeports: 1}, serviceTypes: [NodePort],
		  hostnames: ["*.{cluster}.{namespace}.sandbox.test"]}`)
	dev := must(createTenant(home, "dev"))(t)
	web := dev.serve(t, "web")
	equal(t, "the policy in the status", home.Get(t, "nestedcluster/dev", "{.status.policyName}"), home.Namespace)
	placement := dev.onHost().Get(t, "pod/web", "{.spec.runtimeClassName} {.spec.nodeSelector}")
	equal(t, "the pod's placement", placement, `tenants {"kubernetes.io/os":"linux"}`)
	equal(t, "etcd's placement", dev.componentField(t, tenant.Etcd, ".spec.nodeSelector"), `{"kubernetes.io/os":"linux"}`)
	named := `NestedPolicy "` + home.Namespace + `"`

	t.Run("images, classes and Services", func(t *testing.T) {
		dev.Kubectl(t, "run", "foreign", "--image=elsewhere.test/app:1")
		dev.AwaitCondition(t, "pod/foreign", tenant.Domain+"/Synced", named)
		dev.Kubectl(t, "delete", "pod", "foreign")
		equal(t, "the classes", dev.Kubectl(t, "get", "storageclasses", "-o", "name"), "storageclass.storage.k8s.io/standard")
		dev.apply(t, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: gold}, "+
			"spec: {storageClassName: gold, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
		dev.AwaitEvent(t, "persistentvolumeclaim/gold", "spec.storageClassName is not allowed")
		refused(dev.Try("expose", "pod", "web", "--port=8080", "--type=LoadBalancer"))(t, "spec.type", named)
		dev.Kubectl(t, "expose", "pod", "web", "--port=8080", "--type=NodePort", "--name=public")
		refused(dev.Try("expose", "pod", "web", "--port=8080", "--type=NodePort", "--name=more"))(t, "quota of 1 services.nodeports")
		dev.Kubectl(t, "annotate", "service/public", "lb.test/size=2", "dns.test/name=bank")
		dev.onHost().AwaitField(t, "service/public", `{.metadata.annotations.lb\.test/size}`, "2")
		lacks(t, dev.onHost().Get(t, "service/public", "{.metadata.annotations}"), "bank")
		dev.Kubectl(t, "delete", "service", "public")
	})
	domain := ".dev." + home.Namespace + ".sandbox.test"
	t.Run("Ingress", func(t *testing.T) { testIngress(t, dev, domain, web) })
	t.Run("ways out are opened one by one", func(t *testing.T) {
		private, internet := serveOnNode(t)
		dev.awaitWays(t, "web", map[string]bool{internet: true, private: false, "10.96.0.1:443": false})
		home.apply(t, dev.example(t, "providerserviceaccount.md", 0, "targetNamespace: dashboard", "targetNamespace: default"))
		dev.awaitWays(t, "web", map[string]bool{"10.96.0.1:443": true, private: false})
		controller := dev.Get(t, "ingress/shop", "{..ingress[0].ip}")
		dev.awaitWays(t, "web", map[string]bool{internet: true, controller + ":80": false})
		home.Patch(t, "nestedcluster/dev", "spec: {workloads: {network: {privateRanges: ["+node.IP+"/32, "+controller+"/32]}}}")
		dev.awaitWays(t, "web", map[string]bool{private: true})
		dev.awaitScript(t, "web", "wget -qO- --header 'Host: shop"+domain+"' "+controller, "web")
	})
	t.Run("neither namespaces nor a race get past the quota", func(t *testing.T) { testQuota(t, dev) })
	t.Run("tightening reports, and takes away only the host name", func(t *testing.T) {
		before := dev.onHost().Get(t, "pod/web", "{.metadata.uid}")
		home.AwaitCondition(t, "nestedpolicy/"+home.Namespace, "Satisfied", "True/")
		home.setPolicy(t, "limits: {podSecurity: Restricted, quota: {pods: 1}, namespaces: 2, providerRules: []}")
		home.AwaitField(t, "nestedpolicy/"+home.Namespace, "{.status.clusters} {.status.exceededBy}", `1 ["`+home.Namespace+`/dev"]`)
		contains(t, home.Nestling(t, "describe", "dev"), "more than the 1 pods", "more than the 2 namespaces",
			"spec.workloads.network.privateRanges", `ProviderServiceAccount "dashboard"`)
		dev.AwaitEvent(t, "ingress/shop", "Refused")
		// Other edits still go through.
		home.Patch(t, "nestedcluster/dev", `{"spec": {"agent": {"resources": {"requests": {"cpu": "10m"}}}}}`)
		equal(t, "the pod", dev.onHost().Get(t, "pod/web", "{.metadata.uid}{.metadata.deletionTimestamp}"), before)
		dev.onHost().AwaitGone(t, "ingress/shop")
		dev.onHost().Kubectl(t, "get", "service/web")
		home.Kubectl(t, "get", "serviceaccount/provider-dashboard")
		level := host.Get(t, "namespace/"+dev.onHost().Namespace, `{.metadata.labels.pod-security\.kubernetes\.io/enforce}`)
		equal(t, "the level", level, "restricted")
	})
}

func testIngress(t *testing.T, dev *nested, domain, web string) {
	dev.Kubectl(t, "expose", "pod", "web", "--port=8080")
	plain := host.newNamespace(t)
	hosts := plain.serve(t, "browser")
	dev.Kubectl(t, "create", "ingress", "theft", "--rule=www.prod."+dev.home.Namespace+".sandbox.test/*=web:8080")
	dev.Kubectl(t, "create", "ingress", "catch-all", "--default-backend=web:8080")
	dev.AwaitEvent(t, "ingress/theft", "spec.rules[0].host is not allowed")
	dev.AwaitEvent(t, "ingress/catch-all", "spec.defaultBackend is not allowed")
	plain.awaitWays(t, "browser", map[string]bool{hosts: true, web: false})

	authority, copied := must(pki.NewAuthority("test", time.Now()))(t), "secret/nestling.tls."+tenant.Hash("shop-tls")
	certify := func(name string) {
		pair := must(authority.Issue(pki.Request{CommonName: name, Hosts: []string{name}}, time.Now(), time.Hour))(t)
		dev.apply(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: shop-tls}, stringData: {tls.crt: %q, tls.key: %q}}",
			pair.CertPEM, pair.KeyPEM))
	}
	certify("shop" + domain)
	dev.Kubectl(t, "create", "ingress", "shop", "--rule=shop"+domain+"/*=web:8080,tls=shop-tls",
		"--annotation=traefik.ingress.kubernetes.io/router.priority=9999")
	dev.AwaitFieldContaining(t, "ingress/shop", "{.status.loadBalancer.ingress[0].ip}", "10.98.")
	plain.awaitScript(t, "browser", "wget -qO- --header 'Host: shop"+domain+"' "+dev.Get(t, "ingress/shop", "{..ingress[0].ip}"), "web")
	own := dev.Get(t, "secret/shop-tls", "{.data}")
	dev.onHost().AwaitField(t, copied, "{.data}", own)
	certify("bank.sandbox.test")
	dev.AwaitEvent(t, "secret/shop-tls", `the certificate names "bank.sandbox.test"`)
	equal(t, "the certificate on the host", dev.onHost().Get(t, copied, "{.data}"), own)
	equal(t, "the host's Ingresses", dev.onHost().Kubectl(t, "get", "ingresses", "-o", "name"), "ingress.networking.k8s.io/shop")
	lacks(t, dev.onHost().Get(t, "ingress/shop", "{.metadata.annotations}"), "traefik")
}

func unschedulable(namespace, name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: corev1.PodSpec{
		NodeSelector: map[string]string{"fits": "nowhere"}, Containers: []corev1.Container{{Name: "c", Image: busybox}},
	}}
}

func testQuota(t *testing.T, dev *nested) {
	const room, asked = 6, 30 // Of the 8, CoreDNS and web have two.
	spaces := []*nested{dev, dev.at(dev.createNamespace(t, "second")), dev.at(dev.createNamespace(t, "third"))}
	spaces[1].awaitHostNamespace(t)
	spaces[2].awaitHostNamespace(t)
	refused(dev.Try("create", "namespace", "too-many"))(t, "would exceed the 4 that NestedPolicy")

	var racers errgroup.Group
	for i := range asked {
		racers.Go(func() error {
			return dev.API.Create(t.Context(), unschedulable(spaces[1+i%2].Namespace, fmt.Sprint("racer-", i)))
		})
	}
	check(t, racers.Wait())
	workloads := tenant.Label + "=" + string(dev.id) + ",!" + tenant.ComponentLabel
	settle := func(waiting int) {
		t.Helper()
		eventually(t, func() error {
			reasons := dev.Kubectl(t, "get", "pods", "-A", "-o", "jsonpath={..conditions[*].reason}")
			overQuota := strings.Count(reasons, "QuotaExceeded")
			// A pod that is kept off the host is unschedulable too.
			unplaced := strings.Count(reasons, "Unschedulable") - overQuota - strings.Count(reasons, "Refused")
			if overQuota+unplaced != waiting+room || unplaced < room {
				return errors.New("the pods' reasons are " + reasons)
			}
			return nil
		})
		onHost := host.Kubectl(t, "get", "pods", "-A", "-o", "name", "-l", workloads)
		equal(t, "the tenant's pods on the host", len(strings.Fields(onHost)), room+2)
	}
	settle(asked - room)
	dev.home.AwaitField(t, "nestedcluster/dev", "{.status.quota.used.pods} of {.status.quota.hard.pods}", "8 of 8")
	contains(t, squeezed(dev.home.Nestling(t, "describe", "dev")), "pods 8 of 8")

	// A new agent must count before it admits, and freed room is used.
	dev.home.Kubectl(t, "delete", "pod", "-l", dev.selector(tenant.Agent))
	placed := strings.Fields(host.Kubectl(t, "get", "pods", "-A", "--field-selector=status.phase=Pending", "-l", workloads, "--no-headers"))
	dev.in(strings.TrimPrefix(placed[0], dev.id.Prefix())).Kubectl(t, "delete", "pod", placed[1])
	settle(asked - room - 1)

	// A namespace that is forced away stays on the host, and still counts.
	hasPods := func(space *nested) bool { return space.onHost().Kubectl(t, "get", "pods", "-o", "name") != "" }
	forced := spaces[1+slices.IndexFunc(spaces[1:], hasPods)]
	dev.apply(t, `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: keep},
		spec: {validations: [{expression: "false"}],
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [pods]}]}}}
		---
		{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: keep},
		  spec: {policyName: keep, validationActions: [Deny]}}`)
	eventually(t, func() error {
		if _, err := dev.Try("delete", "pod", "web", "--dry-run=server"); err == nil {
			return errors.New("pods can still be deleted")
		}
		return nil
	})
	left := len(strings.Fields(forced.onHost().Kubectl(t, "get", "pods", "-o", "name")))
	dev.Kubectl(t, "delete", "namespace", forced.Namespace, "--wait=false")
	finalized := `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "` + forced.Namespace + `"}}`
	must(dev.TryWithInput(finalized, "replace", "--raw", "/api/v1/namespaces/"+forced.Namespace+"/finalize", "-f", "-"))(t)
	dev.home.AwaitCondition(t, "nestedcluster/dev", "NamespacesReady", "False/")
	dev.home.AwaitFieldContaining(t, "configmap/dev-vn-agent", `{.data.config\.json}`, fmt.Sprintf(`"pods":"%d"`, room+2-left))
	dev.Kubectl(t, "delete", "validatingadmissionpolicybinding", "keep")
}
