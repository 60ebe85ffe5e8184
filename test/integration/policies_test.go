package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"nestling.example/nestling/tenant"
)

const (
	hostQuota  = "resourcequota/nestling"
	hostEgress = "networkpolicy/nestling-egress"
)

func limitPath(name string) string {
	return `{.metadata.annotations.limit\.nestling\.cluster\.x-k8s\.io/` + name + "}"
}

// putPolicy adds a policy for the namespaces whose label policies names this one.
func (c cluster) putPolicy(suffix, spec string) string {
	c.t.Helper()
	c.apply(`{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedPolicy, metadata: {name: %[1]s-%[2]s},
		spec: {namespaceSelector: {matchLabels: {policies: %[1]s}}, %[3]s}}`, c.namespace, suffix, spec)
	return "nestedpolicy/" + c.namespace + "-" + suffix
}

// endSoon shortens the lifetime of the cluster, which must not end in the past, and returns the new end.
func (c cluster) endSoon() time.Time {
	c.t.Helper()
	created, err := time.Parse(time.RFC3339, c.get(capiCluster, "{.metadata.creationTimestamp}"))
	c.Expect(err).NotTo(gomega.HaveOccurred())
	var seconds int
	c.Eventually(func() error {
		seconds = max(int(time.Since(created).Seconds())+4, 12)
		return c.try("patch", infra, "--type=merge", "-p", fmt.Sprintf(`{"spec": {"lifecycle": {"deleteAfterSeconds": %d}}}`, seconds))
	}).Should(gomega.Succeed())
	return created.Add(time.Duration(seconds) * time.Second)
}

func TestLimitsOutlastTheirPolicyAndWhatIsEnforcedAddsUp(t *testing.T) {
	t.Parallel()
	dev := newHollowTenant(t, "", "")
	home, inside := dev.home, dev.onHost()
	ownNamespace, record := "namespace/"+home.namespace, "configmap/nestling-policies-"+home.namespace
	system, selector := home.in("nestling-system"), limitPath("node-selector")
	expectLimits := func(pods, nodes string) {
		t.Helper()
		inside.await(hostQuota, "{.spec.hard.pods}", pods)
		inside.await("namespace/"+inside.namespace, selector, nodes)
	}
	pick := func(value string) { home.patch(ownNamespace, "{metadata: {labels: {policies: %s}}}", value) }
	pick(home.namespace)
	team := home.putPolicy("z", "limits: {quota: {pods: 7}, podSecurity: Privileged}, enforce: {workloads: {nodeSelector: {pool: a}}}")
	expectLimits("7", "pool=a")
	system.awaitExists(record)

	t.Log("of two that tie, the older keeps the cluster, and both are enforced")
	second := home.putPolicy("a", "limits: {quota: {pods: 8}}, "+
		"enforce: {closedRanges: [198.51.100.0/24], workloads: {nodeSelector: {pool: b, disk: b}}}")
	home.awaitCondition(team, "Tied", "True/")
	home.awaitCondition(second, "Tied", "True/")
	expectLimits("7", "disk=b,pool=a")
	inside.awaitContaining(hostEgress, "{.spec}", "198.51.100.0/24")
	home.patch(second, "{spec: {priority: -1, limits: null}}")
	home.await(team, "{.status.conditions[*].type}", "Satisfied")

	expectKept := func() {
		t.Helper()
		home.awaitCondition(infra, "WithinPolicy", "False/PolicyGone")
		home.Expect(home.get(infra, "{.status.policyName} {.status.quota.hard.pods}")).To(gomega.Equal(home.namespace + "-z 7"))
		expectLimits("7", "disk=b,pool=a")
		home.Expect(inside.get(hostEgress, "{.spec}")).To(hold("198.51.100.0/24"))
	}
	t.Log("the namespace loses its label")
	pick("null")
	expectKept()
	home.Expect(home.submit("{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedCluster, metadata: {name: new}, " +
		"spec: {workloads: {podSecurity: Privileged}}}")).To(failWith("spec.workloads.podSecurity", "built-in"))
	pick(home.namespace)
	home.awaitCondition(infra, "WithinPolicy", "True/")

	t.Log("the policies are deleted, and the NestedCluster is made again")
	home.delete(team)
	expectKept()
	home.delete(second)
	home.delete(infra)
	home.awaitGone(infra)
	home.putInfra("")
	home.awaitCondition(infra, "NamespacesReady", "True/")
	expectKept()

	t.Log("the host's admin releases it")
	system.delete(record)
	expectLimits("500", "")
	home.awaitCondition(infra, "WithinPolicy", "True/")

	t.Log("a policy that only enforces goes, while another has the limits")
	home.setPolicy("quota: {pods: 9}")
	enforce := func(suffix, pool string) string {
		t.Helper()
		name := home.putPolicy(suffix, "enforce: {workloads: {nodeSelector: {pool: "+pool+"}}}")
		expectLimits("9", "pool="+pool)
		system.awaitContaining(record, "{.data}", home.namespace+"-"+suffix)
		home.awaitCondition(infra, "WithinPolicy", "True/")
		return name
	}
	expectEnforced := func(suffix, pool string) {
		t.Helper()
		home.awaitCondition(infra, "WithinPolicy", `keeps what NestedPolicy "`+home.namespace+"-"+suffix+`" enforced`)
		home.awaitCondition(infra, "WithinPolicy", "False/PolicyGone")
		expectLimits("9", "pool="+pool)
	}
	safe := enforce("safe", "c")
	pick("null")
	expectEnforced("safe", "c")
	pick(home.namespace)
	home.awaitCondition(infra, "WithinPolicy", "True/")
	home.delete(safe)
	expectEnforced("safe", "c")

	t.Log("a new policy takes its place, and is released in its turn")
	home.delete(enforce("next", "d"))
	expectEnforced("next", "d")
	system.kubectl("delete", record)
	expectLimits("9", "")
	home.awaitCondition(infra, "WithinPolicy", "True/")
}

