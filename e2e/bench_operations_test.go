package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/workload"
)

// A small tenant has this much, and a large one ten times as much.
const smallNamespaces, smallPods, secretsInEach = 15, 2, 10

// operations times what a user waits for in one tenant.
type operations struct {
	*nested
	b *testing.B
	// took has the milliseconds of each operation, in order.
	took []timing
}

type timing struct {
	operation    string
	milliseconds float64
}

func (o *operations) time(operation string, do func()) {
	awaitQuiet(o.b)
	o.took = append(o.took, timing{operation, timed(do)})
	fmt.Printf("%s: %.0f ms\n", operation, o.took[len(o.took)-1].milliseconds)
}

// BenchmarkOperations has no targets. Each row is for a large tenant, over a small one.
func BenchmarkOperations(b *testing.B) {
	startAlone(b)
	check(b, loadKubernetes(olderKubernetes))
	startBucket(b)
	for _, way := range []struct {
		name string
		do   func(*operations)
	}{{"nestling", (*operations).byNestling}, {"kubectl", (*operations).byKubectl}} {
		b.Run(way.name, func(b *testing.B) {
			var sizes [][]timing
			for _, scale := range []int{10, 1} {
				o := newOperations(b, scale)
				way.do(o)
				if testing.Short() {
					return
				}
				sizes = append(sizes, o.took)
			}
			for i, large := range sizes[0] {
				small := sizes[1][i]
				record(b, row{large.operation + ", by " + way.name, "ms", samples{large.milliseconds}, samples{small.milliseconds}, 0})
			}
		})
	}
}

func newOperations(b *testing.B, scale int) *operations {
	home := tempHome(b)
	dev := home.declare(b, "dev", "version: "+olderKubernetes+", backup: {"+home.backupStore(b)+"}").ready(b)
	o := &operations{nested: dev, b: b}
	var writers errgroup.Group
	writers.SetLimit(10)
	for i := range scale * smallNamespaces {
		writers.Go(func() error { return o.fillNamespace(b.Context(), fmt.Sprint("n", i)) })
	}
	check(b, writers.Wait())
	dev.apply(b, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {replicas: %d,
		selector: {matchLabels: {app: shop}}, template: {metadata: {labels: {app: shop}},
		spec: {containers: [{name: c, image: BUSYBOX, %s}]}}}}`, scale*smallPods, idle))
	dev.awaitPods(b, "app=shop", scale*smallPods, workload.IsReady)
	return o
}

// fillNamespace adds a Service, without which the namespace would not be on the host.
func (o *operations) fillNamespace(ctx context.Context, name string) error {
	objects := []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "web"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}},
	}}
	for i := range secretsInEach {
		objects = append(objects, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: fmt.Sprint("s", i)}, Data: map[string][]byte{"key": make([]byte, 4<<10)},
		})
	}
	for _, object := range objects {
		if err := o.API.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (o *operations) byNestling() {
	run := func(operation string, args ...string) (printed string) {
		o.time(operation, func() { printed = o.home.Nestling(o.b, args...) })
		return printed
	}
	run("List", "list")
	run("Describe", "describe", "dev")
	run("Usage", "usage")
	run("Restore", "restore", "dev", "--from", run("Backup", "backup", "dev"))
	run("Sleep", "sleep", "dev")
	run("Wake", "wake", "dev")
	run("Deletion", "delete", "dev")
}

func (o *operations) byKubectl() {
	b, home := o.b, o.home
	const plane = "nestedcontrolplane/dev"
	await := func(object, what string) {
		home.Kubectl(b, "wait", object, "--for="+what, "--timeout="+patience.String())
	}
	o.time("List", func() { home.Kubectl(b, "get", "clusters,nestedclusters,nestedcontrolplanes") })
	o.time("Describe", func() { home.Kubectl(b, "describe", "nestedcluster/dev", plane) })
	o.awaitSuccess(b, "top", "pods", "--all-namespaces")
	o.time("Usage", func() { o.Kubectl(b, "top", "pods", "--all-namespaces") })
	o.time("A new namespace, until it has a Service", func() {
		o.Kubectl(b, "create", "namespace", "new")
		o.in("new").Kubectl(b, "create", "service", "clusterip", "web", "--tcp=80")
	})
	for _, count := range []int{20, 2000} {
		o.time(fmt.Sprint("An addon of ", count, " objects"), func() {
			await(o.addAddon(home, fmt.Sprint("addon", count), count, "clusterRef: {name: dev}"), "condition=Ready")
		})
	}
	platform := host.newNamespace(b)
	baseline := o.addAddon(platform, "baseline", 20, "baseline: {}")
	o.time("A baseline's rollout", func() {
		home.setPolicy(b, "enforce: {addons: [{namespace: "+platform.Namespace+", name: baseline}]}")
		for _, what := range []string{"jsonpath={.status.clusters[0].name}", "condition=Ready"} {
			platform.Kubectl(b, "wait", baseline, "--for="+what, "--timeout="+patience.String())
		}
	})
	o.time("Upgrade", func() {
		home.Patch(b, plane, "spec: {version: "+kubernetes+"}")
		await(plane, "jsonpath={.status.version}="+kubernetes)
		await(plane, "condition=VersionCurrent")
	})
	o.time("Backup", func() {
		home.Kubectl(b, "annotate", plane, controlplanev1.BackupAnnotation+"=1")
		await(plane, "jsonpath={.status.backups[0].name}")
	})
	backup := home.Get(b, plane, "{.status.backups[0].name}")
	o.time("Restore", func() {
		home.Kubectl(b, "annotate", plane, controlplanev1.RestoreAnnotation+"="+backup)
		await(plane, "condition=Restored")
		await("nestedcluster/dev", "condition=Ready")
	})
	o.time("Sleep", func() {
		home.Kubectl(b, "scale", plane, "--replicas=0")
		await("nestedcluster/dev", `jsonpath={.status.conditions[?(@.type=="NamespacesReady")].reason}=Asleep`)
	})
	o.time("Wake", func() {
		home.Kubectl(b, "scale", plane, "--replicas=1")
		await("nestedcluster/dev", "condition=Ready")
	})
	o.time("Deletion", func() { home.Kubectl(b, "delete", "cluster/dev") })
}

// addAddon declares one with this many ConfigMaps.
func (o *operations) addAddon(in *cluster, name string, count int, target string) (object string) {
	documents := make([]string, count)
	for i := range documents {
		documents[i] = fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s-%d}}", name, i)
	}
	files := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: in.Namespace, Name: name},
		Data:       map[string]string{"all": strings.Join(documents, "\n---\n")},
	}
	check(o.b, in.API.Create(o.b.Context(), files))
	in.apply(o.b, addon(name, target+", manifests: [{configMapRef: {name: "+name+"}}]"))
	return "nestedaddon/" + name
}
