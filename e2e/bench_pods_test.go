package e2e

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// launch has the milliseconds until all of some pods had come so far.
type launch struct {
	start time.Time
	// At startable, the host has given each a node, and for a tenant's also has its token.
	created, startable, running float64
}

func (l launch) until(end time.Time) float64 { return float64(end.Sub(l.start).Microseconds()) / 1000 }

// milestone notes when it has been told of each of some names.
type milestone struct {
	left    sets.Set[string]
	reached chan time.Time
}

func (m *milestone) pass(name string) {
	if m.left.Has(name) && m.left.Delete(name).Len() == 0 {
		m.reached <- time.Now()
	}
}

// launchPods has ten writers spread pods for the simulated node over the namespaces.
func (c *cluster) launchPods(b *testing.B, count int, namespaces ...string) (took launch) {
	ctx, stop := context.WithTimeout(b.Context(), 5*patience)
	defer stop()
	api, prefix, isTenant := c.core(b), unique("bench"), c.Config.Host != host.Config.Host
	startable, running := &milestone{sets.New[string](), make(chan time.Time, 1)}, &milestone{sets.New[string](), make(chan time.Time, 1)}
	var names []string
	for i := range count {
		names = append(names, fmt.Sprint(prefix, "-", i))
		running.left.Insert(names[i])
		if isTenant {
			startable.left.Insert("nestling.token." + tenant.Hash(names[i]))
		} else {
			startable.left.Insert(names[i])
		}
	}
	if isTenant {
		marked := func(options *metav1.ListOptions) { options.LabelSelector = tenant.Label + "=" + c.tenantID(b) }
		follow(ctx, cache.NewFilteredListWatchFromClient(host.core(b).RESTClient(), "secrets", "", marked), &corev1.Secret{},
			func(secret *corev1.Secret) { startable.pass(secret.Name) })
	}
	scope := metav1.NamespaceAll
	if len(namespaces) == 1 {
		scope = namespaces[0]
	}
	follow(ctx, cache.NewListWatchFromClient(api.RESTClient(), "pods", scope, fields.Everything()), &corev1.Pod{}, func(pod *corev1.Pod) {
		if !isTenant && pod.Spec.NodeName != "" {
			startable.pass(pod.Name)
		}
		if pod.Status.Phase == corev1.PodRunning {
			running.pass(pod.Name)
		}
	})
	var writers errgroup.Group
	writers.SetLimit(10)
	took.start = time.Now()
	for i, name := range names {
		writers.Go(func() error { return c.API.Create(ctx, simulatedPod(namespaces[i%len(namespaces)], name)) })
	}
	if err := writers.Wait(); err != nil {
		b.Error(err)
		return took
	}
	took.created = took.until(time.Now())
	for stage, into := range map[*milestone]*float64{startable: &took.startable, running: &took.running} {
		select {
		case end := <-stage.reached:
			*into = took.until(end)
		case <-ctx.Done():
			b.Error("not all pods have come through")
		}
	}
	return took
}

// tenantID reads it from the address of a tenant that is not exposed.
func (c *cluster) tenantID(b *testing.B) string {
	labels := strings.Split(must(url.Parse(c.Config.Host))(b).Hostname(), ".")
	return string(tenant.NewID(labels[1], strings.TrimSuffix(labels[0], "-apiserver")))
}

func (c *cluster) removePods(b *testing.B, onHost *cluster) {
	c.Kubectl(b, "delete", "--raw", "/api/v1/namespaces/"+c.Namespace+"/pods")
	onHost.awaitNone(b, "pods,secrets")
	awaitQuiet(b)
}

const onePodRounds = 41

func BenchmarkPods(b *testing.B) {
	startAlone(b)
	simulateNode(b)
	dev, plain := roomyTenant(b), host.newNamespace(b)
	one := func(c *cluster) func() float64 {
		return func() float64 { return c.launchPods(b, 1, c.Namespace).startable }
	}
	awaitQuiet(b)
	oneOfOurs, oneDirect := one(dev.cluster), one(plain)
	record(b, compare("One pod, until the host has it, with a node and its token; over direct", 4.31, onePodRounds,
		oneOfOurs, oneDirect))
	record(b, profileOnePod(b, dev, oneOfOurs, oneDirect)...)
	dev.removePods(b, dev.onHost())
	plain.removePods(b, plain)
	startable := row{measure: "500 pods, until the host has all, with a node and their tokens; over direct", unit: "ms", target: 5}
	unscheduled := row{measure: "The same; over direct, until its pods are only stored", unit: "ms"}
	running := row{measure: "500 pods, until each shows the host's status; over direct", unit: "ms", target: 4.31}
	cpu := newProfile(b, dev)
	for range 3 {
		var ours, direct launch
		cpu.take(b, cpu.baseline, func() { direct = plain.launchPods(b, 500, plain.Namespace) })
		plain.removePods(b, plain)
		cpu.take(b, cpu.ours, func() { ours = dev.launchPods(b, 500, dev.Namespace) })
		dev.removePods(b, dev.onHost())
		startable.add(ours.startable, direct.startable)
		unscheduled.add(ours.startable, direct.created)
		running.add(ours.running, direct.running)
	}
	record(b, startable, unscheduled, running)
	record(b, cpu.rows("one of 500 pods", 3*500)...)
}