func TestNoLabelOrAnnotationOfAnOwnersGetsPastAPolicy(t *testing.T) {
	dev := newHollowTenant(t, "lifecycle: {sleepAfterIdleSeconds: 3600, deleteAfterSeconds: 600}", "")
	home, inside := dev.home, dev.onHost()
	home.kubectl("create", "rolebinding", "owner", "--clusterrole=nestling-operator", "--user=owner")
	home.awaitOutput("yes", "auth", "can-i", "patch", "nestedclusters", "--as=owner")
	asOwner := func(args ...string) { home.kubectl(append(args, "--as=owner")...) }
	most := 100
	expectPolicyToHold := func(under string) {
		t.Helper()
		t.Log(under)
		most--
		home.setPolicy(fmt.Sprintf("sleepAfterIdleSeconds: 3600, deleteAfterSeconds: 3600, quota: {pods: %d}", most))
		inside.await(hostQuota, "{.spec.hard.pods}", fmt.Sprint(most))
	}
	expectPolicyToHold("at first")
	counted := home.get(controlPlane, "{.status.lastActivity.time}")
	home.Expect(counted).NotTo(gomega.BeEmpty())

	const own = tenant.Domain + "/"
	for _, object := range []string{capiCluster, infra, controlPlane} {
		asOwner("label", object, own+"pool=none", own+"policies-of="+home.namespace, tenant.Label+"=another",
			"cluster.x-k8s.io/watch-filter=x")
		asOwner("annotate", object, "--overwrite", "cluster.x-k8s.io/managed-by=someone", own+"template=x", own+"checked-out-by=a/b",
			own+"retained=true", own+"waiting-for=x", own+"deletion-policy=Retain", tenant.LimitAnnotation("storage-classes")+"=.*")
	}
	asOwner("label", infra, "--overwrite", "cluster.x-k8s.io/cluster-name=another")
	home.Expect(home.submit(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {policies.json: '[{"metadata": {"name": "forged"}}]'},
		metadata: {name: nestling-policies-%[1]s, labels: {app.kubernetes.io/managed-by: nestling, %[2]spolicies-of: %[1]s}}}`,
		home.namespace, own), "--as=owner")).To(gomega.Succeed())
	expectPolicyToHold("managed-by, and Nestling's own labels and annotations")
	home.Expect(home.try("label", "configmap/dev-vn-agent", tenant.Label+"-", "--as=owner")).To(failWith("this ConfigMap is Nestling's"))
	home.patch(controlPlane, "{metadata: {annotations: {%swake: now}}}", own)
	home.await(controlPlane, "{.status.lastActivity.cause}", "a request to wake it")
	home.Expect(home.get(controlPlane, "{.status.conditions[*].type}")).To(hold("CanSleep"), "the pool's label must not end the count")

	for _, object := range []string{capiCluster, infra, controlPlane} {
		asOwner("annotate", object, "cluster.x-k8s.io/paused=")
		home.awaitCondition(object, "Paused", "True/")
		expectPolicyToHold("a pause of " + object)
		asOwner("annotate", object, "cluster.x-k8s.io/paused-")
	}

	home.patch(capiCluster, "{spec: {infrastructureRef: {name: another}}}")
	home.awaitCondition(infra, "Ready", "False/WaitingForCluster")
	expectPolicyToHold("a Cluster that names another NestedCluster")
	home.patch(capiCluster, "{spec: {infrastructureRef: {name: dev}}}")

	t.Log("a paused control plane keeps the cluster from its deletion, and not from its end")
	asOwner("annotate", controlPlane, "cluster.x-k8s.io/paused=")
	home.awaitCondition(controlPlane, "Paused", "True/")
	home.stepToExpiry(infra)
	home.awaitCondition(infra, "Ready", "False/Expired")
	home.Expect(home.get("deployment/dev-vn-agent", "{.spec.replicas}")).To(gomega.Equal("0"))
	home.Expect(home.get(capiCluster, "{.metadata.deletionTimestamp}")).To(gomega.BeEmpty())
	asOwner("annotate", controlPlane, "cluster.x-k8s.io/paused-")
	home.awaitGone(capiCluster)
}

// serve writes an Ingress on the host, as a hollow tenant's agent would.
func (n nested) serve(name, hostname string) string {
	n.home.t.Helper()
	n.onHost().apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, labels: {%s: %s}},
		spec: {rules: [{host: %s}]}}`, name, tenant.Label, n.id, hostname)
	return "ingress/" + name
}

