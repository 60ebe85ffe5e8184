package activator

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/activation"
	"nestling.example/nestling/tenant"
)

func TestADrainEndsOnceNoCallerIsLeftOrLikelyToCome(t *testing.T) {
	began := time.Unix(1e9, 0)
	for name, test := range map[string]struct {
		hasRoute     bool
		open         int
		lastEnd, now time.Duration
		want         bool
	}{
		"no tenant sleeps":                 {want: true},
		"a connection outlasts its route":  {open: 1, now: time.Minute},
		"nodes may still send callers":     {hasRoute: true, lastEnd: -time.Hour, now: time.Second},
		"nobody has come":                  {hasRoute: true, lastEnd: -time.Hour, now: drainQuiet, want: true},
		"a caller is held":                 {hasRoute: true, open: 1, now: time.Minute},
		"a closed caller may come back":    {hasRoute: true, lastEnd: longestHold, now: longestHold + time.Second},
		"the last caller has stayed away":  {hasRoute: true, lastEnd: longestHold, now: longestHold + drainQuiet, want: true},
		"a queued request may yet be sent": {hasRoute: true, lastEnd: longestHold, now: longestHold + betweenRequests},
	} {
		a := &activator{traffic: traffic{open: test.open, lastEnd: began.Add(test.lastEnd)}}
		if test.hasRoute {
			a.routes.Store(&activation.Routes{ByTenant: map[tenant.ID]activation.Route{"dev": {Port: 10000}}})
		}
		if got := a.isDrained(began, began.Add(test.now)); got != test.want {
			t.Errorf("%s: drained is %t", name, got)
		}
	}
}

func TestThePodsGracePeriodOutlastsADrain(t *testing.T) {
	objects, err := config.Components(config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var seconds int64
	for _, object := range objects {
		if object.GetKind() == "Deployment" && object.GetName() == activation.Name {
			seconds, _, _ = unstructured.NestedInt64(object.Object, "spec", "template", "spec", "terminationGracePeriodSeconds")
		}
	}
	if grace := time.Duration(seconds) * time.Second; grace <= longestDrain {
		t.Errorf("the grace period is %v", grace)
	}
}
