package etcd

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMembershipReachesAnySizeOneMemberAtATimeWithoutLosingItsQuorum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{1, 3, 5})
		members, wanted := map[int]Member{}, size.Draw(t, "wanted")
		for ordinal := range size.Draw(t, "members") {
			members[ordinal] = Member{Ready: true}
		}
		for _, ordinal := range rapid.SliceOfN(rapid.IntRange(0, len(members)-1), 0, (len(members)-1)/2).Draw(t, "lost") {
			members[ordinal] = Member{Lost: true}
		}
		for step := 0; ; step++ {
			if step < 4 && rapid.Bool().Draw(t, "the spec changes") {
				wanted = size.Draw(t, "wanted")
			}
			action, ordinal := Plan(members, wanted)
			switch action {
			case Rest:
				if ordinals := slices.Sorted(maps.Keys(members)); len(ordinals) != wanted || ordinals[wanted-1] != wanted-1 {
					t.Fatalf("it rests with %v", members)
				}
				return
			case Join:
				members[ordinal] = Member{Learner: true}
			case Promote:
				members[ordinal] = Member{Ready: true}
			case Remove:
				delete(members, ordinal)
			}
			counts := map[Member]int{}
			for _, member := range members {
				counts[member]++
			}
			if step > 20 || counts[Member{Learner: true}] > 1 || counts[Member{Ready: true}] <= counts[Member{Lost: true}] {
				t.Fatalf("step %d leaves %v", step, members)
			}
		}
	})
}

func TestNothingJoinsOrLeavesWhileAWantedMemberIsDown(t *testing.T) {
	for _, wanted := range []int{1, 5} {
		if action, ordinal := Plan(map[int]Member{0: {}, 1: {Ready: true}, 2: {Ready: true}}, wanted); action != Await || ordinal != 0 {
			t.Errorf("towards %d: action %d for member %d", wanted, action, ordinal)
		}
	}
}
