package e2e

import (
	"context"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func timed(do func()) (milliseconds float64) {
	start := time.Now()
	do()
	return float64(time.Since(start).Microseconds()) / 1000
}

// compare takes turns between the two, so that a slow spell of the machine hits both.
func compare(measure string, target float64, rounds int, ours, baseline func() float64) row {
	r := row{measure: measure, unit: "ms", target: target}
	for range rounds {
		r.baseline, r.ours = append(r.baseline, baseline()), append(r.ours, ours())
	}
	return r
}

// poll is eventually for a measurement, which a growing interval would blur.
func poll(b *testing.B, condition func(context.Context) error) {
	b.Helper()
	var last error
	if wait.PollUntilContextTimeout(b.Context(), 50*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
		defer cancel()
		last = condition(ctx)
		return last == nil, nil
	}) != nil {
		b.Fatal(last)
	}
}

// total sums the series of a metric whose labels match a pattern.
func total(b *testing.B, metrics, name, labels string) (sum float64) {
	b.Helper()
	for _, match := range regexp.MustCompile(`(?m)^`+name+`\{.*`+labels+`.*\} (\S+)$`).FindAllStringSubmatch(metrics, -1) {
		sum += must(strconv.ParseFloat(match[len(match)-1], 64))(b)
	}
	return sum
}

// roomyTenant has default settings but for its ceilings, and for any further fields of its policy.
func roomyTenant(b *testing.B, policy ...string) *nested {
	b.Helper()
	home := tempHome(b)
	home.setPolicy(b, strings.Join(append(policy, "limits: {quota: {pods: 6000}, tolerationKeys: ["+simulated+"]}"), ", "))
	dev := must(createTenant(home, "dev"))(b)
	b.Cleanup(func() { home.Kubectl(b, "delete", "clusters", "--all", "--wait=false") })
	return dev
}

// startAlone waits until the benchmark before has left the host.
func startAlone(b *testing.B) {
	b.Helper()
	needsSandbox(b)
	host.awaitNone(b, "clusters", "--all-namespaces")
	awaitQuiet(b)
}

// awaitQuiet waits until the work that follows the pods, such as their Events, is done.
func awaitQuiet(b *testing.B) {
	b.Helper()
	last := math.Inf(-1)
	check(b, wait.PollUntilContextTimeout(b.Context(), 2*time.Second, 2*patience, true, func(context.Context) (bool, error) {
		now := busyMilliseconds(b)
		defer func() { last = now }()
		return now-last < 1000, nil // That is half of one core.
	}))
}
