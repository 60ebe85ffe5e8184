package report

import (
	"errors"
	"fmt"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
)

func TestAConflictHidesNoOtherFailure(t *testing.T) {
	broken := errors.New("broken")
	conflict := fmt.Errorf("save: %w", apierrors.NewConflict(schema.GroupResource{}, "x", errors.New("stale")))
	for name, c := range map[string]struct {
		steps   []error
		counted float64
		summary string
	}{
		"conflicts":             {[]error{conflict, errors.Join(conflict, conflict)}, 0, "Before"},
		"a conflict and a wait": {[]error{conflict, Waiting("Later", "for the first")}, 0, "Before"},
		"a failure after one":   {[]error{conflict, broken}, 1, "Failed"},
		"a failure before one":  {[]error{broken, conflict}, 1, "Failed"},
		"both in one step":      {[]error{fmt.Errorf("step: %w", errors.Join(conflict, broken))}, 1, "Failed"},
	} {
		reporter, object := NewReporter(nil, nil, clock.RealClock{}), &clusterv1.Cluster{}
		conditions.Set(object, metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Before"})
		var outcomes []Outcome
		for i, problem := range c.steps {
			outcomes = append(outcomes, Outcome{fmt.Sprint("Step", i), problem})
		}
		pass := &Pass{object: object, clock: reporter.clock}
		pass.Sum("Ready", outcomes...)
		reporter.result(t.Context(), pass)
		var counted dto.Metric
		err := reporter.Failures.WithLabelValues("Cluster").Write(&counted)
		summary := conditions.GetReason(object, "Ready")
		if err != nil || counted.GetCounter().GetValue() != c.counted || summary != c.summary {
			t.Errorf("%s: counted %v with the summary %s: %v", name, counted.GetCounter().GetValue(), summary, err)
		}
	}
}

func TestAFailureIsCountedAndBacksOffButDelaysNoRenewal(t *testing.T) {
	reporter, broken := NewReporter(nil, nil, clock.RealClock{}), errors.New("broken")
	nextIn := func(want time.Duration, failure error, renewal time.Duration) {
		t.Helper()
		start, pass := time.Now(), &Pass{object: &clusterv1.Cluster{}, clock: reporter.clock}
		pass.Fail(failure)
		pass.RequeueAt(start.Add(renewal))
		if got := reporter.result(t.Context(), pass).RequeueAfter; got > want || got+time.Since(start) < want {
			t.Errorf("the next reconcile is in %s, want %s", got, want)
		}
	}
	for attempt := range 12 {
		nextIn(min(firstRetry<<attempt, longestRetry), broken, time.Hour)
	}
	nextIn(5*time.Second, broken, 5*time.Second)
	nextIn(time.Hour, nil, time.Hour)
	nextIn(firstRetry, apierrors.NewConflict(schema.GroupResource{}, "x", broken), time.Hour)

	var counted dto.Metric
	if err := reporter.Failures.WithLabelValues("Cluster").Write(&counted); err != nil || counted.GetCounter().GetValue() != 13 {
		t.Errorf("counted %v failures, want 13: %v", counted.GetCounter().GetValue(), err)
	}
}
