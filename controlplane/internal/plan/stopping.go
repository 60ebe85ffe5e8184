package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/tenant"
)

const (
	recheckStopping = 250 * time.Millisecond
	// longestStage keeps a pod on a lost node, or an agent that does not answer, from keeping a tenant up.
	longestStage = 5 * time.Minute
)

// StopState is how far a tenant has come in going to sleep. Its pods stop first, while they still have the API. The agent
// stops last, so that it can tell of a request that the API server took in its final moments.
type StopState struct {
	Stage controlplanev1.StopStage `json:"stage,omitempty"`
	Since metav1.Time              `json:"since,omitzero"`
	// Replicas is how many API servers go on while the pods stop.
	Replicas int32 `json:"replicas,omitempty"`
}

// IsUnderWay reports whether the agent still runs for it.
func (s StopState) IsUnderWay() bool { return s.Stage != "" }

func (d *decision) beginStop() {
	d.Stop = StopState{}
	var serving int32
	for _, server := range d.seen.APIServers {
		if server.Ready {
			serving++
		}
	}
	hasCurrentAgent := d.seen.NotStopped[tenant.Agent] != nil && !d.seen.HasOldAgent
	if hasCurrentAgent && serving > 0 && !d.isStoppedForWork() {
		d.Stop = StopState{Stage: controlplanev1.StoppingPods, Since: d.seen.now(), Replicas: serving}
	}
}

// continueStop is for a tenant that was asleep in the last plan too.
func (d *decision) continueStop() {
	told := d.seen.Activity
	// No use ends a sleep that spec.replicas asks for. If its agent does not answer, the manager deletes the pods.
	isKnown := told.AskedAt.Equal(d.seen.Now) && (told.Unknown == nil || d.Idle.SleptAt.IsZero())
	isOverdue := d.seen.Now.Sub(d.Stop.Since.Time) > longestStage
	switch stage := d.Stop.Stage; {
	case d.isStoppedForWork():
		d.Stop.Stage = ""
	case stage == controlplanev1.StoppingPods && (isOverdue || isKnown && !told.HasPods):
		d.Stop.Stage, d.Stop.Since = controlplanev1.StoppingControlPlane, d.seen.now()
	case stage == controlplanev1.StoppingControlPlane && (isOverdue || isKnown && d.seen.awaitStopped(tenant.APIServer) == nil):
		d.Stop.Stage = ""
	}
}
