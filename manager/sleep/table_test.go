package sleep

import (
	"testing"
	"time"

	"nestling.example/nestling/tenant"
)

func TestNoRouteHasAPortThatOpenShiftRejects(t *testing.T) {
	all := newRoutes(nil)
	for range lastPort - firstPort {
		// The next port is the visitors'.
		if port, err := all.freePort(); err != nil || port >= 22622 && port <= 22624 {
			t.Fatalf("got %d, %v", port, err)
		}
	}
}

func TestATenantKeepsItsPortsAcrossARestartOfTheManager(t *testing.T) {
	before := newRoutes(nil)
	first, isNew, err := before.assign(dev, nil)
	if err != nil || !isNew {
		t.Fatalf("got %t, %v", isNew, err)
	}
	after := newRoutes(before.Data())
	if other, _, _ := after.assign(tenant.Cluster{Namespace: "team", Name: "other"}, nil); other.Port <= first.VisitorPort() {
		t.Errorf("another tenant has got the port %d", other.Port)
	}
	if same, isNew, _ := after.assign(dev, nil); same.Port != first.Port || isNew {
		t.Errorf("asleep: got %+v, %t", same, isNew)
	}
	if waking, isNew, _ := after.assign(dev, []string{"10.0.0.1"}); waking.Port != first.Port || len(waking.APIServers) != 1 || !isNew {
		t.Errorf("waking: got %+v, %t", waking, isNew)
	}
}

func TestARouteOutlastsItsSlices(t *testing.T) {
	all := newRoutes(nil)
	_, _, _ = all.assign(dev, nil)
	for _, step := range []struct {
		after                      time.Duration
		isAssigned, hasSlices, has bool
	}{
		{after: 0, has: true},
		{after: linger, has: true},
		{after: 2 * linger, hasSlices: true, has: true},
		{after: 3 * linger, has: true},
		{after: 5 * linger, isAssigned: true, has: true},
		{after: 6*linger + time.Second},
	} {
		if step.isAssigned {
			_, _, _ = all.assign(dev, nil)
		}
		all.prune(dev.ID(), step.hasSlices, at(0).Add(step.after))
		if _, has := all.ByTenant[dev.ID()]; has != step.has {
			t.Fatalf("%+v: got %t", step, has)
		}
	}
}
