package isolation

import (
	"testing"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/manager/netprobe"
)

func TestOnlyANewTenantIsHeldUntilTheHostIsKnownToIsolateIt(t *testing.T) {
	for _, c := range []struct {
		verdict       netprobe.Verdict
		demand        infrav1.NetworkIsolation
		status        string
		refused, held bool
	}{
		{netprobe.Enforced, "", "True", false, false},
		{netprobe.Ignored, "", "False", true, true},
		{netprobe.Ignored, infrav1.NetworkIsolationRequired, "False", true, true},
		{netprobe.Ignored, infrav1.NetworkIsolationOptional, "", false, false},
		{netprobe.Pending, "", "Unknown", false, true},
		{netprobe.Pending, infrav1.NetworkIsolationOptional, "", false, false},
		{netprobe.Unknown, "", "Unknown", false, true},
		{netprobe.Unknown, infrav1.NetworkIsolationOptional, "", false, false},
	} {
		probe, status := netprobe.Result{Verdict: c.verdict}, ""
		if condition := networkCondition(probe, c.demand); condition != nil {
			status = string(condition.Status)
		}
		refused, held, stopped := RefusesTenants(probe, c.demand), WhyNoFirstPod(probe, c.demand, 0), WhyNoFirstPod(probe, c.demand, 2)
		if status != c.status || refused != c.refused || (held != nil) != c.held || stopped != nil {
			t.Errorf("%+v: got %q, %t, %v and %v", c, status, refused, held, stopped)
		}
	}
}
