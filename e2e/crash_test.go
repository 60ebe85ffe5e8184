package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/templates"
	"nestling.example/nestling/tenant"
)

const managerPods = "app.kubernetes.io/name=nestling-manager"

// crash kills a pod's programs with no warning, as a failing node would, and has the pod replaced at once.
func (c *cluster) crash(t testing.TB, box *sandbox.Sandbox, pod *corev1.Pod) {
	t.Helper()
	self := node.First
	if pod.Spec.NodeName == node.Second.Name {
		self = node.Second
	}
	ctr := must(store.Build(t.Context(), programs.Ctr))(t)
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		kill := exec.CommandContext(t.Context(), ctr, "--address", box.RuntimeSocket(self), "--namespace", "k8s.io",
			"tasks", "kill", "--signal=KILL", strings.TrimPrefix(container.ContainerID, "containerd://"))
		if _, err := output(kill); err != nil {
			t.Logf("%s of %s had ended by itself: %v", container.Name, pod.Name, err)
		}
	}
	check(t, client.IgnoreNotFound(c.API.Delete(t.Context(), pod, client.GracePeriodSeconds(1), client.Preconditions{UID: &pod.UID})))
}

// awaitPods returns the selected pods that pass a test, once there are this many, in the order of their names.
func (c *cluster) awaitPods(t testing.TB, selector string, least int, fit func(*corev1.Pod) bool) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	eventually(t, func() error {
		matching := client.MatchingLabelsSelector{Selector: must(labels.Parse(selector))(t)}
		err := c.API.List(t.Context(), &pods, client.InNamespace(c.Namespace), matching)
		pods.Items = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !fit(&pod) })
		if err == nil && len(pods.Items) < least {
			err = fmt.Errorf("%d of %d pods with %s", len(pods.Items), least, selector)
		}
		return err
	})
	return pods.Items
}

func isRunning(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Running != nil
}

func (c *cluster) crashManager(t testing.TB, box *sandbox.Sandbox) {
	t.Helper()
	system := c.in("nestling-system")
	c.crash(t, box, &system.awaitPods(t, managerPods, 1, isRunning)[0])
	system.Kubectl(t, "delete", "lease", "nestling-manager", "--ignore-not-found") // Its successor would wait a minute for it.
}

// webhooks is held by whoever needs the manager's admission, and taken away from them to crash it.
var webhooks sync.RWMutex

// interruptManager crashes the manager, and returns when another admits specs again.
func interruptManager(t testing.TB) {
	t.Helper()
	webhooks.Lock()
	defer webhooks.Unlock()
	host.crashManager(t, box)
	host.in("nestling-system").awaitPods(t, managerPods, 1, workload.IsReady)
	check(t, templates.AwaitWebhooks(t.Context(), host.API, "default"))
}

func admitted(do func() (string, error)) (string, error) {
	webhooks.RLock()
	defer webhooks.RUnlock()
	return do()
}

func (n *nested) tryEdit(kind, spec string) (string, error) {
	return admitted(func() (string, error) {
		return n.home.Try("patch", kind, n.name, "--type=merge", "-p", "spec: {"+spec+"}")
	})
}

// edit merges YAML into the spec of the tenant's NestedControlPlane.
func (n *nested) edit(t testing.TB, spec string) {
	t.Helper()
	must(n.tryEdit("nestedcontrolplane", spec))(t)
}

// awaitPlane waits until the control plane's controller has seen the latest spec, and a condition is as wanted.
func (n *nested) awaitPlane(t testing.TB, condition, want string) {
	t.Helper()
	plane := "nestedcontrolplane/" + n.name
	n.home.AwaitField(t, plane, "{.status.observedGeneration}", n.home.Get(t, plane, "{.metadata.generation}"))
	n.home.AwaitCondition(t, plane, condition, want)
}

// declare creates a cluster whose NestedControlPlane has this spec, and does not wait for it.
func (c *cluster) declare(t testing.TB, name, spec string) *nested {
	t.Helper()
	manifests := c.Nestling(t, "create", name, "--kubernetes-version", kubernetes, "--dry-run", "-o", "yaml")
	must(admitted(func() (string, error) {
		return c.tryApply(strings.Replace(manifests, "spec:\n  version: "+kubernetes, "spec: {"+spec+"}", 1))
	}))(t)
	return &nested{name: name, id: tenant.NewID(c.Namespace, name), home: c}
}

// ready waits until a declared tenant runs pods, and connects to it.
func (n *nested) ready(t testing.TB) *nested {
	t.Helper()
	n.awaitPlane(t, "Available", "True/")
	n.home.AwaitCondition(t, "nestedcluster/"+n.name, "DNSAvailable", "True/")
	return must(openTenant(n.home, n.name))(t)
}

// writer creates numbered ConfigMaps, and repeats each as an ordinary client does.
type writer struct {
	*cluster
	acknowledged, abandoned atomic.Int64
	stop                    func()
}

const writerPatience = 15 * time.Second

func (c *cluster) startWriter(t testing.TB) *writer {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	w := &writer{cluster: c, stop: func() { cancel(); running.Wait() }}
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, writerPatience, true, func(ctx context.Context) (bool, error) {
				ctx, cancel := context.WithTimeout(ctx, writerPatience/3)
				defer cancel()
				return client.IgnoreAlreadyExists(c.API.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
					Namespace: c.Namespace, Name: fmt.Sprint("write-", w.acknowledged.Load()), Labels: map[string]string{"numbered": "yes"},
				}})) == nil, nil
			})
			if err == nil {
				w.acknowledged.Add(1)
			} else if ctx.Err() == nil {
				w.abandoned.Add(1)
			}
		}, 100*time.Millisecond)
	})
	t.Cleanup(w.stop)
	return w
}

func (w *writer) awaitMore(t testing.TB, writes int64) {
	t.Helper()
	goal := w.acknowledged.Load() + writes
	w.until(t, func() bool { return w.acknowledged.Load() >= goal })
}

func (w *writer) until(t testing.TB, done func() bool) {
	t.Helper()
	condition := func(context.Context) (bool, error) { return done(), nil }
	check(t, wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, patience, true, condition))
}

// verify stops the writer, and checks that every acknowledged write is there.
func (w *writer) verify(t testing.TB) {
	t.Helper()
	w.awaitMore(t, 5)
	w.stop()
	var stored corev1.ConfigMapList
	eventually(t, func() error {
		return w.API.List(t.Context(), &stored, client.InNamespace(w.Namespace), client.HasLabels{"numbered"})
	})
	names := sets.New[string]()
	for _, item := range stored.Items {
		names.Insert(item.Name)
	}
	for i := range w.acknowledged.Load() {
		if !names.Has(fmt.Sprint("write-", i)) {
			t.Errorf("the acknowledged write %d is lost", i)
		}
	}
}
