package e2e

import "testing"

// BenchmarkCheckout includes the start of the pool's next cluster, which competes for the machine.
func BenchmarkCheckout(b *testing.B) {
	startAlone(b)
	home := tempHome(b)
	home.apply(b, "{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedPool, metadata: {name: ci}, spec: {size: 1}}")
	defer home.Kubectl(b, "delete", "nestedpools,nestedcheckouts", "--all")
	awaitFull := func() {
		home.AwaitField(b, "nestedpool/ci", "{.status.readyClusters}", "1")
		awaitQuiet(b)
	}
	record(b, compare("Checkout, to the first pod Ready; over bare's start", 0.25, 3, func() float64 {
		awaitFull()
		name := unique("run")
		return timed(func() {
			runFirstPod(b, []byte(home.Nestling(b, "checkout", name, "--pool=ci", "--print")))
		})
	}, func() float64 {
		awaitFull()
		plain, milliseconds := startBare(b)
		plain.Kubectl(b, "delete", "pods", "--all")
		return milliseconds
	}))
}
