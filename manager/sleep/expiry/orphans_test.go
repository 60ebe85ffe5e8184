package expiry

import (
	"testing"
	"time"
)

func TestAClusterWithoutItsNestedClusterEndsOnlyAfterAWarning(t *testing.T) {
	lifetime := Lifetime{Start: time.Unix(0, 0), Seconds: 400}
	_, early := lifetime.warn(nil, time.Unix(300, 0))
	_, late := lifetime.warn(nil, time.Unix(900, 0))
	for name, c := range map[string]struct {
		facts facts
		now   int64
		want  step
	}{
		"no longer demanded":    {facts{warning: early}, 900, leave},
		"young":                 {facts{lifetime: lifetime}, 100, wait},
		"near its end":          {facts{lifetime: lifetime}, 300, warn},
		"warned":                {facts{lifetime, early, false}, 399, wait},
		"over":                  {facts{lifetime, early, false}, 400, deleteCluster},
		"over, and not warned":  {facts{lifetime: lifetime}, 900, warn},
		"over, and warned late": {facts{lifetime, late, false}, 999, wait},
		"paused before its end": {facts{lifetime, early, true}, 399, wait},
		"paused after its end":  {facts{lifetime, early, true}, 400, stopPods},
	} {
		if got, _, _ := c.facts.next(time.Unix(c.now, 0)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
