package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/semver"
	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
	"nestling.example/nestling/test/harness"
)

// This one is not parallel, because its parts crash the manager.
func TestOperationsResumeAfterTheManagerCrashes(t *testing.T) {
	needsSandbox(t)
	bucket := startBucket(t)
	operations := map[string]func(*testing.T){
		"availability and upgrade": testAvailability,
		"backup and restore":       func(t *testing.T) { testBackups(t, bucket) },
		"sleep and retention":      testSleep,
		"stored formats":           func(t *testing.T) { testStoredFormats(t, bucket) },
	}
	if semver.Compare(kubernetes, version.Kubernetes) > 0 {
		operations["upgrades to the host's version"] = testUpgradesToTheHostsVersion
	}
	for name, operation := range operations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			operation(t)
		})
	}
}

// etcdClient reaches one of the tenant's etcd members, as its API server would.
func (n *nested) etcdClient(t testing.TB) *etcd.Client {
	t.Helper()
	secret := func(name, key string) []byte { return []byte(n.home.secret(t, n.name+"-"+name, key)) }
	endpoint := n.home.forward(t, n.selector(tenant.Etcd), tenant.EtcdPort)
	connection := must(etcd.Dial(tenant.Cluster{Namespace: n.home.Namespace, Name: n.name}, []string{endpoint},
		secret("etcd-client-cert", "tls.crt"), secret("etcd-client-cert", "tls.key"), secret("etcd", "tls.crt")))(t)
	t.Cleanup(func() { _ = connection.Close() })
	return connection
}

func (n *nested) awaitMembers(t testing.TB, count int) (members map[int]etcd.Member) {
	t.Helper()
	n.home.awaitPods(t, n.selector(tenant.Etcd), count, workload.IsReady)
	n.awaitPlane(t, "EtcdMembersReady", "True/")
	connection := n.etcdClient(t)
	defer connection.Close()
	eventually(t, func() (err error) {
		members, err = connection.Members(t.Context())
		if err == nil && len(members) != count {
			err = fmt.Errorf("the members are %v", members)
		}
		return err
	})
	return members
}

func testAvailability(t *testing.T) {
	check(t, loadKubernetes(olderKubernetes))
	dev := tempHome(t).declare(t, "dev", "placement: {nodeSelector: {kubernetes.io/os: linux}}, version: "+olderKubernetes).ready(t)
	home := dev.home
	dev.start(t, "web", "")
	web := dev.onHost().Get(t, "pod/web", "{.metadata.uid}")
	writes := dev.startWriter(t)

	t.Log("etcd grows through learners")
	must(admitted(func() (string, error) {
		return home.Try("patch", "nestedcontrolplane/dev", "--type=merge", "-p", harness.Examples(t, "operations.md", "yaml")[0])
	}))(t)
	must(dev.tryEdit("nestedcluster", "agent: {replicas: 2}"))(t)
	dev.awaitPlane(t, "EtcdMembersReady", "False/Promoting")
	interruptManager(t)
	before := dev.awaitMembers(t, 3)
	home.awaitPods(t, dev.selector(tenant.APIServer), 2, workload.IsReady)
	equal(t, "the budgets", len(strings.Fields(home.Kubectl(t, "get", "poddisruptionbudgets", "-o", "name"))), 3)
	contains(t, dev.componentField(t, tenant.APIServer, ".spec.nodeSelector"), "linux")
	spreadOver := dev.componentField(t, tenant.Etcd, ".spec.topologySpreadConstraints[*].topologyKey")
	contains(t, spreadOver, corev1.LabelHostname, corev1.LabelTopologyZone)

	t.Log("both agents serve, and one syncs")
	testTwoAgents(t, dev)

	t.Log("a member that has lost its volume is replaced")
	home.Kubectl(t, "delete", "persistentvolumeclaim/data-dev-etcd-0", "pod/dev-etcd-0", "--wait=false")
	dev.awaitPlane(t, "EtcdMembersReady", "False/")
	eventually(t, func() error {
		if now := dev.awaitMembers(t, 3); now[0].ID == before[0].ID || now[1].ID != before[1].ID {
			return fmt.Errorf("the members were %v, and are %v", before, now)
		}
		return nil
	})

	t.Log("a version that never started is taken back")
	refused(dev.tryEdit("nestedcontrolplane", "version: "+minorsFrom(kubernetes, 1)))(t, "spec.version", "one minor version at a time")
	refused(dev.tryEdit("nestedcontrolplane", "version: "+minorsFrom(olderKubernetes, -1)))(t, "spec.version", "no way down")
	dev.edit(t, "version: "+kubernetes+"99")
	dev.awaitPlane(t, "VersionCurrent", "cannot pull the image")
	dev.edit(t, "version: "+olderKubernetes)
	dev.awaitPlane(t, "VersionCurrent", "True/")

	t.Log("the upgrade fails no client")
	abandoned := writes.abandoned.Load()
	dev.edit(t, "version: "+kubernetes)
	dev.awaitPlane(t, "VersionCurrent", "False/UpgradingAPIServer")
	interruptManager(t)
	dev.awaitPlane(t, "VersionCurrent", "True/")
	versions := home.Get(t, "nestedcontrolplane/dev", "{.status.version} {.status.versions[*].version}")
	equal(t, "the versions", versions, kubernetes+" "+kubernetes)
	running := home.Get(t, "deployment/dev-apiserver", "{..image}") + dev.Kubectl(t, "get", "--raw=/version")
	contains(t, running, "manager:"+kubernetes, `"gitVersion": "`+kubernetes)
	equal(t, "the writes given up during the upgrade", writes.abandoned.Load(), abandoned)
	refused(dev.tryEdit("nestedcontrolplane", "version: "+olderKubernetes))(t, "no way down")

	t.Log("all members restart with new addresses, and then leave one at a time")
	home.Kubectl(t, "delete", "pods", "-l", dev.selector(tenant.Etcd))
	dev.awaitMembers(t, 3)
	dev.edit(t, "replicas: 1, etcd: {replicas: 1}")
	interruptManager(t)
	dev.awaitMembers(t, 1)
	home.awaitNone(t, "pvc/data-dev-etcd-1", "pvc/data-dev-etcd-2", "pod/dev-etcd-1", "poddisruptionbudget/dev-etcd")
	writes.verify(t)
	equal(t, "the workload", dev.onHost().Get(t, "pod/web", "{.metadata.uid}"), web)
}

