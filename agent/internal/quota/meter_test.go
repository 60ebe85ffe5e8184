package quota

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	"nestling.example/nestling/agent/internal/syncerror"
)

func amountOf(name corev1.ResourceName, n int64) corev1.ResourceList {
	return corev1.ResourceList{name: *resource.NewQuantity(n, resource.DecimalSI)}
}

func hasRoom(t *testing.T, meter *Meter, usage corev1.ResourceList) bool {
	t.Helper()
	err := meter.Check(t.Context(), Item{Name: "next"}, usage)
	if err != nil && !syncerror.Is(err, ExceededReason) {
		t.Fatal(err)
	}
	return err == nil
}

func TestAWriteCountsUnlessItIsKnownToHaveFailed(t *testing.T) {
	for name, c := range map[string]struct {
		answer error
		counts bool
	}{
		"stored":         {nil, true},
		"no answer":      {apierrors.NewTimeoutError("slow", 1), true},
		"already exists": {apierrors.NewAlreadyExists(corev1.Resource("pods"), "web"), true},
		"rejected":       {apierrors.NewBadRequest("wrong"), false},
	} {
		synctest.Test(t, func(t *testing.T) {
			meter := NewMeter(amountOf("pods", 1), func() bool { return true })
			_ = meter.Spend(t.Context(), Item{Name: "web"}, amountOf("pods", 1), func() error { return c.answer })
			if hasRoom(t, meter, amountOf("pods", 1)) == c.counts {
				t.Errorf("%s: it counts is not %t", name, c.counts)
			}
			<-time.After(chargeLifetime + time.Second)
			if !hasRoom(t, meter, amountOf("pods", 1)) {
				t.Errorf("%s: it counts for good, although the host has never shown it", name)
			}
		})
	}
}

func TestANewQuotaCountsWhatIsAlreadyOnTheHost(t *testing.T) {
	usage := func() corev1.ResourceList { return quotav1.Add(amountOf("pods", 1), amountOf("requests.cpu", 3)) }
	meter, web := NewMeter(amountOf("pods", 9), func() bool { return true }), Item{Name: "web"}
	if err := meter.Spend(t.Context(), web, usage(), func() error { return nil }); err != nil {
		t.Fatal(err)
	}
	meter.SetHard(amountOf("requests.cpu", 4), func() { meter.See(web, usage()) })
	if !hasRoom(t, meter, amountOf("requests.cpu", 1)) || hasRoom(t, meter, amountOf("requests.cpu", 2)) {
		t.Error("what is left of 4 CPUs beside 3 is not 1")
	}
	meter.SetHard(amountOf("requests.cpu", 2), func() { meter.See(web, usage()) })
	if err := meter.Check(t.Context(), web, usage()); err != nil {
		t.Errorf("a tightened quota refuses what is already there: %v", err)
	}
	meter.See(web, nil)
	if len(meter.charges) > 0 {
		t.Errorf("a deleted object still counts: %v", meter.charges)
	}
}
