// Package netprobe finds out, with real packets, whether the host enforces NetworkPolicies, and whether it does so from a pod's
// first packet. A throwaway pod dials two ports of the manager's pod, and a policy allows it only one of them.
package netprobe

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// Name is that of the ConfigMap with the Result, and of the probe's NetworkPolicy, in the manager's namespace.
	Name      = "nestling-network-probe"
	resultKey = "result"
)

// Verdict says what the host does with NetworkPolicies.
type Verdict string

// The verdicts.
const (
	// Pending lasts until the first probe has ended, in whatever way.
	Pending Verdict = ""
	// Unknown means that no probe could be run.
	Unknown  Verdict = "Unknown"
	Enforced Verdict = "Enforced"
	Ignored  Verdict = "Ignored"
)

// Result is what the probes have shown.
type Result struct {
	Verdict Verdict `json:"verdict"`
	// FencesAtOnce is set if no packet of a new pod passes before its policies hold.
	FencesAtOnce bool `json:"fencesAtOnce,omitempty"`
	// Problem is why the last probe showed nothing.
	Problem string `json:"problem,omitempty"`
	// Failures is how many probes in a row have shown nothing.
	Failures uint      `json:"failures,omitempty"`
	Time     time.Time `json:"time"`
}

// Read returns the stored result.
func Read(ctx context.Context, host client.Reader, namespace string) (Result, error) {
	var record corev1.ConfigMap
	err := host.Get(ctx, client.ObjectKey{Namespace: namespace, Name: Name}, &record)
	return parse(&record), client.IgnoreNotFound(err)
}

func parse(record *corev1.ConfigMap) (result Result) {
	if json.Unmarshal([]byte(record.Data[resultKey]), &result) != nil {
		return Result{}
	}
	return result
}

// due returns when the next probe runs. New tenants may be waiting for it, so the first failures are retried within seconds.
func (r Result) due() time.Time {
	switch {
	case r.Problem != "":
		return r.Time.Add(min(time.Second<<min(r.Failures, 6), time.Minute))
	case r.Verdict == Enforced:
		return r.Time.Add(time.Hour)
	}
	return r.Time.Add(time.Minute)
}

// observation is what one probe has seen.
type observation struct {
	Report
	// lastWithoutAddress is the last time at which the host's API did not have the pod's address.
	lastWithoutAddress time.Time
	// node is where the pod ran.
	node string
	// problem is why there is no Report, or why it proves nothing.
	problem error
}

// after returns the result that follows from one more probe. One that has shown nothing leaves the verdict as it was.
func (r Result) after(seen observation, now time.Time) Result {
	switch {
	case seen.problem != nil:
		return Result{Verdict: cmp.Or(r.Verdict, Unknown), Problem: seen.problem.Error(), Failures: r.Failures + 1, Time: now}
	case seen.FencedAt.IsZero():
		return Result{Verdict: Ignored, Time: now}
	}
	// A plugin that learns of a pod from the API can win the race with its first packet, but cannot be there before the address is.
	return Result{Verdict: Enforced, FencesAtOnce: !seen.Leaked && seen.FencedAt.Before(seen.lastWithoutAddress), Time: now}
}
