package nodes

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func TestADrainsDeadlineCountsFromTheCordon(t *testing.T) {
	const added = "effect: NoSchedule, timeAdded: '2030-01-01T00:00:00Z'"
	for taints, want := range map[string]time.Time{
		"": {}, "{key: other, " + added + "}": {},
		"{key: node.kubernetes.io/unschedulable, " + added + "}": time.Date(2030, 1, 1, 0, 1, 0, 0, time.UTC),
	} {
		node := fixture.Parse[corev1.Node](t, "spec: {taints: ["+taints+"]}")
		if got := drainDeadline(tenant.Limits{DrainBlockSeconds: 60}, node); !got.Equal(want) {
			t.Errorf("%s: got %v, want %v", taints, got, want)
		}
	}
}
