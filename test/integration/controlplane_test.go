package integration

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/tenant"
	testhost "nestling.example/nestling/test/integration/internal/host"
)

const issuerLimit, withIssuer = `issuerURLs: ["https://id.test"]`, "serviceAccountIssuer: {}"

func (c cluster) awaitIssuer() string {
	c.t.Helper()
	c.awaitCondition(controlPlane, "IssuerPublished", "True/")
	return c.get(controlPlane, "{.status.serviceAccountIssuer}")
}

// discover asks nestling-issuer for an issuer's document.
func (c cluster) discover(issuer string) (string, error) {
	pods := c.in(config.Namespace).pods(map[string]string{"app.kubernetes.io/name": tenant.IssuerService})
	address, err := url.Parse(issuer + "/.well-known/openid-configuration")
	if err != nil || len(pods) == 0 {
		return "", err
	}
	address.Scheme, address.Host = "http", host.Address(pods[0].Status.PodIP, tenant.IssuerPort)
	response, err := http.Get(address.String())
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return string(content), err
}

func TestAClusterOfAnOldNameHasAnotherIssuer(t *testing.T) {
	t.Parallel()
	home := newHome(t, testhost.HollowLabel+": yes-it-is")
	home.setPolicy(issuerLimit)
	home.declare("", "apiServer: {"+withIssuer+"}")
	first := home.awaitIssuer()
	home.Expect(first).To(gomega.HavePrefix("https://id.test/" + home.namespace + "/dev/"))
	home.Eventually(home.discover).WithArguments(first).Should(hold(`"issuer":"` + first + `"`))

	t.Log("it keeps its own when its state is lost")
	home.awaitCondition(controlPlane, "Available", "True/")
	home.delete("secret/dev-state")
	home.Expect(home.secret("dev-state", `state\.json`)).To(hold(`"signing":"` + first + `"`))

	home.delete(capiCluster)
	home.awaitGone(capiCluster)
	home.declare("", "apiServer: {"+withIssuer+"}")
	second := home.awaitIssuer()
	home.Expect(second).NotTo(gomega.Equal(first))
	home.Eventually(home.discover).WithArguments(second).Should(hold(`"issuer":"` + second + `"`))
	for _, other := range []string{first, "https://id.test/" + home.namespace + "/dev"} {
		home.Expect(home.discover(other)).To(hold("404"))
	}
}

// putCABelowAParent gives the cluster a CA of the user's, and returns that CA's parent.
func (c cluster) putCABelowAParent() pki.Pair {
	c.t.Helper()
	parent, err := pki.NewAuthority("company", time.Now())
	c.Expect(err).NotTo(gomega.HaveOccurred())
	own, err := pki.NewAuthority("dev", time.Now())
	c.Expect(err).NotTo(gomega.HaveOccurred())
	signed, err := parent.CrossSign(own.CertPEM, own.KeyPEM, time.Now())
	c.Expect(err).NotTo(gomega.HaveOccurred())
	c.apply("{apiVersion: v1, kind: Secret, metadata: {name: dev-ca, labels: {cluster.x-k8s.io/cluster-name: dev}}, "+
		"stringData: {tls.crt: %q, tls.key: %q}}", slices.Concat(signed, parent.CertPEM), own.KeyPEM)
	return parent
}

// asAdminOf returns the tenant as it is seen with an admin's certificate from that CA.
func (n nested) asAdminOf(authority pki.Pair) cluster {
	n.t.Helper()
	pair, err := authority.Issue(pki.Request{CommonName: "other", Groups: []string{"system:masters"}, Client: true}, time.Now(), time.Hour)
	n.Expect(err).NotTo(gomega.HaveOccurred())
	file, err := clientcmd.Load([]byte(n.home.secret(kubeconfig.SecretName("dev"), kubeconfig.SecretKey)))
	n.Expect(err).NotTo(gomega.HaveOccurred())
	user := file.AuthInfos["dev-admin"]
	user.ClientCertificateData, user.ClientKeyData = pair.CertPEM, pair.KeyPEM
	content, err := clientcmd.Write(*file)
	n.Expect(err).NotTo(gomega.HaveOccurred())
	return n.using(string(content))
}

// fill stores Secrets of a megabyte until one is refused.
func (n nested) fill(most int) error {
	for range most {
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, GenerateName: "filler-", Labels: map[string]string{"filler": "yes"}},
			Data:       map[string][]byte{"data": make([]byte, 1e6)},
		}
		_, _ = rand.Read(secret.Data["data"])
		if err := n.api.Create(n.t.Context(), secret); err != nil {
			return err
		}
	}
	return nil
}

