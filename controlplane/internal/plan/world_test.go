package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const oldVersion, newVersion, someBackup = "v1.33.4", "v1.34.3", "team/dev/one.backup"

const rotationSteps = 3

// world turns each plan into the next observation, and fails the test if a plan would lose data.
type world struct {
	t     *testing.T
	saved []byte
	last  Plan
	seen  Observed
	// members is what etcd knows, and restores counts how often its data was replaced.
	members        map[int]etcd.Member
	uids, restores int
	// hasServed is set if an API server has run on the present data.
	hasServed bool
	// rotated counts the steps that the CA's rotation has taken.
	rotated int
	// owner is the NestedControlPlane to which the pods and Jobs belong.
	owner types.UID
	// hasAgent is set if somebody plays the agent.
	hasAgent bool
}

// newWorld returns a cluster that has started.
func newWorld(t *testing.T) *world {
	plane := &controlplanev1.NestedControlPlane{Spec: controlplanev1.NestedControlPlaneSpec{Version: oldVersion, Replicas: new(int32(1))}}
	plane.UID, plane.Annotations, plane.Spec.Backup = "source", map[string]string{}, &controlplanev1.Backup{}
	w := &world{t: t, members: map[int]etcd.Member{0: {}}}
	w.seen = Observed{Now: time.Unix(1e9, 0), Cluster: tenant.Cluster{Namespace: "team", Name: "dev"}, Plane: plane}
	w.save(NewState(w.seen.Cluster, plane, EtcdState{Version: version.Nearest(oldVersion).Etcd}))
	w.settle()
	return w
}

func (w *world) save(state State) {
	saved, err := json.Marshal(state)
	if err != nil {
		w.t.Fatal(err)
	}
	w.saved = saved
}

func (w *world) newUID() types.UID {
	w.uids++
	return types.UID(fmt.Sprintf("uid%03d", w.uids))
}

// reconcile makes one pass. With crash, the manager ends between the save and the first action.
func (w *world) reconcile(crash bool) {
	state, err := ParseState("state", w.saved)
	if err != nil {
		w.t.Fatal(err)
	}
	if w.owner != w.seen.Plane.UID {
		w.owner, w.seen.Jobs, w.last = w.seen.Plane.UID, nil, Plan{State: state}
		w.runPods()
	}
	w.seen.Now, w.seen.RandomID, w.seen.Quorum = w.seen.Now.Add(time.Second), string(w.newUID()), nil
	if NeedsQuorum(state, w.seen) {
		w.seen.Quorum = maps.Clone(w.members)
	}
	w.last = Decide(state, w.seen)
	w.save(w.last.State)
	if crash {
		return
	}
	for _, step := range []Step{w.last.Move, w.last.Restore, w.last.Etcd.Step, w.last.Members, w.last.Backup} {
		for _, action := range step.Actions {
			w.do(action)
		}
	}
	settled := w.last.Stopped == nil && len(w.seen.APIServers) == 1
	w.runPods()
	// Each step replaces the API server, beside which the old one runs for a while.
	if w.seen.Plane.Annotations[controlplanev1.RotateCAAnnotation] != "" && settled && w.rotated < rotationSteps {
		w.rotated++
		w.seen.APIServers = append(w.seen.APIServers, APIServer{Version: w.seen.APIServers[0].Version})
	}
}

func (w *world) settle() {
	for range 40 {
		w.reconcile(false)
	}
}

func (w *world) require(holds bool, rule string) {
	if !holds {
		w.t.Fatalf("broken: %s\nstate: %s", rule, w.saved)
	}
}

func (w *world) do(action Action) {
	annotations := w.seen.Plane.Annotations
	switch action := action.(type) {
	case StartJob:
		w.do(removeJobs(action.Purpose))
		w.seen.Jobs = append(w.seen.Jobs, w.runJob(action))
	case RemoveJobs:
		w.seen.Jobs = slices.DeleteFunc(w.seen.Jobs, func(job Job) bool { return slices.Contains(action.Purposes, job.Purpose) })
	case CreateClaim:
		w.seen.Members[action.Ordinal].Claim = w.newUID()
	case RemoveClaim:
		_, isMember := w.members[action.Ordinal]
		w.require(!isMember, "a member's volume stays")
		w.seen.Members[action.Ordinal] = Member{}
	case ChangeMember:
		w.members[action.Ordinal] = etcd.Member{Learner: action.Change == etcd.Join}
		if action.Change == etcd.Remove {
			delete(w.members, action.Ordinal)
		}
	case BlockMove:
		annotations[BlockMoveAnnotation] = action.Why.Error()
		if action.DropRequest {
			delete(annotations, controlplanev1.PrepareMoveAnnotation)
		}
	case AllowMove:
		w.require(w.last.State.IsReadyToMove(w.seen.Plane.UID), "a move has a backup")
		delete(annotations, BlockMoveAnnotation)
	}
}

func (w *world) runJob(action StartJob) Job {
	job := Job{Name: action.Name, Purpose: action.Purpose, Outcome: workload.Outcome{Ended: w.seen.Now, Pod: "pod", Message: someBackup}}
	switch action.Purpose {
	case Verifying:
		job.Verified = &VerifiedBackup{HasKeys: true, Contents: backup.Contents{KubernetesVersion: oldVersion}}
	case Restoring:
		w.require(len(w.seen.NotStopped) == 0, "data is replaced only while nothing runs")
		// A Job that is run again before anything was written does no harm.
		w.members = map[int]etcd.Member{0: {}}
		if w.hasServed {
			w.restores, w.hasServed = w.restores+1, false
		}
	case ForMove:
		w.require(len(w.seen.APIServers) == 0 && w.seen.Members[0].Ready, "a move's backup is made while only etcd runs")
	}
	return job
}

func (w *world) runPods() {
	state, wanted := w.last.State, w.seen.Plane.Spec.Version
	running := errors.New("it runs")
	w.seen.NotStopped, w.seen.APIServers = map[tenant.Component]error{}, nil
	for ordinal := range w.seen.Members {
		member := &w.seen.Members[ordinal]
		_, isMember := w.members[ordinal]
		*member = Member{Claim: member.Claim}
		if ordinal < int(w.last.Etcd.Pods) {
			member.Pod, member.Ready, member.Version = "pod", isMember && member.Claim != "", state.Etcd.Version
			w.seen.NotStopped[tenant.Etcd] = running
		}
	}
	if w.hasAgent && (w.last.Stopped == nil || state.Stop.IsUnderWay()) {
		w.seen.NotStopped[tenant.Agent] = running
	}
	if w.last.Replicas > 0 {
		w.require(w.seen.Plane.Annotations[BlockMoveAnnotation] != "", "a cluster that takes writes cannot be moved")
		w.seen.NotStopped[tenant.APIServer], w.hasServed = running, true
		w.seen.APIServers = []APIServer{{
			Version: state.Versions.ForAPIServer(wanted), Issuers: state.Issuers.Accepted,
			Ready: w.last.Etcd.Ready, PodIsReady: w.last.Etcd.Ready,
		}}
	}
}
