package pods

import (
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/clock"

	"nestling.example/nestling/agent/internal/quota"
)

// waiterLifetime outlasts the longest wait between two attempts. After it, something other than the quota holds a pod up.
const waiterLifetime = 2 * time.Minute

// waiter is a pod that the quota has refused.
type waiter struct {
	item  quota.Item
	usage corev1.ResourceList
	// victims are leaving to make its room. Each counts as stuck after its time.
	victims     map[quota.Item]time.Time
	lastAttempt time.Time
}

// leaving returns the victims that can still be expected to go.
func (w waiter) leaving(now time.Time) map[quota.Item]time.Time {
	leaving := maps.Clone(w.victims)
	maps.DeleteFunc(leaving, func(_ quota.Item, deadline time.Time) bool { return now.After(deadline) })
	return leaving
}

// waiters keeps them by priority, so that a pod need not look through those of its own.
type waiters struct {
	clock      clock.PassiveClock
	mutex      sync.Mutex
	byPriority map[int32]map[types.UID]waiter
}

func newWaiters(source clock.PassiveClock) *waiters {
	return &waiters{clock: source, byPriority: map[int32]map[types.UID]waiter{}}
}

func priorityOf(source *corev1.Pod) int32 { return schedulinghelpers.PodPriority(source) }

func (w *waiters) get(source *corev1.Pod) (waiter, bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	entry, found := w.byPriority[priorityOf(source)][source.UID]
	return entry, found
}

func (w *waiters) put(source *corev1.Pod, entry waiter) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.byPriority[priorityOf(source)] == nil {
		w.byPriority[priorityOf(source)] = map[types.UID]waiter{}
	}
	entry.lastAttempt = w.clock.Now()
	w.byPriority[priorityOf(source)][source.UID] = entry
}

// remove gives up the room that is kept for a pod.
func (w *waiters) remove(source *corev1.Pod) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	delete(w.byPriority[priorityOf(source)], source.UID)
}

// from returns those with at least this priority.
func (w *waiters) from(least int32) (found []waiter) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for priority, entries := range w.byPriority {
		if priority >= least {
			maps.DeleteFunc(entries, func(_ types.UID, entry waiter) bool { return w.clock.Since(entry.lastAttempt) > waiterLifetime })
			found = slices.AppendSeq(found, maps.Values(entries))
		}
	}
	return found
}