func TestATenantWithItsOwnCAAnIssuerAndLittleMemory(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	home.setPolicy(issuerLimit + ", extraArgs: [etcd-compaction-interval]")
	parent, store := home.putCABelowAParent(), home.backupStore()
	// What is deleted after the alarm has been lifted counts until the API server compacts, which it does every five minutes by default.
	const compactsOften = "extraArgs: [{name: etcd-compaction-interval, value: 10s}], "
	spec := "apiServer: {resources: {limits: {memory: 640Mi}}, " + compactsOften + withIssuer + "}, backup: {" + store + "}"
	dev := home.declare("", spec).open()
	issuer := home.awaitIssuer()

	t.Log("no client of its CA's parent is let in")
	dev.Expect(dev.asAdminOf(parent).try("get", "--raw=/api/v1/secrets")).
		To(gomega.MatchError(gomega.MatchRegexp("Unauthorized|Forbidden|logged in")))

	t.Log("no metric of the manager's has its address")
	families, err := metrics.Registry.Gather()
	dev.Expect(err).NotTo(gomega.HaveOccurred())
	dev.Expect(fmt.Sprint(families)).To(gomega.SatisfyAll(hold(`"clusters"`), gomega.Not(hold("dev-apiserver."+home.namespace))))

	t.Log("a restore as a new cluster of its name has its issuer")
	backup := dev.ask(controlplanev1.BackupAnnotation, "1")
	home.delete(capiCluster)
	home.awaitGone(capiCluster)
	dev = home.declare("", fmt.Sprintf("%s, restoreFrom: {name: %q, %s}", spec, backup, store)).open()
	dev.Expect(home.awaitIssuer()).To(gomega.Equal(issuer))

	t.Log("it can store no more than its memory holds, wakes even so, and can delete its way out")
	dev.startPod("web")
	// The manager lifts an alarm at once if defragmenting makes room.
	dev.Eventually(func() string {
		dev.Expect(dev.fill(150)).To(failWith("database space exceeded"))
		return home.get(controlPlane, `{.status.conditions[?(@.type=="EtcdSpaceAvailable")].reason}`)
	}).Should(gomega.Equal("QuotaAlarm"))
	home.awaitCondition(controlPlane, "EtcdSpaceAvailable", "False/QuotaAlarm/etcd has filled its quota of 64Mi")
	dev.sleep()
	home.patch(controlPlane, "{spec: {replicas: 1}}")
	dev.onHost().awaitCondition("pod/web", "Ready", "True/")
	home.awaitCondition(controlPlane, "EtcdSpaceAvailable", "False/QuotaAlarm")
	fillers := client.MatchingLabels{"filler": "yes"}
	dev.Expect(dev.api.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(dev.namespace), fillers)).To(gomega.Succeed())
	home.awaitCondition(controlPlane, "EtcdSpaceAvailable", "True/")
	dev.write("after")
}

func TestEveryPartHasAMemoryLimitAndACrashLoopIsNamed(t *testing.T) {
	t.Parallel()
	home := newHollowTenant(t, "", "").home
	type part struct{ workload, list string }
	limit := func(of part) string { return "{.spec.template.spec." + of.list + "[0].resources.limits.memory}" }
	parts := map[part]string{
		{"statefulset/dev-etcd", "containers"}: "1664Mi", {"deployment/dev-vn-agent", "containers"}: "2Gi",
		{"deployment/dev-apiserver", "initContainers"}: "3584Mi", {"deployment/dev-apiserver", "containers"}: "1664Mi",
	}
	for part, want := range parts {
		home.await(part.workload, limit(part), want)
	}

	t.Log("a controller manager that is ready between two crashes is not available")
	pod := home.pods(tenant.Cluster{Namespace: home.namespace, Name: "dev"}.Selector(tenant.APIServer))[0]
	restartAt := func(start time.Time) {
		before, status := pod.DeepCopy(), &pod.Status.ContainerStatuses[0]
		status.RestartCount, status.State.Running.StartedAt = 1, metav1.NewTime(start)
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
			ExitCode: 1, Message: "bad flag", StartedAt: metav1.NewTime(start.Add(-time.Minute)), FinishedAt: metav1.NewTime(start),
		}
		home.Expect(host.Status().Patch(t.Context(), &pod, client.MergeFrom(before))).To(gomega.Succeed())
	}
	restartAt(time.Now())
	home.awaitCondition(controlPlane, "Available", "False/Crashing/pod "+pod.Name+" exits with code 1: bad flag")
	restartAt(time.Now().Add(-time.Minute))
	home.awaitCondition(controlPlane, "Available", "True/")

	t.Log("a policy's ceiling caps the limits, and the quota goes down with them")
	home.setPolicy("controlPlane: {resources: {memory: 1Gi}}")
	for part := range parts {
		home.await(part.workload, limit(part), "1Gi")
	}
	home.awaitContaining("statefulset/dev-etcd", "{.spec.template.spec.containers[0].args}", "--quota-backend-bytes=134217728")

	t.Log("a namespace's own limit holds")
	home.apply("{apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: [{type: Container, max: {memory: 1Gi}}]}}")
	for part := range parts {
		home.Eventually(func() string {
			home.patch(capiCluster, "{metadata: {annotations: {look: %s}}}", unique("now"))
			return home.get(part.workload, limit(part))
		}).Should(gomega.BeEmpty())
	}
}

