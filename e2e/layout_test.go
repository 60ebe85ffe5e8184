package e2e

import (
	"strings"
	"testing"

	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

func TestAnEmptyTenantHasFourPodsAndWaitsForNoLease(t *testing.T) {
	t.Parallel()
	home := tempHome(t)
	home.setPolicy(t, `limits: {extraArgs: ["leader-elect-*", v]}`)
	// A successor that waited for this Lease would outlast the test's patience.
	const longLease = "controllerManager: {extraArgs: [{name: leader-elect-lease-duration, value: 1h}]}"
	dev := home.declare(t, "dev", "version: "+kubernetes+", "+longLease).ready(t)
	equal(t, "its pods", len(strings.Fields(home.Kubectl(t, append([]string{"get", "-o", "name"}, dev.livePods()...)...))), 4)

	awaitHandOver := func(from string) (to string) {
		home.AwaitGone(t, "pod/"+from)
		to = home.awaitPods(t, dev.selector(tenant.APIServer), 1, workload.IsReady)[0].Name
		dev.in("kube-system").AwaitFieldContaining(t, "lease/"+tenant.ControllerManagerLease, "{.spec.holderIdentity}", to+"_")
		return to
	}
	first := dev.componentField(t, tenant.APIServer, ".metadata.name")
	dev.edit(t, "apiServer: {extraArgs: [{name: v, value: '1'}]}")
	second := awaitHandOver(first)
	home.Nestling(t, "sleep", "dev")
	home.Nestling(t, "wake", "dev")
	awaitHandOver(second)
}