func BenchmarkRealPods(b *testing.B) {
	startAlone(b)
	dev, plain := roomyTenant(b), host.newNamespace(b)
	start := func(count int, c, onHost *cluster) func() float64 {
		return func() float64 {
			defer c.removePods(b, onHost)
			ctx, stop := context.WithTimeout(b.Context(), patience)
			defer stop()
			ready := &milestone{sets.New(strings.Split("abcdefghijklmnopqrst"[:count], "")...), make(chan time.Time, 1)}
			names := sets.List(ready.left)
			pods := cache.NewListWatchFromClient(c.core(b).RESTClient(), "pods", c.Namespace, fields.Everything())
			follow(ctx, pods, &corev1.Pod{}, func(pod *corev1.Pod) {
				if workload.IsReady(pod) {
					ready.pass(pod.Name)
				}
			})
			return timed(func() {
				for _, name := range names {
					check(b, c.API.Create(ctx, sleepingPod(c.Namespace, name)))
				}
				select {
				case <-ready.reached:
				case <-ctx.Done():
					b.Fatal("not all pods are ready")
				}
			})
		}
	}
	awaitQuiet(b)
	twenty := func(c, onHost *cluster) func() float64 { return start(20, c, onHost) }
	record(b, compare("One real pod, until it is Ready; over direct", 2, 7, start(1, dev.cluster, dev.onHost()), start(1, plain, plain)))
	record(b, compare("20 real pods, until all are Ready; over direct", 1.6, 3, twenty(dev.cluster, dev.onHost()), twenty(plain, plain)))
	eager := roomyTenant(b, "enforce: {networkWait: Never}")
	awaitQuiet(b)
	record(b, compare("The same without the wait for the network", 0, 3, twenty(eager.cluster, eager.onHost()), twenty(plain, plain)))
}

func sleepingPod(namespace, name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: corev1.PodSpec{
		TerminationGracePeriodSeconds: new(int64(1)),
		Containers:                    []corev1.Container{{Name: "c", Image: busybox, Command: []string{"sleep", "86400"}}},
	}}
}

func BenchmarkStreams(b *testing.B) {
	startAlone(b)
	roomy, plain := roomyTenant(b), host.newNamespace(b)
	dev := roomy.cluster
	const lines, lineLength = 8000, 1000
	for _, c := range []*cluster{dev, plain} {
		c.start(b, "talker", fmt.Sprintf("yes $(printf %%0%dd 0) | head -n %d; echo end", lineLength-1, lines))
		c.AwaitOutput(b, "end", "logs", "talker", "--tail=1")
	}
	logs := func(c *cluster, tail *int64, least int) func() float64 {
		request := must(corev1client.NewForConfig(c.Config))(b).Pods(c.Namespace).GetLogs("talker", &corev1.PodLogOptions{TailLines: tail})
		return func() float64 {
			return timed(func() { equal(b, "the log is whole", len(must(request.DoRaw(b.Context()))(b)) >= least, true) })
		}
	}
	exec := func(c *cluster) func() float64 {
		return func() float64 { return timed(func() { c.Kubectl(b, "exec", "talker", "--", "true") }) }
	}
	read := func(c *cluster) func() float64 {
		pods := c.core(b).Pods(c.Namespace)
		return func() float64 { return timed(func() { must(pods.Get(b.Context(), "talker", metav1.GetOptions{}))(b) }) }
	}
	awaitQuiet(b)
	record(b,
		compare("API read; over direct", 1.23, 501, read(dev), read(plain)),
		compare("Last log line; over direct", 1.94, 201, logs(dev, new(int64(1)), 4), logs(plain, new(int64(1)), 4)),
		compare("8 MB of logs; over direct", 1.3, 21, logs(dev, nil, lines*lineLength), logs(plain, nil, lines*lineLength)),
		compare("`kubectl exec -- true`; over direct", 1.2, 41, exec(dev), exec(plain)))
	reads, lastLine, bulk := newProfile(b, roomy), newProfile(b, roomy), newProfile(b, roomy)
	reads.repeat(b, 3000, read(dev), read(plain))
	lastLine.repeat(b, 500, logs(dev, new(int64(1)), 4), logs(plain, new(int64(1)), 4))
	bulk.repeat(b, 20, logs(dev, nil, lines*lineLength), logs(plain, nil, lines*lineLength))
	record(b, slices.Concat(reads.rows("an API read", 3000), lastLine.rows("the last log line", 500), bulk.rows("8 MB of logs", 20))...)
}

func BenchmarkNoisyNeighbour(b *testing.B) {
	startAlone(b)
	simulateNode(b)
	noisy, quiet := roomyTenant(b), roomyTenant(b)
	awaitQuiet(b)
	var (
		flood           sync.WaitGroup
		over            atomic.Bool
		latency, stored samples
	)
	copies := cache.NewListWatchFromClient(host.core(b).RESTClient(), "pods", quiet.id.HostNamespace("default"), fields.Everything())
	seen, arrivals := sets.New[string](), make(chan time.Time, 1)
	follow(b.Context(), copies, &corev1.Pod{}, func(pod *corev1.Pod) {
		if !seen.Has(pod.Name) {
			seen.Insert(pod.Name)
			arrivals <- time.Now()
		}
	})
	flood.Go(func() {
		defer over.Store(true)
		noisy.launchPods(b, 2000, "default")
	})
	for ; !over.Load(); time.Sleep(500 * time.Millisecond) {
		took := quiet.launchPods(b, 1, "default")
		if b.Failed() {
			flood.Wait()
			return
		}
		latency, stored = append(latency, took.startable), append(stored, took.until(<-arrivals))
	}
	flood.Wait()
	record(b,
		row{measure: "One pod, as above, while another tenant makes 2,000", unit: "ms", ours: latency},
		row{measure: fmt.Sprintf("The slowest of those %d", len(latency)), unit: "ms", ours: samples{slices.Max(latency)}, target: 1000},
		row{measure: "The same pods, until the host has stored them", unit: "ms", ours: stored})
}
