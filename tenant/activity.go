package tenant

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"
)

// The agent's paths for a tenant whose idleness matters.
const (
	// AuditPath takes the API server's audit events.
	AuditPath = "/audit"
	// ActivityPath gives the manager an Activity.
	ActivityPath = "/activity"
)

// HeartbeatPath is what an agent asks its API server for. By the audit event it knows that it still gets the others.
const HeartbeatPath = "/livez/ping"

// ManagerUserAgent tells the manager's requests to a tenant from a person's, who may have the same kubeconfig.
const ManagerUserAgent = "nestling/manager"

// OwnUsers are those under which a tenant's control plane and its agent call its API. Their requests are no sign of use.
func (id ID) OwnUsers() []string {
	return []string{user.Anonymous, user.APIServerUser, user.KubeControllerManager, string(id)}
}

// Activity is what one agent knows of its tenant's use.
type Activity struct {
	// UsedAt is the time of the last use that it has seen, and Cause says what that was.
	UsedAt time.Time `json:"usedAt,omitzero"`
	Cause  string    `json:"cause,omitempty"`
	// WatchedSince is since when it has seen every request. It is zero while it sees none.
	WatchedSince time.Time `json:"watchedSince,omitzero"`
	// AtStake, if set, is something that a sleep would destroy.
	AtStake string `json:"atStake,omitempty"`
	// HasPods is set while the host has a pod of the tenant that has not ended.
	HasPods bool `json:"hasPods,omitempty"`
}

// ActivitySettings are there if an agent is to watch its tenant's use.
type ActivitySettings struct {
	IgnoredUsers Allowed `json:"ignoredUsers,omitempty"`
	// Exports are the tenant's Services that have visitors from the host.
	Exports []types.NamespacedName `json:"exports,omitempty"`
}
