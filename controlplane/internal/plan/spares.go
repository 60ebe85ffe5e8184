package plan

// CountsIdleTime reports whether idleness matters for a cluster whose lifecycle depends on it. One that waits in a pool stays
// awake, unless the policy demands sleep: the pool's owner can use it like any other. Once the count has begun, nothing ends it.
func (s State) CountsIdleTime(waitsInPool, sleepIsDemanded bool) bool {
	return !waitsInPool || sleepIsDemanded || !s.Idle.LastUse.Time.IsZero()
}

// HasLostVolumes reports whether the members lack so many of their volumes that etcd cannot have a quorum. A pool replaces such a cluster.
func HasLostVolumes(state State, seen Observed) bool {
	return newDecision(state, seen).lostVolumes() != nil
}
