package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const stateFormat = 3

// State is what must be remembered about a control plane. Its JSON is a stored format.
type State struct {
	Format   int          `json:"format"`
	Etcd     EtcdState    `json:"etcd,omitzero"`
	Versions VersionState `json:"versions,omitzero"`
	Issuers  IssuerState  `json:"issuers,omitzero"`
	Idle     IdleState    `json:"idle,omitzero"`
	Stop     StopState    `json:"stop,omitzero"`
	Abandon  AbandonState `json:"abandonNodes,omitzero"`
	// DefaultQuota is etcd's, in bytes, if the spec has neither a quota nor a volume's size.
	DefaultQuota int64 `json:"defaultQuota,omitempty"`
	// HasDedicatedNodes is fixed once an API server has run.
	HasDedicatedNodes bool `json:"dedicatedNodes,omitempty"`
	// IsServing is set if an API server has been ready since the last stop. Its pods then come back without the manager.
	IsServing bool `json:"serving,omitempty"`
	// HasGrants is set for good once a NestedCredential has had a ServiceAccount in the tenant.
	HasGrants bool `json:"grants,omitempty"`
	// Restore and Move are set while one is under way.
	Restore *RestoreState `json:"restore,omitempty"`
	Move    *MoveState    `json:"move,omitempty"`
	// SeriesID ends the names of its backups. Another cluster of this name has another, and so never prunes them.
	SeriesID string `json:"line"`
	// Backups are the names that the last Job found, when it ended at BackedUpAt.
	Backups    []string                       `json:"backups,omitempty"`
	BackedUpAt metav1.Time                    `json:"backedUp,omitzero"`
	Answers    []controlplanev1.RequestStatus `json:"answers,omitempty"`
	Asleep     bool                           `json:"asleep,omitempty"`
	WokeAt     metav1.Time                    `json:"slept,omitzero"`
	RestoredAt metav1.Time                    `json:"restored,omitzero"`
	// PastRequests are hashes of the requests that were answered before the Answers.
	PastRequests []string `json:"pastRequests,omitempty"`
	// Revision is the one with which etcd began after the last restore.
	Revision int64 `json:"revision,omitempty"`
}

// ParseState refuses a later format, which a move can bring to an earlier Nestling. Saving it would drop its new fields.
func ParseState(secretName string, content []byte) (State, error) {
	var parsed State
	if len(content) > 0 {
		if err := json.Unmarshal(content, &parsed); err != nil {
			return State{}, fmt.Errorf("read the Secret %q: %w", secretName, err)
		}
	}
	if parsed.Format > stateFormat {
		return State{}, report.Waiting("NewerFormat", "the Secret %q was written by a newer Nestling; upgrade this one", secretName)
	}
	return parsed.upToDate(), nil
}

// NewState is for a control plane that has no saved state. If the state was lost, etcd is what its pods and claims still show.
func NewState(cluster tenant.Cluster, plane *controlplanev1.NestedControlPlane, etcd EtcdState) State {
	state := State{Format: stateFormat, Etcd: etcd, DefaultQuota: workload.DefaultDataSize}
	state.refuseEarlyRequests(plane)
	hasRun := ptr.Deref(plane.Status.Initialization.ControlPlaneInitialized, false)
	if hasRun && !etcd.HasServed {
		// The volumes have gone with the state, and an empty one must not take their place. An ephemeral member that still serves
		// puts this right.
		state.Etcd.HasServed, state.Etcd.Volumes = true, map[int]types.UID{0: "lost"}
	}
	if state.Etcd.HasServed {
		// The lost state may have had any format, so the data may be larger than a new cluster's.
		state.DefaultQuota, state.Issuers = formerQuota, recoverIssuer(cluster, string(plane.Status.ServiceAccountIssuer))
	} else if plane.Spec.RestoreFrom != nil {
		state.Restore, state.Etcd.HasServed = &RestoreState{Cause: atCreation, Committed: true}, true
	}
	return state
}

func (s State) clone() State {
	s.Etcd.Volumes, s.Answers, s.PastRequests = maps.Clone(s.Etcd.Volumes), slices.Clone(s.Answers), slices.Clone(s.PastRequests)
	if s.Restore != nil {
		s.Restore = new(*s.Restore)
	}
	if s.Move != nil {
		s.Move = new(*s.Move)
	}
	return s
}
