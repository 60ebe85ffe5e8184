package pods

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// No pod runs twice, but for a restart after a sleep. This file has all that the agent remembers of a pod's launch, and the one
// decision that rests on it. What must outlast the agent is in the pod's status: the mark of its launch, and then its start.

// stage says whether a pod has reached the host.
type stage int

const (
	// unknown is for a pod that this agent has not seen, or has sent without getting an answer.
	unknown stage = iota
	// unsent is for one that the host is known not to have, whatever its status says.
	unsent
	// arrived is for one that has had a host pod. Only a withdrawal undoes that.
	arrived
)

// launch is what this agent has seen of one pod's way to the host.
type launch struct {
	stage stage
	// last is the host pod's final state, once it is gone.
	last *corev1.Pod
	// withdrawn is the last host pod that the agent has deleted before it had a node, or for a sleep.
	withdrawn types.UID
	// tokensMade is when the token Secret was made, which may not be in the cache yet.
	tokensMade time.Time
	// forced is set if the pod was deleted without grace, and its host pod is still there.
	forced bool
}

// evidence is what is known of a pod beside its status.
type evidence struct {
	stage           stage
	predatesRestore bool
	// sleptThrough is set if none of its containers has started since the tenant's last sleep.
	sleptThrough bool
	// hasTokens is set if the host has the pod's token Secret.
	hasTokens bool
}

// verdict says what to do with a pod that has no host pod.
type verdict int

const (
	// mayHaveRun is for a pod that is never sent again.
	mayHaveRun verdict = iota
	// markFirst is for one that must run only once. Without the mark in its status, it would run again if it ran and left the
	// host while no agent was looking.
	markFirst
	// confirmFirst is for one that may have been sent, but cannot have started since it has no node in the tenant. The
	// cache could be behind, so the tenant's API must confirm that.
	confirmFirst
	send
	// restart is for one that a sleep has stopped, and whose containers a reboot would start again.
	restart
)

// decideLaunch errs towards mayHaveRun: a pod that never ran and fails is replaced, but a second run cannot be undone.
func decideLaunch(source *corev1.Pod, known evidence) verdict {
	isMarked := podstatus.IsLaunching(source)
	// A move can bring a status from a sleep on another host.
	hasSlept := known.sleptThrough || podstatus.IsStopped(source) && !known.predatesRestore
	isStopped := known.stage == unsent || known.stage == unknown && hasSlept
	switch {
	case isStopped && !runsOnce(source) && source.Spec.NodeName != "" && translate.Started(source) && !translate.Ended(source):
		return restart
	case known.stage == arrived || known.predatesRestore || translate.Started(source):
		return mayHaveRun
	case known.hasTokens && (isMarked || runsOnce(source) && source.Spec.NodeName != ""):
		return mayHaveRun
	case isMarked && known.stage != unsent && !hostpod.AwaitsTokens(source):
		return mayHaveRun
	case needsMark(source):
		return markFirst
	case runsOnce(source) && known.stage != unsent:
		return confirmFirst
	}
	return send
}

func runsOnce(source *corev1.Pod) bool {
	return source.Spec.RestartPolicy != corev1.RestartPolicyAlways
}

// needsMark reports whether a pod may not be sent, or get its node and tokens, until its status has the mark of its launch.
func needsMark(source *corev1.Pod) bool {
	return runsOnce(source) && !podstatus.IsLaunching(source) && !translate.Started(source)
}

// launches tracks each pod by the UID that it has in the tenant.
type launches struct {
	mutex sync.Mutex
	byUID map[types.UID]launch
}

func newLaunches() *launches { return &launches{byUID: map[types.UID]launch{}} }

func (l *launches) of(uid types.UID) launch {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.byUID[uid]
}

func (l *launches) isWithdrawn(host *corev1.Pod) bool {
	return l.of(tenant.SourceUID(host)).withdrawn == host.UID
}

func (l *launches) change(uid types.UID, transition func(*launch)) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	entry := l.byUID[uid]
	transition(&entry)
	l.byUID[uid] = entry
}

func (l *launches) move(uid types.UID, from, to stage) {
	l.change(uid, func(e *launch) {
		if e.stage == from {
			e.stage = to
		}
	})
}

// notSent follows the mark of a launch, or the host's rejection of the pod.
func (l *launches) notSent(uid types.UID) { l.move(uid, unknown, unsent) }

// sending comes before the request, whose answer may be lost.
func (l *launches) sending(uid types.UID) { l.move(uid, unsent, unknown) }

func (l *launches) arrive(uid types.UID) { l.change(uid, func(e *launch) { e.stage = arrived }) }

func (l *launches) leave(uid types.UID, last *corev1.Pod) {
	l.change(uid, func(e *launch) { e.stage, e.last = arrived, last })
}

// withdrawing comes before the host pod's deletion, so that its event is not taken for a loss.
func (l *launches) withdrawing(uid, host types.UID) {
	l.change(uid, func(e *launch) { e.withdrawn = host })
}

func (l *launches) notWithdrawn(uid types.UID) { l.change(uid, func(e *launch) { e.withdrawn = "" }) }

func (l *launches) withdrew(uid types.UID) {
	l.change(uid, func(e *launch) { e.stage, e.last = unsent, nil })
}

func (l *launches) madeTokens(uid types.UID, at time.Time) {
	l.change(uid, func(e *launch) { e.tokensMade = at })
}

func (l *launches) force(uid types.UID) { l.change(uid, func(e *launch) { *e = launch{forced: true} }) }

func (l *launches) forget(uid types.UID) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.byUID, uid)
}