func TestNeitherAJoinTokenNorAConsentToAbandonNodesLastsForGood(t *testing.T) {
	t.Parallel()
	home := newHome(t, testhost.HollowLabel+": yes-it-is")
	home.setPolicy("nodeTypes: [Dedicated]")
	const token = "abcdef.0123456789abcdef"
	home.apply("{apiVersion: v1, kind: Secret, metadata: {name: join, labels: {cluster.x-k8s.io/cluster-name: dev}}, "+
		"stringData: {token: %s}}", token)
	home.declare("nodes: {type: Dedicated, bootstrapTokenSecretRef: {name: join}}, "+
		"expose: {type: NodePort, hostname: dev.test}, controlPlaneEndpoint: {host: dev.test, port: 443}", "")
	home.awaitCondition(controlPlane, "VersionCurrent", "True/")

	home.awaitContaining("configmap/dev-join-tokens", "{.data}", tenant.Hash(token))
	home.patch("configmap/dev-join-tokens", "{data: {%q: '2001-01-01T00:00:00Z'}}", tenant.Hash(token))
	home.awaitCondition(infra, "BootstrapTokenReady",
		"False/Unusable/spec.nodes.bootstrapTokenSecretRef: the token has expired at 2001-01-02T00:00:00Z")

	// Its API does not answer, so it may have nodes.
	annotate := func(edit string) error {
		return home.try("annotate", "--overwrite", controlPlane, tenant.Domain+"/"+edit)
	}
	home.Expect(annotate("rotate-ca=1")).To(failWith("abandon-nodes=true"))
	home.Expect(annotate("abandon-nodes=true")).To(gomega.Succeed())
	home.Expect(annotate("rotate-ca=1")).To(gomega.Succeed())
	home.Expect(annotate("rotate-ca=2")).To(failWith("abandon-nodes=true#", "its value has allowed one change already"))
	home.Expect(home.try("scale", controlPlane, "--replicas=0")).To(failWith("its value has allowed one change already"))
	home.Expect(annotate("abandon-nodes=true#2")).To(gomega.Succeed())
	home.Expect(home.try("scale", controlPlane, "--replicas=0")).To(gomega.Succeed())
}

func TestBothStatsPodsOfARolloutAreTrusted(t *testing.T) {
	t.Parallel()
	system := onHost(t).in(config.Namespace)
	trusted := func() string { return system.get("configmap/"+tenant.StatsTrust, `{.data.ca\.crt}`) }
	system.awaitExists("configmap/" + tenant.StatsTrust)
	first := trusted()
	// Without labels, no agent of another test reaches it.
	second := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: config.Namespace, Name: unique("stats")}}
	second.Spec = system.pods(map[string]string{"app.kubernetes.io/name": tenant.StatsService})[0].Spec
	second.Spec.NodeName = ""
	system.Expect(host.Create(t.Context(), second)).To(gomega.Succeed())
	defer system.delete("pod/" + second.Name)
	system.awaitCondition("pod/"+second.Name, "Ready", "True/")
	system.Expect(trusted()).To(gomega.HaveSuffix(first))
	system.Expect(strings.Count(trusted(), "BEGIN")).To(gomega.Equal(strings.Count(first, "BEGIN") + 1))
}
