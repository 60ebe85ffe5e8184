package activator

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

const (
	// Nodes are slow to learn that the pod is stopping, and client-go comes back a second after its connection is closed.
	// It is also longer than betweenRequests, so that a queued request is sent.
	drainQuiet = 6 * time.Second
	// A joined connection can stay open for hours. This must be less than the pod's terminationGracePeriodSeconds.
	longestDrain = 25 * time.Second
)

// traffic counts the open connections, and the requests that the host has yet to take.
type traffic struct {
	mutex   sync.Mutex
	open    int
	lastEnd time.Time
}

func (t *traffic) begin() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.open++
}

func (t *traffic) end() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.open--
	t.lastEnd = time.Now()
}

// isQuietSince reports whether nothing has been open after this time.
func (t *traffic) isQuietSince(since time.Time) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.open == 0 && !t.lastEnd.After(since)
}

// drain waits until the activator can stop without failing a caller. Its ports stay open meanwhile, since a client repeats a
// read whose connection is closed, but not one whose connection is refused.
func (a *activator) drain(ctx context.Context) {
	began := time.Now()
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, longestDrain, true, func(context.Context) (bool, error) {
		return a.isDrained(began, time.Now()), nil
	})
	if err != nil {
		klog.FromContext(ctx).Info("Stopping although callers are left")
	}
}

func (a *activator) isDrained(began, now time.Time) bool {
	if routes := a.routes.Load(); routes == nil || len(routes.ByTenant) == 0 {
		return a.traffic.isQuietSince(now) // No port is open, so no caller can come.
	}
	return now.Sub(began) >= drainQuiet && a.traffic.isQuietSince(now.Add(-drainQuiet))
}
