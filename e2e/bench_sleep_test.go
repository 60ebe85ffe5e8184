package e2e

import (
	"fmt"
	"testing"
	"time"

	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

func BenchmarkWake(b *testing.B) {
	startAlone(b)
	dev := ownTenant(b, "--sleep-after=1h")
	defer dev.home.Kubectl(b, "delete", "clusters", "--all", "--wait=false")
	config := []byte(dev.home.secret(b, "dev-kubeconfig", "value"))
	deployApplication(b, config)
	awaitApplication(b, config)
	rows := []row{
		{measure: "First request to a sleeping tenant, to its answer; over bare's start", unit: "ms", target: 0.33},
		{measure: "The same, to a working application", unit: "ms", target: 0.7},
		{measure: "First request right after falling asleep, to its answer; over bare's start", unit: "ms", target: 0.33},
		{measure: "That one, to a working application", unit: "ms", target: 0.7},
	}
	wake := func(answered, working *row, bare float64) {
		answer := timed(func() { dev.Kubectl(b, "get", "pods") })
		answered.add(answer, bare)
		working.add(answer+timed(func() { awaitApplication(b, config) }), bare)
		dev.home.AwaitCondition(b, "nestedcluster/dev", "Ready", "True/")
	}
	for range 3 {
		dev.fallAsleep(b)
		bare := timeBare(b)
		wake(&rows[0], &rows[1], bare)
		dev.fallAsleep(b)
		wake(&rows[2], &rows[3], bare)
	}
	record(b, rows...)
}

// BenchmarkSleepers counts all of the activator, and what the manager grows by.
func BenchmarkSleepers(b *testing.B) {
	startAlone(b)
	awake, manager := roomyTenant(b), managerProcess(b)
	awaitQuiet(b)
	before, home := mebibytes(b, manager), tempHome(b)
	defer home.Kubectl(b, "delete", "clusters", "--all", "--wait=false")
	const count, atOnce = 20, 4
	for i := range count + atOnce {
		if i >= atOnce {
			home.AwaitField(b, fmt.Sprint("nestedcontrolplane/s", i-atOnce), "{.status.mode}", "Asleep")
		}
		if i < count {
			home.Nestling(b, "create", fmt.Sprint("s", i), "--sleep-after=10s")
		}
	}
	home.awaitNone(b, "pods")
	time.Sleep(idleWindow / 2)
	activator := processesOf(b, host.in("nestling-system").awaitPods(b, activatorPods, 1, workload.IsReady)...)
	b.Logf("the activator has %.0f MiB", mebibytes(b, activator...))
	record(b, row{
		"Memory of 20 sleeping tenants; over one that is awake", "MiB",
		samples{mebibytes(b, manager) - before + mebibytes(b, activator...)},
		samples{mebibytes(b, processesOf(b, awake.home.awaitPods(b, tenant.ComponentLabel, 3, workload.IsReady)...)...)}, 0.25,
	})
}
