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
	record(b, compare("First request to a sleeping tenant, to its answer; over bare's start", 1, 3, func() float64 {
		defer dev.home.AwaitCondition(b, "nestedcluster/dev", "Ready", "True/")
		return timed(func() { dev.Kubectl(b, "get", "pods") })
	}, func() float64 {
		dev.fallAsleep(b)
		awaitQuiet(b)
		plain, milliseconds := startBare(b)
		plain.Kubectl(b, "delete", "pods", "--all")
		awaitQuiet(b)
		return milliseconds
	}))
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
		samples{mebibytes(b, processesOf(b, awake.home.awaitPods(b, tenant.ComponentLabel, 4, workload.IsReady)...)...)}, 0.25,
	})
}
