package visitors

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// longestWait is how long a visit is taken to go on without a newer reading. A kubelet reads a busy pod's counters every 10 to 20
// seconds, the statistics server keeps its answer for 5, and the agent asks every 10.
const longestWait = time.Minute

// reading is a pod's network counters, at a time on its node's clock.
type reading struct {
	at    time.Time
	total traffic
}

// meter follows one pod's traffic.
type meter struct {
	last reading
	// excess is by how much the traffic is ahead of the background's rate. It stays between zero and the background's burst.
	excess traffic
	// visitedUntil is set if the last reading has shown a visit. It is on the agent's clock.
	visitedUntil time.Time
}

// history is what is known of a tenant's visitors.
type history struct {
	// meters are by the host pod's UID.
	meters map[types.UID]meter
	// visited is the last pod that had a visit. That lasts until a reading shows its end, so visitedUntil may be in the future.
	visited      types.NamespacedName
	visitedUntil time.Time
}

// next returns the history after a look at the exposed pods, of which some may have no reading.
func (h history) next(exposed []hostPod, readings map[types.UID]reading, now time.Time) history {
	next := history{meters: map[types.UID]meter{}, visited: h.visited, visitedUntil: h.lastVisit(now)}
	for _, pod := range exposed {
		current := h.meters[pod.UID]
		if latest, found := readings[pod.UID]; found {
			readyAt, _ := servingSince(pod.Pod)
			current = current.next(latest, readyAt, backgroundOf(pod.Pod), now)
		}
		next.meters[pod.UID] = current
		if current.visitedUntil.After(next.visitedUntil) {
			next.visited, next.visitedUntil = pod.source, current.visitedUntil
		}
	}
	return next
}

// lastVisit returns now while a visit goes on. Otherwise a tenant with a short idle time would fall asleep between two readings.
func (h history) lastVisit(now time.Time) time.Time {
	if h.visitedUntil.After(now) {
		return now
	}
	return h.visitedUntil
}

// next takes it for a visit if the traffic exceeds the background in both directions. Either alone can be high without one:
// a pod on a bridge receives its neighbours' broadcasts, and a probe may be answered with a whole page.
func (m meter) next(latest reading, readyAt time.Time, usual background, now time.Time) meter {
	elapsed, added := latest.at.Sub(m.last.at), latest.total.plus(m.last.total.times(-1))
	switch {
	case elapsed == 0:
		return m
	// The last reading is missing or from the pod's start, or the clock or the counters have been set back.
	case !m.last.at.After(readyAt) || elapsed < 0 || added.received < 0 || added.sent < 0:
		return meter{last: latest}
	}
	excess := m.excess.plus(added).plus(usual.perSecond.times(-elapsed.Seconds()))
	next := meter{last: latest, excess: traffic{
		received: max(0, min(excess.received, usual.burst.received)),
		sent:     max(0, min(excess.sent, usual.burst.sent)),
	}}
	if excess.received > usual.burst.received && excess.sent > usual.burst.sent {
		next.visitedUntil = now.Add(longestWait)
	}
	return next
}