func TestATighterPolicyReachesASleepingOrPausedTenant(t *testing.T) {
	t.Parallel()
	dev := newHollowTenant(t, "", "")
	home, inside := dev.home, dev.onHost()
	namespace := "namespace/" + inside.namespace
	const level = `{.metadata.labels.pod-security\.kubernetes\.io/enforce}`
	home.setPolicy(`hostnames: ["*.{cluster}.{namespace}.a.test", "*.{cluster}.{namespace}.b.test", "*.{cluster}.{namespace}.c.test"],
		issuerURLs: ["https://a.test"]`)
	home.patch(controlPlane, "{spec: {apiServer: {serviceAccountIssuer: {}}}}")
	issuer, system := "configmap/"+dev.id.IssuerConfigMap(), home.in("nestling-system")
	system.awaitExists(issuer)
	inside.awaitContaining(namespace, limitPath("hostnames"), `c\.test`)
	under := func(domain string) string { return "www.dev." + home.namespace + "." + domain + ".test" }
	first, second, third := dev.serve("a", under("a")), dev.serve("b", under("b")), dev.serve("c", under("c"))
	kept := inside.identity(third)

	t.Log("asleep")
	home.patch(controlPlane, "{spec: {replicas: 0}}")
	home.awaitCondition(infra, "NamespacesReady", "False/Asleep")
	home.setPolicy(`hostnames: ["*.{cluster}.{namespace}.b.test", "*.{cluster}.{namespace}.c.test"], quota: {pods: 9},
		storageClasses: [a, b], issuerURLs: ["https://a.test"]`)
	home.patch("nestedpolicy/"+home.namespace, "{spec: {enforce: {closedRanges: [198.51.100.0/24]}}}")
	inside.awaitGone(first)
	inside.await(hostQuota, "{.spec.hard.pods}", "9")
	inside.await(namespace, limitPath("storage-classes"), "^(a|b)$")
	inside.awaitContaining(hostEgress, "{.spec}", "198.51.100.0/24")

	t.Log("paused")
	home.patch(capiCluster, "{spec: {paused: true}}")
	home.awaitCondition(infra, "Paused", "True/")
	home.awaitCondition(controlPlane, "Paused", "True/")
	home.Expect(system.exists(issuer)).To(gomega.BeTrue())
	home.setPolicy(`hostnames: ["*.{cluster}.{namespace}.c.test"], storageClasses: [b, c], podSecurity: Restricted, namespaces: 7`)
	home.awaitContaining("configmap/dev-vn-agent", `{.data.config\.json}`, `"namespaces":7`)
	inside.awaitGone(second)
	system.awaitGone(issuer)
	inside.await(namespace, level+" "+limitPath("storage-classes"), "restricted ^(b)$")
	home.Expect(inside.identity(third)).To(gomega.Equal(kept))
	home.patch(capiCluster, "{spec: {paused: false}}")
}

