package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/tenant"
)

// usualMemberStart is half of the time for which an API server waits for etcd.
const usualMemberStart = 10 * time.Second

// ErrNoEtcd is why the other components wait.
var ErrNoEtcd = report.Waiting("WaitingForEtcd", "waiting for etcd")

// EtcdState is what is remembered of etcd's members.
type EtcdState struct {
	// HasServed means that etcd must not start on an empty volume.
	HasServed bool `json:"hasServed,omitempty"`
	// Version is the tag that the members are given, and Upgrading is set until all of them run it.
	Version   string `json:"version,omitempty"`
	Upgrading bool   `json:"upgrading,omitempty"`
	// Pods is how many the members need, if more than one.
	Pods int32 `json:"pods,omitempty"`
	// Volumes has, by ordinal, the UID of the volume with which each member joined.
	Volumes map[int]types.UID `json:"volumes,omitempty"`
	// Stale is a volume whose member has left, which must go before that member joins again.
	Stale types.UID `json:"stale,omitempty"`
	// JoiningAmong lists every member while one of them is joining.
	JoiningAmong []int `json:"joiningAmong,omitempty"`
}

// PodCount returns how many ordinals are in use.
func (e EtcdState) PodCount() int { return int(min(max(e.Pods, 1), etcd.MaxMembers)) }

func (e *EtcdState) setVolume(ordinal int, uid types.UID) {
	if e.Volumes == nil {
		e.Volumes = map[int]types.UID{}
	}
	e.Volumes[ordinal] = uid
}

// EtcdPlan is how etcd is to run. Its Step makes the first volume, and has a problem only if the pods' status would not show it.
type EtcdPlan struct {
	Step
	Pods int32
	// Ready is set if a member serves the tenant's data, and Starting if a lone member is expected to within moments.
	Ready, Starting bool
	// RecheckAt, if set, is when a pod that does not run is no longer expected to.
	RecheckAt time.Time
}

// etcdDecision decides about etcd's members and their volumes. It changes only etcd's part of the state.
type etcdDecision struct {
	state *EtcdState
	seen  Observed
}

// plan returns how etcd is to run, and the next change of its members.
func (e etcdDecision) plan(mode controlplanev1.Mode, stopped error) (next EtcdPlan, members Step) {
	first := e.seen.Members[0]
	if !e.state.HasServed && first.Unstarted {
		// A corrected spec.version mends an etcd whose image could never be pulled.
		e.state.Version = version.Nearest(e.seen.Plane.Spec.Version).Etcd
	}
	if !e.state.HasServed && first.Claim == "" && !e.seen.isEphemeral() {
		next.Actions = []Action{CreateClaim{0}}
	}
	members = waitFor(ErrNoEtcd)
	if stopped != nil {
		members = waitFor(stopped)
	}
	if !e.isNeeded(mode) {
		next.Problem = stopped
		return next, members
	}
	next.Ready = e.noteVolumes()
	switch {
	case next.Ready:
		members = e.changeMembers()
	case e.seen.MembersUnknown != nil:
		next.Problem = e.seen.MembersUnknown
	default:
		next.Problem = e.lostVolumes()
	}
	next.Pods = int32(e.state.PodCount())
	if overdue := first.PendingSince.Add(usualMemberStart); e.seen.Now.Before(overdue) {
		next.RecheckAt = overdue
	}
	next.Starting = (first.FirstRun || !next.RecheckAt.IsZero()) && (!e.state.HasServed || next.Pods == 1 && next.Problem == nil)
	return next, members
}

func (e etcdDecision) isNeeded(mode controlplanev1.Mode) bool {
	if mode != controlplanev1.ModeAsleep && mode != controlplanev1.ModeRestoring {
		return true // A move's backup needs it too.
	}
	// An ephemeral member's pod is the data. An API server whose etcd went first would use up its whole grace period.
	return e.seen.isEphemeral() || e.seen.awaitStopped(tenant.APIServer) != nil
}

// inUse returns the members whose ordinals are in use.
func (e etcdDecision) inUse() []Member { return e.seen.Members[:e.state.PodCount()] }

func (e etcdDecision) allReady() bool {
	return !slices.ContainsFunc(e.inUse(), func(member Member) bool { return !member.Ready })
}

func (e etcdDecision) volumeOf(ordinal int) types.UID {
	if e.seen.isEphemeral() {
		return e.seen.Members[ordinal].Pod
	}
	return e.seen.Members[ordinal].Claim
}

func (e etcdDecision) isLost(ordinal int) bool {
	joinedWith := e.state.Volumes[ordinal]
	return !e.seen.Members[ordinal].Ready && joinedWith != "" && joinedWith != e.volumeOf(ordinal)
}

// noteVolumes records the volume of each member that serves, and reports whether one does. A volume that came
// back from a backup of the host has a new UID, and has just shown that it holds the data.
func (e etcdDecision) noteVolumes() (serves bool) {
	if e.seen.MembersUnknown != nil {
		return false
	}
	for ordinal, member := range e.inUse() {
		isMember := len(e.inUse()) == 1 || e.state.Volumes[ordinal] != "" || len(e.state.Volumes) == 0
		if volume := e.volumeOf(ordinal); member.Ready && volume != "" && isMember {
			e.state.setVolume(ordinal, volume)
			e.state.HasServed, serves = true, true
		}
	}
	return serves
}

// lostVolumes returns nil unless so many are gone that etcd cannot have a quorum.
func (e etcdDecision) lostVolumes() error {
	var lost []int
	for ordinal := range e.inUse() {
		if e.isLost(ordinal) {
			lost = append(lost, ordinal)
		}
	}
	switch {
	case 2*len(lost) < len(e.inUse()):
		return nil
	case e.seen.isEphemeral():
		return report.Waiting("VolumeLost", "etcd's pod is gone, and with it the tenant's data, "+
			"since spec.etcd.storage.type is Ephemeral; delete the cluster")
	}
	return report.Waiting("VolumeLost",
		"the PersistentVolumeClaim %q that held the tenant's data is gone, and etcd will not start empty; "+
			"restore the volume, or a backup with `nestling restore`", etcd.ClaimName(e.seen.Cluster, lost[0]))
}

// upgrade takes the next step towards the etcd that goes with the cluster's Kubernetes. It comes last in
// an upgrade, because etcd has no way back, and a Kubernetes version that has not started still does.
func (e etcdDecision) upgrade(kubernetes string) Step {
	// With ephemeral storage, another pod would have no data.
	if e.seen.isEphemeral() {
		return Step{}
	}
	current := e.state.Version
	next := version.NextEtcd(current, version.Nearest(kubernetes).Etcd)
	isBehind := func(member Member) bool { return member.Version != current }
	isSettled := e.seen.MembersUnknown == nil && e.allReady() && !slices.ContainsFunc(e.inUse(), isBehind)
	switch {
	case isSettled && next != current:
		e.state.Version, e.state.Upgrading = next, true
		return waitFor(report.Waiting("UpgradingEtcd", "etcd goes from %s to %s", current, next))
	case isSettled:
		e.state.Upgrading = false
	case next != current || e.state.Upgrading:
		return Step{Problem: report.Waiting("UpgradingEtcd", "not every member of etcd runs %s yet", current), Awaited: tenant.Etcd}
	}
	return Step{}
}

// HasLostVolumes reports whether the members lack so many of their volumes that etcd cannot have a quorum. A pool replaces such a cluster.
func HasLostVolumes(state State, seen Observed) bool {
	return etcdDecision{&state.Etcd, seen}.lostVolumes() != nil
}
