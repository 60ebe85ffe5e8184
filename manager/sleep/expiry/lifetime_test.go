package expiry

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestNothingEndsBeforeAWholeWarning(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(1e9+second, 0) }
	fixed, idle := Lifetime{Start: at(0), Seconds: 400}, Lifetime{Start: at(0), Seconds: 400, IsIdleness: true}
	given := func(l Lifetime, second int64) *metav1.Condition {
		_, warning := l.warn(nil, at(second))
		return warning
	}
	for name, c := range map[string]struct {
		lifetime Lifetime
		given    *metav1.Condition
		now, end int64
		warns    bool
	}{
		"early":                      {fixed, nil, 299, 400, false},
		"on time":                    {fixed, nil, 300, 400, true},
		"warned":                     {fixed, given(fixed, 300), 500, 400, true},
		"late, as after an outage":   {fixed, nil, 900, 1000, true},
		"warned late":                {fixed, given(fixed, 900), 950, 1000, true},
		"raised after the warning":   {Lifetime{Start: at(0), Seconds: 800}, given(fixed, 300), 399, 800, false},
		"lowered after the warning":  {Lifetime{Start: at(0), Seconds: 200}, given(fixed, 300), 390, 440, true},
		"used after the warning":     {Lifetime{Start: at(350), Seconds: 400, IsIdleness: true}, given(idle, 300), 401, 750, false},
		"warned of something else":   {fixed, given(idle, 300), 401, 501, true},
		"no more than an hour ahead": {Lifetime{Start: at(0), Seconds: 86400}, nil, 82799, 86400, false},
	} {
		if end, warning := c.lifetime.warn(c.given, at(c.now)); !end.Equal(at(c.end)) || (warning != nil) != c.warns {
			t.Errorf("%s: ends after %v with the warning %v", name, end.Sub(at(0)), warning)
		}
	}
}
