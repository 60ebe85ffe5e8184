package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/tenant"
)

const faultSandbox = "e2e-faults"

// startTwoNodes returns a host of two nodes that lasts as long as the test. The manager stays on the first.
func startTwoNodes(t *testing.T) (*sandbox.Sandbox, *cluster) {
	second, admin := startSecondSandbox(t, faultSandbox, "--kubernetes-version", kubernetes, "--parts=provider")
	onFirstNode := `{"spec": {"template": {"spec": {"nodeName": "` + node.First.Name + `"}}}}`
	admin.in("nestling-system").Patch(t, "deployment/nestling-manager", onFirstNode)
	runSandbox(t, faultSandbox, "up", "--nodes=2", "--parts=provider")
	admin.AwaitCondition(t, "node/"+node.Second.Name, "Ready", "True/")
	return second, admin
}

// smallVolumeFor gives a coming claim a file system of its own, and returns the namespace of the pod "disk", which has it at /disk.
func (c *cluster) smallVolumeFor(t testing.TB, claim string) *cluster {
	disk := c.newNamespace(t)
	disk.apply(t, `{apiVersion: v1, kind: Pod, metadata: {name: disk},
		spec: {nodeName: `+node.First.Name+`, volumes: [{name: v, emptyDir: {medium: Memory, sizeLimit: 2Gi}}],
		containers: [{name: c, image: BUSYBOX, `+idle+`, volumeMounts: [{name: v, mountPath: /disk}]}]}}`)
	disk.awaitReady(t, "disk")
	c.apply(t, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: small},
		spec: {capacity: {storage: 100Gi}, accessModes: [ReadWriteOnce],
		storageClassName: standard, claimRef: {namespace: %s, name: %s},
		  local: {path: "/var/lib/kubelet/pods/%s/volumes/kubernetes.io~empty-dir/v"},
		nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}}`,
		c.Namespace, claim, disk.Get(t, "pod/disk", "{.metadata.uid}"), node.First.Name))
	return disk
}

// saboteur makes the faults of one tenant, whose first etcd member is on the small volume.
type saboteur struct {
	*nested
	t      *testing.T
	box    *sandbox.Sandbox
	random *rand.Rand
	writes *writer
	runs   *runCounter
	disk   *cluster
	// nodes is held by whoever needs both nodes' networks and runtimes.
	nodes *sync.RWMutex
}

type fault struct {
	name string
	// weight is how often it comes in each round but the first. Those that take long come seldom.
	weight int
	make   func(saboteur)
}

// target is a part that must do its work again before its next fault.
type target struct {
	name          string
	awaitRecovery func(saboteur)
	faults        []fault
}

var targets = []target{
	{"manager", saboteur.awaitManager, []fault{{"kill the manager", 1, func(s saboteur) { s.home.crashManager(s.t, s.box) }}}},
	{"agents", saboteur.awaitARun, []fault{
		{"kill an agent", 1, func(s saboteur) { s.kill(tenant.Agent, 1, isRunning) }},
		{"cut the agent from the host", 1, func(s saboteur) { s.cutAgentFrom(s.home.in("default"), "service/kubernetes") }},
		{"cut the agent from the tenant", 1, func(s saboteur) { s.cutAgentFrom(s.home, "service/dev-apiserver") }},
	}},
	{"API servers", func(s saboteur) { s.readyPods(tenant.APIServer, 2) }, []fault{
		{"kill an API server", 1, func(s saboteur) { s.kill(tenant.APIServer, 1, workload.IsReady) }},
	}},
	{"etcd", func(s saboteur) { s.readyPods(tenant.Etcd, 3) }, []fault{
		{"kill an etcd member", 4, func(s saboteur) { s.kill(tenant.Etcd, 3, workload.IsReady) }},
		{"cut a member from its peers", 6, saboteur.cutMember},
		{"fill a member's disk", 1, saboteur.fillDisk},
		{"lose a node", 1, saboteur.loseNode},
	}},
}

// order numbers the faults of endless shuffled rounds. The first round has each fault once.
func (t target) order(random *rand.Rand) iter.Seq2[int, fault] {
	var weighted []fault
	for _, kind := range t.faults {
		weighted = append(weighted, slices.Repeat([]fault{kind}, kind.weight)...)
	}
	return func(yield func(int, fault) bool) {
		for n, round := 0, t.faults; ; round = weighted {
			for _, i := range random.Perm(len(round)) {
				if !yield(n, round[i]) {
					return
				}
				n++
			}
		}
	}
}

func (s saboteur) readyPods(component tenant.Component, least int) []corev1.Pod {
	return s.home.awaitPods(s.t, s.selector(component), least, workload.IsReady)
}

func (s saboteur) awaitManager() {
	system := s.home.in("nestling-system")
	manager := system.awaitPods(s.t, managerPods, 1, workload.IsReady)[0]
	system.AwaitField(s.t, "lease/nestling-manager", "{.spec.holderIdentity}", manager.Name)
}

func (s saboteur) awaitARun() {
	before := s.runs.ran.Load()
	s.writes.until(s.t, func() bool { return s.runs.ran.Load() > before })
}

func (s saboteur) kill(component tenant.Component, least int, fit func(*corev1.Pod) bool) {
	s.nodes.RLock()
	defer s.nodes.RUnlock()
	choice, pods := s.random.IntN(6), s.home.awaitPods(s.t, s.selector(component), least, fit)
	s.home.crash(s.t, s.box, &pods[choice%len(pods)])
}

// drop loses every packet from one address to another, until the returned function is called.
func (s saboteur) drop(from, to string) (heal func()) {
	iptables := filepath.Join(must(store.IPTables(s.t.Context()))(s.t), "bin", "iptables")
	rule := func(verb string) {
		for _, self := range []node.Node{node.First, node.Second} {
			check(s.t, inNetworkOf(s.box, self, func() error {
				args := []string{"-w", "-t", "raw", verb, "PREROUTING", "-s", from, "-d", to, "-j", "DROP"}
				_, err := output(exec.CommandContext(context.Background(), iptables, args...))
				return err
			}))
		}
	}
	rule("-I")
	return func() { rule("-D") }
}

// linger lets a fault last for a random number of writes. The longest outlasts the agent's lease. One that stops
// all writes ends when a client has given up.
func (s saboteur) linger() {
	goal, abandoned := s.writes.acknowledged.Load()+[]int64{10, 10, 20, 20, 40, 200}[s.random.IntN(6)], s.writes.abandoned.Load()
	s.writes.until(s.t, func() bool { return s.writes.acknowledged.Load() >= goal || s.writes.abandoned.Load() > abandoned })
}

func (s saboteur) cutAgentFrom(place *cluster, service string) {
	s.nodes.RLock()
	defer s.nodes.RUnlock()
	leader, address := s.home.Get(s.t, "lease/dev-vn-agent", "{.spec.holderIdentity}"), place.Get(s.t, service, "{.spec.clusterIP}")
	defer s.drop(cmp.Or(leader, s.home.awaitPods(s.t, s.selector(tenant.Agent), 1, isRunning)[0].Status.PodIP), address)()
	s.linger()
	// A pod that has run now leaves the host, where the agent may not see it go.
	s.onHost().Kubectl(s.t, "delete", "pods", "--field-selector=status.phase=Succeeded", "--wait=false", "--ignore-not-found")
}

func (s saboteur) cutMember() {
	members := s.readyPods(tenant.Etcd, 3)
	alone := s.random.IntN(len(members))
	address, peers := members[alone].Status.PodIP, members[(alone+1)%3].Status.PodIP+","+members[(alone+2)%3].Status.PodIP
	defer s.drop(address, peers)()
	defer s.drop(peers, address)()
	s.linger()
}

// fillDisk lasts until the member has failed to write.
func (s saboteur) fillDisk() {
	const member, state = "pod/dev-etcd-0", "{.status.containerStatuses[0].state.running.startedAt}"
	started := s.home.Get(s.t, member, state)
	defer s.disk.sh(s.t, "disk", "rm /disk/ballast")
	eventually(s.t, func() error {
		s.disk.sh(s.t, "disk", "cat /dev/zero >> /disk/ballast || true")
		for range 4 {
			large := &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: unique("large")},
				Data:       map[string]string{"k": strings.Repeat("x", 900<<10)},
			}
			_, _ = s.API.Create(s.t.Context(), large), s.API.Delete(s.t.Context(), large)
		}
		if s.home.Get(s.t, member, state) == started {
			return errors.New("the member still runs")
		}
		return nil
	})
}

func (s saboteur) loseNode() {
	s.nodes.Lock()
	defer s.nodes.Unlock()
	pid, _ := s.box.NodePID(node.Second)
	check(s.t, must(os.FindProcess(pid))(s.t).Kill())
	s.linger()
	runSandbox(s.t, faultSandbox, "up", "--parts=")
}
