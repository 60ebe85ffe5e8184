package e2e

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// BenchmarkDedicated times both control planes until their default ServiceAccount.
func BenchmarkDedicated(b *testing.B) {
	startAlone(b)
	first := startMachine(b, kubernetes)
	var (
		home       *cluster
		bare, ours [][]process
	)
	record(b, compare("A control plane for dedicated nodes, until it is ready; over bare", 1.25, 3, func() float64 {
		home = dedicatedHome(b)
		printed := home.Nestling(b, "create", "lab", "--nodes=Dedicated", "--dry-run", "-o", "yaml")
		objects := must(manifest.Decode("lab", []byte(printed)))(b)
		defer func() {
			home.AwaitCondition(b, "nestedcluster/lab", "Ready", "True/")
			ours = append(ours, processesOf(b, home.awaitPods(b, tenant.ComponentLabel, 2, workload.IsReady)...))
			awaitQuiet(b)
		}()
		return timed(func() {
			home.createAll(b, objects)
			var config corev1.Secret
			poll(b, func(ctx context.Context) error { return home.API.Get(ctx, home.key("lab-kubeconfig"), &config) })
			accounts := coreClient(b, config.Data["value"]).ServiceAccounts("default")
			poll(b, func(ctx context.Context) error {
				_, err := accounts.Get(ctx, "default", metav1.GetOptions{})
				return err
			})
		})
	}, func() float64 {
		plain, milliseconds := startBare(b)
		bare = append(bare, processesOf(b, plain.awaitPods(b, "", 3, isRunning)...))
		return milliseconds
	}))
	idleSince := time.Now()
	lab, plain := must(openTenant(home, "lab"))(b), host.newNamespace(b)
	first.join(b, lab)
	exec := func(c *cluster) func() float64 {
		c.start(b, "shell", "")
		return func() float64 { return timed(func() { c.Kubectl(b, "exec", "shell", "--", "true") }) }
	}
	inLab, onHost := exec(lab.cluster), exec(plain)
	awaitQuiet(b)
	record(b, compare("`kubectl exec -- true` through konnectivity; over direct", 1.5, 41, inLab, onHost))
	time.Sleep(settling - time.Since(idleSince))
	memory := row{measure: "Its idle anonymous memory; over bare", unit: "MiB", target: 1.25}
	for i := range ours {
		memory.add(mebibytes(b, ours[i]...), mebibytes(b, bare[i]...))
	}
	record(b, memory)
}
