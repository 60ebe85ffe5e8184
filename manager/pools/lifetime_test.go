package pools

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/manager/sleep/expiry"
)

func TestACheckoutShowsItsOwnEndOrItsClustersIfThatIsEarlier(t *testing.T) {
	never, early, late := metav1.Time{}, metav1.Unix(100, 0), metav1.Unix(200, 0)
	for _, test := range []struct{ own, cluster, want metav1.Time }{
		{never, never, never}, {early, never, early}, {never, late, late}, {early, late, early}, {late, early, early},
	} {
		if got := firstEnd(test.own, test.cluster); !got.Equal(&test.want) {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestNoIdleExpiryEndsACheckoutEarly(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	for name, test := range map[string]struct {
		fixed, idle, asked int32
		used, end          int64
		refused            bool
	}{
		"nothing is asked":              {idle: 80, end: 180},
		"all of the idle time":          {idle: 80, asked: 80, end: 180},
		"more than the idle time":       {idle: 80, asked: 81, end: 180, refused: true},
		"and less than the fixed one":   {fixed: 900, idle: 80, asked: 130, end: 180, refused: true},
		"a use in the pool":             {idle: 80, used: 50, end: 180},
		"a use after the checkout":      {idle: 80, used: 150, end: 230},
		"the fixed end comes before it": {fixed: 200, idle: 80, used: 150, end: 200},
		"only a fixed end":              {fixed: 200, asked: 90, end: 200},
	} {
		pool := &infrav1.NestedPool{}
		pool.Spec.Template.Cluster.Lifecycle = infrav1.Lifecycle{DeleteAfterSeconds: test.fixed, DeleteAfterIdleSeconds: test.idle}
		if err := refuseLifetime(expiry.Lifetime{Start: at(100), Seconds: test.asked}, pool); (err != nil) != test.refused {
			t.Errorf("%s: the refusal is %v", name, err)
		}
		if end := earliestEnd(pool.Spec.Template.Cluster.Lifecycle, at(0), at(100), at(test.used)).End(); !end.Equal(at(test.end)) {
			t.Errorf("%s: it can be extended to %d, want %d", name, end.Unix(), test.end)
		}
	}
}
