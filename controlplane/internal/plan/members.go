package plan

import (
	"cmp"
	"maps"
	"slices"

	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/internal/report"
)

// NeedsQuorum reports whether the next decision depends on what etcd says of its members. A cluster at rest is not asked.
func NeedsQuorum(state State, seen Observed) bool {
	e := etcdDecision{new(state.clone().Etcd), seen}
	return e.noteVolumes() && !e.hasWantedMembers()
}

func (e etcdDecision) wantedMembers() int { return int(cmp.Or(e.seen.Plane.Spec.Etcd.Replicas, 1)) }

func (e etcdDecision) hasWantedMembers() bool {
	wanted, known := e.wantedMembers(), e.state
	isOnRecord := known.PodCount() == wanted && len(known.Volumes) == wanted && len(known.JoiningAmong) == 0
	return isOnRecord && e.allReady() && len(e.removeClaimsFrom(wanted)) == 0
}

// Reason returns the reason of the condition that waits for this change.
func (c ChangeMember) Reason() string {
	return map[etcd.Action]string{etcd.Join: "Joining", etcd.Promote: "Promoting", etcd.Remove: "Removing"}[c.Change]
}

// changeMembers makes one change towards the wanted members. It goes by what etcd says, so a crash at any point is safe.
func (e etcdDecision) changeMembers() Step {
	if e.hasWantedMembers() {
		return Step{}
	}
	if len(e.seen.Quorum) == 0 {
		return waitFor(report.Waiting("NoQuorum", "etcd does not say who its members are: %v", e.seen.NoQuorum))
	}
	members, hadPods := maps.Clone(e.seen.Quorum), len(e.inUse())
	for ordinal, member := range members {
		if ordinal < hadPods {
			member.Ready, member.Lost = e.seen.Members[ordinal].Ready, e.isLost(ordinal)
			members[ordinal] = member
		}
	}
	change, ordinal := etcd.Plan(members, e.wantedMembers())
	var step Step
	if change == etcd.Join {
		step = e.prepareJoin(ordinal, members)
	} else {
		step.Actions = e.fitPods(members)
	}
	if step.Problem != nil {
		return step
	}
	name, action := etcd.PodName(e.seen.Cluster, ordinal), ChangeMember{change, ordinal, members}
	switch change {
	case etcd.Rest:
	case etcd.Await:
		step.Problem = report.Waiting("MemberNotReady", "%d members; waiting for %s to be ready", len(members), name)
	default:
		step.Problem = report.Waiting(action.Reason(), "%d of %d members; it is the turn of %s", len(members), e.wantedMembers(), name)
		step.Actions = append(step.Actions, action)
	}
	if change == etcd.Join && ordinal < hadPods {
		// etcd has refused its pod so far, so that would now wait for its backoff to end.
		step.Actions = append(step.Actions, RestartMember{ordinal})
	}
	return step
}

// prepareJoin gives an ordinal that is no member an empty volume, and then a pod.
func (e etcdDecision) prepareJoin(ordinal int, members map[int]etcd.Member) Step {
	known, claim := e.state, e.seen.Members[ordinal].Claim
	isSwapped := claim != "" && known.Volumes[ordinal] != "" && known.Volumes[ordinal] != claim
	if !slices.Contains(known.JoiningAmong, ordinal) || isSwapped {
		// The volume that is there may hold data, with which no member can join.
		delete(known.Volumes, ordinal)
		known.Stale = claim
	}
	known.JoiningAmong = append(slices.Sorted(maps.Keys(members)), ordinal)
	name := etcd.PodName(e.seen.Cluster, ordinal)
	switch claim {
	case "":
		delete(known.Volumes, ordinal)
		return waitFor(report.Waiting("Joining", "making a volume for %s", name), CreateClaim{ordinal})
	case known.Stale:
		waiting := report.Waiting("Joining", "waiting for the old volume of %s to go", name)
		return waitFor(waiting, RemoveClaim{ordinal, claim}, RestartMember{ordinal})
	}
	known.setVolume(ordinal, claim)
	known.Stale, known.Pods = "", max(known.Pods, int32(ordinal+1))
	return Step{}
}

// fitPods removes the pods and volumes that no member needs.
func (e etcdDecision) fitPods(members map[int]etcd.Member) []Action {
	lastMember := slices.Max(slices.Collect(maps.Keys(members)))
	pods := max(lastMember+1, min(e.wantedMembers(), len(e.inUse())))
	known, isJoining := e.state, false
	known.Pods = int32(pods)
	for ordinal := range etcd.MaxMembers {
		member, isMember := members[ordinal]
		isJoining = isJoining || member.Learner
		if !isMember {
			delete(known.Volumes, ordinal)
		} else if member.Ready {
			known.setVolume(ordinal, e.volumeOf(ordinal))
		}
	}
	if !isJoining {
		known.JoiningAmong = nil
	}
	return e.removeClaimsFrom(pods)
}

func (e etcdDecision) removeClaimsFrom(first int) (removals []Action) {
	for ordinal := first; ordinal < etcd.MaxMembers; ordinal++ {
		if member := e.seen.Members[ordinal]; member.Claim != "" && !member.ClaimDeleted {
			removals = append(removals, RemoveClaim{ordinal, member.Claim})
		}
	}
	return removals
}
