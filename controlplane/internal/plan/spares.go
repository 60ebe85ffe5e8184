package plan

// CountsIdleTime reports whether idleness matters for a cluster whose lifecycle depends on it. One that waits in a pool stays
// awake, unless the policy demands sleep: the pool's owner can use it like any other. Once the count has begun, nothing ends it.
func (s State) CountsIdleTime(waitsInPool, sleepIsDemanded bool) bool {
	return !waitsInPool || sleepIsDemanded || !s.Idle.LastUse.Time.IsZero()
}
