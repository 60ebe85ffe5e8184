package plan

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// Observed is all that a decision may depend on, beside the state. An error in it holds up only what needs that fact.
type Observed struct {
	Now time.Time
	// RandomID has at least six letters or digits.
	RandomID string
	Cluster  tenant.Cluster
	Plane    *controlplanev1.NestedControlPlane

	// Issuer is the address that the spec asks for, if the policy allows it. It lacks the cluster's ID.
	Issuer string
	// MemoryCeiling is the most bytes that the policy allows a part, or zero.
	MemoryCeiling int64

	// NoBackupStore and NoRestoreStore say why that bucket cannot be used. StoreHash changes with the first one and its key.
	NoBackupStore, NoRestoreStore error
	StoreHash                     string
	// EncryptionKeys are hashes of the keys with which the API server can read stored Secrets.
	EncryptionKeys []string
	Jobs           []Job

	// WantsDedicatedNodes is what the NestedCluster says.
	WantsDedicatedNodes bool
	// Lifecycle is the NestedCluster's. NoWaking says why a request would not wake the tenant, or anything else would.
	Lifecycle infrav1.Lifecycle
	NoWaking  error
	// Activity is renewed only if NeedsActivity says so.
	Activity Activity

	// NotStopped has an error for each component that has a pod, or is about to get one.
	NotStopped map[tenant.Component]error
	APIServers []APIServer
	// Outdated is why the pods are an earlier Nestling's.
	Outdated error
	// HasOldAgent is set while the agent waits for its turn in an upgrade.
	HasOldAgent bool

	// Members go by ordinal.
	Members        [etcd.MaxMembers]Member
	MembersUnknown error
	// Quorum is what etcd says of its members. It is asked only if NeedsQuorum says so.
	Quorum   map[int]etcd.Member
	NoQuorum error

	// These are read only while a move is asked for: why volumes would be lost, and what has yet to leave the host.
	BoundClaims, NotVacated error
}

// now returns the time in whole seconds, as it is saved.
func (o Observed) now() metav1.Time { return metav1.NewTime(o.Now).Rfc3339Copy() }

// awaitStopped returns nil once none of these components has a pod.
func (o Observed) awaitStopped(components ...tenant.Component) error {
	for _, component := range components {
		if err := o.NotStopped[component]; err != nil {
			return err
		}
	}
	return nil
}

// HasReadyAPIServer reports whether the tenant's API answers.
func (o Observed) HasReadyAPIServer() bool {
	return slices.ContainsFunc(o.APIServers, func(server APIServer) bool { return server.Ready })
}

func (o Observed) isEphemeral() bool {
	return o.Plane.Spec.Etcd.Storage.Type == controlplanev1.EphemeralStorage
}

// APIServer is one pod of the API server.
type APIServer struct {
	Version string
	// Ready is about the API server alone, and PodIsReady about the controller manager too.
	Ready, PodIsReady bool
	// Issuers are those whose tokens it accepts.
	Issuers []string
}

// Member is the pod and the claim of one ordinal, whether or not etcd counts it as a member.
type Member struct {
	// Each is empty if there is none.
	Pod, Claim   types.UID
	ClaimDeleted bool
	Ready        bool
	// Unstarted is for a container that has never run, and FirstRun for one that runs and has not restarted.
	Unstarted, FirstRun bool
	Version, IP         string
	// PendingSince is when the pod was made, if it has a node and has yet to run.
	PendingSince time.Time
}

// Job is one that saves, verifies or restores a backup.
type Job struct {
	Name    string
	Purpose Purpose
	workload.Outcome
	// Verified is what a successful Job of that purpose has found. It is read only while a restore waits for it.
	Verified *VerifiedBackup
}

// VerifiedBackup is a backup's own description, and how it compares with the cluster's keys.
type VerifiedBackup struct {
	backup.Contents
	// Unknown is why nothing else here could be read. With OtherPassphrase, the Job used one that has changed since.
	Unknown         error
	OtherPassphrase bool
	// HasKeys is set once the cluster has all its keys, and OtherSigningKey if they refuse a token of the backup's.
	HasKeys, OtherSigningKey bool
}
