package etcd

import (
	"maps"
	"slices"
)

// Member is what is known of one member. Members go by their pod's ordinal.
type Member struct {
	ID             uint64
	Learner, Ready bool
	// Lost is set once the volume that it joined with is gone.
	Lost bool
}

// Action is one change of membership.
type Action int

// The actions. Each changes one member, so that the others always have a quorum.
const (
	Rest Action = iota
	// Await is for a member that must be ready before anything else can change.
	Await
	Join
	Promote
	Remove
)

// Plan returns the next action on the way to the wanted number of members, and the member that it is for.
func Plan(members map[int]Member, wanted int) (Action, int) {
	ordinals := slices.Sorted(maps.Keys(members))
	find := func(matches func(int, Member) bool) int {
		for _, i := range slices.Backward(ordinals) {
			if matches(i, members[i]) {
				return i
			}
		}
		return -1
	}
	// One that cannot vote only makes a quorum harder to reach.
	if i := find(func(i int, m Member) bool { return m.Lost || i >= wanted && !m.Ready }); i >= 0 && len(members) > 1 {
		return Remove, i
	}
	if i := find(func(_ int, m Member) bool { return m.Learner }); i >= 0 {
		return Promote, i
	}
	missing := 0
	for slices.Contains(ordinals, missing) {
		missing++
	}
	surplus, unready := find(func(i int, _ Member) bool { return i >= wanted }), find(func(_ int, m Member) bool { return !m.Ready })
	switch {
	case unready >= 0:
		return Await, unready
	case missing < wanted:
		return Join, missing
	case surplus >= 0:
		return Remove, surplus
	}
	return Rest, 0
}
