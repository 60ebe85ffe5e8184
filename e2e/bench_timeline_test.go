package e2e

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/templates"
	"nestling.example/nestling/tenant"
)

// timeline notes when each step of a start is first seen, and how much CPU time the machine has used by then.
type timeline struct {
	b     *testing.B
	start time.Time
	busy  float64
	mutex sync.Mutex
	seen  map[string]bool
	lines []string
}

func (l *timeline) note(step string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.seen[step] {
		l.seen[step] = true
		elapsed, busy := time.Since(l.start).Seconds(), (busyMilliseconds(l.b)-l.busy)/1000
		l.lines = append(l.lines, fmt.Sprintf("%6.2f s (CPU %5.1f s)  %s", elapsed, busy, step))
	}
}

var generatedSuffix = regexp.MustCompile(`-[a-z0-9]{6,10}-[a-z0-9]{5}$`)

func (l *timeline) notePod(pod *corev1.Pod) {
	name := generatedSuffix.ReplaceAllString(pod.Name, "")
	if pod.DeletionTimestamp != nil {
		return
	}
	l.note(name + " is made")
	if pod.Spec.NodeName != "" {
		l.note(name + " has a node")
	}
	if pod.Status.PodIP != "" {
		l.note(name + " has an address")
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if container.ContainerID != "" {
			l.note(fmt.Sprintf("%s has started %s%s", name, container.Name, strings.Repeat(" again", int(container.RestartCount))))
		}
	}
	if workload.IsReady(pod) {
		l.note(name + " is ready")
	}
}

// drawTimeline prints what happens to the host's pods with these labels while do runs.
func drawTimeline(b *testing.B, title, selector string, do func(note func(step string))) {
	awaitQuiet(b)
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	config := *host.Config
	config.Timeout = 0
	pods := must(corev1client.NewForConfig(&config))(b).Pods(metav1.NamespaceAll)
	before := must(pods.List(ctx, metav1.ListOptions{LabelSelector: selector}))(b)
	changes := must(pods.Watch(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: before.ResourceVersion}))(b)
	line := &timeline{b: b, start: time.Now(), busy: busyMilliseconds(b), seen: map[string]bool{}}
	var watching sync.WaitGroup
	watching.Go(func() {
		for change := range changes.ResultChan() {
			if pod, isPod := change.Object.(*corev1.Pod); isPod {
				line.notePod(pod)
			}
		}
	})
	do(line.note)
	changes.Stop()
	watching.Wait()
	fmt.Printf("%s:\n%s\n", title, strings.Join(line.lines, "\n"))
}

// BenchmarkTimeline has no row. It shows where the time of a start, a wake and a pod goes.
func BenchmarkTimeline(b *testing.B) {
	startAlone(b)
	home := tempHome(b)
	defer home.Kubectl(b, "delete", "clusters", "--all", "--wait=false")
	objects := must(templates.Cluster{Namespace: home.Namespace, Name: "dev", KubernetesVersion: kubernetes}.Render())(b)
	ofTenant := tenant.Label + "=" + string(tenant.NewID(home.Namespace, "dev"))
	var config []byte
	drawTimeline(b, "Create", ofTenant, func(note func(string)) {
		home.createAll(b, objects)
		config = awaitKubeconfig(b, home)
		note("the kubeconfig is there")
		deployApplication(b, config)
		note("the API answers")
		awaitApplication(b, config)
		note("the application works")
	})
	dev := (&nested{name: "dev", home: home}).ready(b)
	drawTimeline(b, "One pod", ofTenant, func(note func(string)) {
		runFirstPod(b, config)
		note("the tenant shows it as ready")
	})
	dev.Kubectl(b, "delete", "pod", "first")
	plain := host.newNamespace(b)
	drawTimeline(b, "One pod on the host", "!"+tenant.Label, func(func(string)) {
		check(b, plain.API.Create(b.Context(), sleepingPod(plain.Namespace, "direct")))
		plain.awaitReady(b, "direct")
	})
	dev.sleepAfter(b, 3600)
	dev.fallAsleep(b)
	drawTimeline(b, "Wake", ofTenant, func(note func(string)) {
		dev.Kubectl(b, "get", "pods")
		note("the API answers")
		awaitApplication(b, config)
		note("the application works")
	})
}
