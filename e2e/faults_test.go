package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/templates"
	"nestling.example/nestling/tenant"
)

var (
	faultCount = flag.Int64("faults", 14, "how many faults the fault test makes at least")
	firstSeed  = flag.Uint64("seed", 1, "the seed of the fault test, and the first of the differential test")
)

// runCounter is where each run-once pod reports that it has run.
type runCounter struct {
	t     testing.TB
	names sync.Map
	ran   atomic.Int64
}

func (c *runCounter) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	if first, again := c.names.LoadOrStore(r.URL.Path, r.RemoteAddr); again {
		c.t.Errorf("%s has run twice: at %s, and now at %s", r.URL.Path, first, r.RemoteAddr)
	}
	c.ran.Add(1)
}

// churn makes and deletes run-once pods and Services, whatever the API answers, until it is stopped.
func (c *cluster) churn(t testing.TB, counter string) (stop func()) {
	const alive = 8
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	objects := func(i int) []client.Object {
		meta := metav1.ObjectMeta{Namespace: c.Namespace, Name: fmt.Sprint("churn-", i), Labels: map[string]string{"churn": "yes"}}
		return []client.Object{
			&corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{
				Name: "c", Image: busybox, Command: []string{"wget", "-qO-", "http://" + counter + "/" + meta.Name},
			}}}},
			&corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
				Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: 80}},
			}},
		}
	}
	for kind := range objects(0) {
		running.Go(func() {
			var oldest, next int
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
				defer cancel()
				_ = c.API.Create(ctx, objects(next)[kind])
				next++
				for next-oldest > alive {
					if err := c.API.Delete(ctx, objects(oldest)[kind]); client.IgnoreNotFound(err) != nil {
						return
					}
					oldest++
				}
			}, 3*time.Second)
		})
	}
	return func() { cancel(); running.Wait() }
}

// This one is not parallel. The faults have a second sandbox, and the other parts change the nodes of the first.
func TestDisruptions(t *testing.T) {
	t.Run("nothing is lost under faults", testFaults)
	t.Run("nodes", func(t *testing.T) {
		t.Parallel()
		t.Run("a drain needs no force and respects the tenant's budget", testDrainRespectsBudget)
		t.Run("a budget blocks a drain only as long as the policy allows", testBudgetBlocksDrainForALimitedTime)
		t.Run("pods spread over zones that the tenant can see", testSpreadOverZones)
	})
}

func testFaults(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	second, admin := startTwoNodes(t)
	home := admin.tempHome(t)
	disk := home.smallVolumeFor(t, "data-dev-etcd-0")
	dev := home.declare(t, "dev", "version: "+kubernetes+", replicas: 2, etcd: {replicas: 3}")
	must(dev.tryEdit("nestedcluster", "agent: {replicas: 2}"))(t)
	dev = dev.ready(t)
	dev.awaitMembers(t, 3)
	counter := &runCounter{t: t}
	listener, port := listenOnNode(t, second, 0)
	go func() { _ = (&http.Server{Handler: counter, ReadHeaderTimeout: time.Minute}).Serve(listener) }()
	writes, stopChurn := dev.startWriter(t), dev.churn(t, net.JoinHostPort(node.OutsideIP, port))
	defer stopChurn()

	made := saboteur{nested: dev, box: second, writes: writes, runs: counter, disk: disk, nodes: &sync.RWMutex{}}.strike(t)
	stopChurn()
	writes.verify(t)
	dev.awaitMembers(t, 3)
	check(t, templates.AwaitWebhooks(t.Context(), admin.API, "default"))
	eventually(t, func() error { return dev.agreesWithHost(t.Context()) })

	dev.awaitSuccess(t, "delete", "pods,services", "-l", "churn")
	dev.onHost().awaitNone(t, "pods,services,secrets", "-l", tenant.Label)
	t.Logf("seed %d: %d writes were acknowledged, and %d run-once pods ran, under these faults: %v",
		*firstSeed, writes.acknowledged.Load(), counter.ran.Load(), made)
}

// strike makes the faults, and returns how many of each. Those of one target follow each other, and overlap with the other targets'.
func (s saboteur) strike(t *testing.T) (made map[string]int) {
	var (
		running  sync.WaitGroup
		begun    atomic.Int64
		counting sync.Mutex
	)
	made = map[string]int{}
	for i, target := range targets {
		attack := func(own *testing.T) {
			s := s
			s.t, s.random = own, rand.New(rand.NewPCG(*firstSeed, uint64(i)))
			for n, fault := range target.order(s.random) {
				count := begun.Add(1)
				if t.Failed() || count > *faultCount && n >= len(target.faults) {
					return
				}
				s.t.Log(time.Now().Format(time.TimeOnly), fault.name)
				fault.make(s)
				s.writes.awaitMore(s.t, 5+s.random.Int64N(15))
				target.awaitRecovery(s)
				counting.Lock()
				made[fault.name]++
				counting.Unlock()
			}
		}
		running.Go(func() { t.Run(target.name, attack) })
	}
	running.Wait()
	return made
}

// agreesWithHost returns how the churned pods and Services differ on the two sides. Every pod must have ended,
// and only one that the host has removed may be missing there.
func (n *nested) agreesWithHost(ctx context.Context) error {
	var (
		pods, hostPods         corev1.PodList
		services, hostServices corev1.ServiceList
	)
	inside, outside := client.InNamespace(n.Namespace), client.InNamespace(n.onHost().Namespace)
	err := errors.Join(
		n.API.List(ctx, &pods, inside), n.home.API.List(ctx, &hostPods, outside),
		n.API.List(ctx, &services, inside, client.HasLabels{"churn"}), n.home.API.List(ctx, &hostServices, outside),
	)
	if err != nil {
		return err
	}
	inTenant, onHost := sets.New[string](), sets.New[string]()
	for _, pod := range hostPods.Items {
		onHost.Insert(fmt.Sprint(pod.Name, " ", tenant.SourceUID(&pod), " ", pod.Status.Phase))
	}
	for _, pod := range pods.Items {
		ended := pod.DeletionTimestamp == nil && (pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed)
		if line := fmt.Sprint(pod.Name, " ", pod.UID, " ", pod.Status.Phase); !ended || onHost.Has(line) {
			inTenant.Insert(line)
		}
	}
	for _, service := range services.Items {
		inTenant.Insert(fmt.Sprint(service.Name, " ", service.UID, " ", service.Spec.ClusterIP, service.Spec.Ports[0].NodePort))
	}
	for _, service := range hostServices.Items {
		entry := fmt.Sprint(service.Name, " ", tenant.SourceUID(&service), " ", service.Spec.ClusterIP, service.Spec.Ports[0].NodePort)
		onHost.Insert(entry)
	}
	if !inTenant.Equal(onHost) {
		return fmt.Errorf("only the tenant has %q, and only the host %q",
			sets.List(inTenant.Difference(onHost)), sets.List(onHost.Difference(inTenant)))
	}
	return nil
}