func testTwoAgents(t *testing.T, dev *nested) {
	agents := dev.home.awaitPods(t, dev.selector(tenant.Agent), 2, workload.IsReady)
	var leader int
	eventually(t, func() error {
		holder := dev.home.Get(t, "lease/dev-vn-agent", "{.spec.holderIdentity}")
		leader = slices.IndexFunc(agents, func(agent corev1.Pod) bool { return agent.Status.PodIP == holder })
		if leader < 0 {
			return fmt.Errorf("the Lease is held by %q", holder)
		}
		return nil
	})
	for i, agent := range agents {
		dev.home.Kubectl(t, "label", "pod", agent.Name, "agent="+agent.Name)
		address := "https://" + dev.home.forward(t, "agent="+agent.Name, tenant.AgentPort)
		apiServer := dev.agentClient(t, dev.keyPair(t, "kubelet-client-cert"))
		status, _ := httpGet(t, apiServer, address+"/containerLogs/default/web/web", "")
		equal(t, "logs from "+agent.Name, status, http.StatusOK)
		review := fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
			"request": {"uid": "1", "namespace": "default", "dryRun": false,
			"object": {"metadata": {"name": "via-%d"}, "spec": {"ports": [{"port": 80}]}}}}`, i)
		eventually(t, func() error {
			response, err := apiServer.Post(address+"/admit/services", "application/json", strings.NewReader(review))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if answer, _ := io.ReadAll(response.Body); !bytes.Contains(answer, []byte(`"patch"`)) {
				return fmt.Errorf("%s reserves no address: %s", agent.Name, answer)
			}
			return nil
		})
	}
	host.crash(t, box, &agents[leader])
	dev.start(t, "after", "")
}

func testSleep(t *testing.T) {
	dev := tempHome(t).declare(t, "dev", "version: "+kubernetes).ready(t)
	home := dev.home
	dev.start(t, "bare", "")
	dev.startDatabase(t)
	dev.Kubectl(t, "create", "service", "nodeport", "db", "--tcp=80")
	addresses := func() string {
		apiServer := home.Get(t, "service/dev-apiserver", "{.spec.clusterIP} ")
		return apiServer + dev.onHost().Get(t, "service/db", "{.spec.clusterIP} {..nodePort}")
	}
	before, marked := addresses(), tenant.Label+"="+string(dev.id)

	must(admitted(func() (string, error) { return home.Try("scale", "nestedcontrolplane/dev", "--replicas=0") }))(t)
	dev.awaitPlane(t, "Running", "False/Asleep")
	interruptManager(t)
	host.awaitNone(t, "pods", "--all-namespaces", "-l", marked)
	contains(t, squeezed(home.Nestling(t, "list")), "dev Asleep "+kubernetes)
	versions := home.Get(t, "nestedcontrolplane/dev", "{.status.version} {.status.versions[0].version}")
	equal(t, "the version while asleep", versions, kubernetes+" "+kubernetes)
	refused(home.TryNestling("backup", "dev"))(t, "set spec.backup")

	dev.edit(t, "replicas: 1")
	dev.AwaitField(t, "pod/bare", "{.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].ready}", "1 true")
	dev.awaitScript(t, "db-0", "cat /data/note", "kept")
	equal(t, "the addresses", addresses(), before)

	t.Log("Retain keeps the volumes, and only a cluster that asks for them gets them")
	must(dev.tryEdit("nestedcluster", "deletionPolicy: Retain"))(t)
	deleting := home.meanwhile("delete", "dev")
	home.AwaitFieldContaining(t, "cluster/dev", "{.metadata.deletionTimestamp}", "T")
	interruptManager(t)
	must(deleting())(t)
	host.awaitNone(t, "pods,services,clusterrolebindings", "--all-namespaces", "-l", marked)
	equal(t, "the claims", len(strings.Fields(host.Kubectl(t, "get", "pvc", "--all-namespaces", "-l", marked, "-o", "name"))), 2)
	again := home.declare(t, "dev", "version: "+kubernetes)
	again.awaitPlane(t, "Available", "False/VolumeRetained")
	home.Kubectl(t, "annotate", "pvc/data-dev-etcd-0", tenant.Domain+"/retained-")
	again.ready(t).awaitScript(t, "db-0", "cat /data/note", "kept")
	home.Nestling(t, "delete", "dev")
	host.awaitNone(t, "namespaces,pvc,secrets", "--all-namespaces", "-l", marked)
}
