package host

import (
	"sync/atomic"
	"time"
)

// Clock runs with the real one, as far ahead of it as a test says.
type Clock struct{ ahead atomic.Int64 }

// SetAhead sets the distance.
func (c *Clock) SetAhead(distance time.Duration) { c.ahead.Store(int64(distance)) }

// Now returns the time.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// Since returns how long ago a time is by this clock.
func (c *Clock) Since(then time.Time) time.Duration { return c.Now().Sub(then) }
