package pools

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/manager/sleep/expiry"
)

func TestACheckoutGetsOnlyAClusterThatLastsAsLongAsItAsks(t *testing.T) {
	now := time.Now()
	for name, test := range map[string]struct {
		template, asked int32
		ages            []int
		refused         bool
		lasting         string
		renewed         bool
	}{
		"the template has no expiry":  {asked: 130, ages: []int{9000, 10}, lasting: "[9000 10]"},
		"nothing is asked":            {template: 80, ages: []int{50, 10}, lasting: "[50 10]"},
		"more than the template has":  {template: 80, asked: 130, refused: true, lasting: "[]"},
		"all that the template has":   {template: 130, asked: 130, ages: []int{1, 0}, lasting: "[0]"},
		"only the younger one lasts":  {template: 200, asked: 130, ages: []int{71, 70}, lasting: "[70]"},
		"all are too old":             {template: 200, asked: 130, ages: []int{120, 71}, lasting: "[]", renewed: true},
		"the pool is making another":  {template: 200, asked: 130, ages: []int{120}, lasting: "[]"},
		"one is younger than it":      {template: 130, asked: 130, ages: []int{120, -5}, lasting: "[-5]"},
		"the pool has no cluster yet": {template: 200, asked: 130, lasting: "[]"},
	} {
		pool, asked := &infrav1.NestedPool{}, expiry.Lifetime{Start: now, Seconds: test.asked}
		pool.Spec.Size, pool.Spec.Template.Cluster.Lifecycle.DeleteAfterSeconds = 2, test.template
		var (
			spares  []clusterv1.Cluster
			lasting []int
		)
		for _, age := range test.ages {
			spare := clusterv1.Cluster{}
			spare.CreationTimestamp = metav1.NewTime(now.Add(-time.Duration(age) * time.Second))
			spares = append(spares, spare)
			if lastsFor(asked, &spare, test.template) {
				lasting = append(lasting, age)
			}
		}
		if err := refuseLifetime(asked, pool); (err != nil) != test.refused {
			t.Errorf("%s: the refusal is %v", name, err)
		}
		if fmt.Sprint(lasting) != test.lasting {
			t.Errorf("%s: those of the ages %v last, want %s", name, lasting, test.lasting)
		}
		if renewed := spareToRenew(asked, pool, spares); (renewed != nil) != test.renewed || renewed != nil && renewed != &spares[0] {
			t.Errorf("%s: renews %v", name, renewed)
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