func TestARunningTenantIsHeldToItsHostNamesAndItsDemandedEnd(t *testing.T) {
	t.Parallel()
	domain := unique("shared") + ".test"
	limits := fmt.Sprintf(`hostnames: ["*.%s"], deleteAfterSeconds: 3600`, domain)
	home := newHome(t, "")
	home.setPolicy(limits)
	dev := home.declare("lifecycle: {deleteAfterSeconds: 3600, deleteAfterIdleSeconds: 240, ignoredUsers: [kubernetes-admin]}", "").open()
	// Its Jobs never have a pod that could be seen running.
	dev.apply(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: tick}, spec: {schedule: "* * * * *", jobTemplate: {spec: {
		suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: c, image: app.test/app}]}}}}}}`)
	dev.startPod("web")
	ask := func(name string) string {
		dev.apply("{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s}, spec: {rules: [{host: %[1]s.%s}]}}",
			name, domain)
		return "ingress/" + name
	}

	t.Log("a name belongs to the tenant that had it first")
	other := newHollowTenant(t, "", "")
	other.home.setPolicy(fmt.Sprintf(`hostnames: ["*.%s"]`, domain))
	other.onHost().awaitContaining("namespace/"+other.onHost().namespace, limitPath("hostnames"), "shared")
	theirs, own := other.serve("shop", "shop."+domain), ask("blog")
	held := other.onHost().identity(theirs)
	dev.onHost().awaitExists(own)
	wanted := ask("shop")
	dev.awaitEvent(wanted, "another cluster on the host has the name")
	dev.onHost().awaitGone(wanted)
	dev.Expect(other.onHost().identity(theirs)).To(gomega.Equal(held))
	removals := []string{"get", "events", "--field-selector=reason=HostnameRefused", "-o", "name"}
	dev.Expect(home.kubectl(removals...)).To(gomega.BeEmpty(), "the host has had a second copy")
	other.onHost().delete(theirs)
	dev.onHost().awaitExists(wanted)

	t.Log("an API's name is kept from every tenant, and an API takes no name that is served")
	testAPIHostname(dev, other, domain)

	t.Log("a name that the policy takes away is no longer served")
	home.setPolicy(fmt.Sprintf(`hostnames: [shop.%s], deleteAfterSeconds: 3600`, domain))
	dev.onHost().awaitGone(own)
	dev.awaitEvent(own, "is not among what NestedPolicy")

	t.Log("a CronJob's run is a use")
	home.await(controlPlane, "{.status.lastActivity.cause}", "a new Job in the namespace default")

	t.Log("an end in the past is refused, and a pause does not put off one that is demanded")
	home.Expect(home.try("patch", infra, "--type=merge", "-p", `{"spec": {"lifecycle": {"deleteAfterSeconds": 10}}}`)).
		To(failWith("spec.lifecycle.deleteAfterSeconds", "in the past"))
	home.patch(capiCluster, "{spec: {paused: true}}")
	home.awaitCondition(infra, "Paused", "True/")
	end := home.endSoon()
	dev.onHost().awaitGone("pod/web")
	dev.Expect(time.Now()).To(gomega.BeTemporally(">=", end))
	home.awaitCondition(infra, "Ready", "False/Expired")
	dev.Expect(home.get(capiCluster, "{.metadata.deletionTimestamp}")).To(gomega.BeEmpty())

	t.Log("with a longer lifetime it runs again")
	home.patch(infra, "{spec: {lifecycle: {deleteAfterSeconds: 3600}}}")
	home.patch(capiCluster, "{spec: {paused: false}}")
	dev.startPod("again")
}
