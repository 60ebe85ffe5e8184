package pods

import (
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/quota"
)

func TestRoomIsKeptOnlyForAWaiterOfThatPriorityThatStillTries(t *testing.T) {
	now := clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	waiting, victim := newWaiters(now), quota.Item{Name: "victim"}
	waiting.put(podThat(t, ""), waiter{})
	waiting.put(podThat(t, "high"), waiter{victims: map[quota.Item]time.Time{victim: now.Now().Add(time.Minute)}})
	fixture.Same(t, "waiters from each priority", []int{len(waiting.from(0)), len(waiting.from(1)), len(waiting.from(2))}, []int{2, 1, 0})
	fixture.Same(t, "victims that are leaving", len(waiting.from(1)[0].leaving(now.Now())), 1)
	now.Step(waiterLifetime)
	fixture.Same(t, "victims that are stuck", len(waiting.from(1)[0].leaving(now.Now())), 0)
	waiting.put(podThat(t, ""), waiter{})
	now.Step(time.Second)
	fixture.Same(t, "waiters after one has stopped trying", []int{len(waiting.from(0)), len(waiting.from(1))}, []int{1, 0})
}
