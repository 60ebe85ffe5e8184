package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/api/meta"
)

// NestedControlPlaneKind is the kind that a Cluster's controlPlaneRef names.
const NestedControlPlaneKind = "NestedControlPlane"

// Conditions of a NestedControlPlane, beside Available and Paused.
const (
	// CertificatesAvailableCondition is true while the CAs, certificates and kubeconfig exist.
	CertificatesAvailableCondition = "CertificatesAvailable"
	// EtcdAvailableCondition is true while etcd serves the tenant's data.
	EtcdAvailableCondition = "EtcdAvailable"
	// APIServerAvailableCondition is true while an API server is ready.
	APIServerAvailableCondition = "APIServerAvailable"
	// ControllerManagerAvailableCondition is true while a controller manager is ready.
	ControllerManagerAvailableCondition = "ControllerManagerAvailable"
	// CACurrentCondition is false while the cluster CA is being rotated, and its reason is the step.
	CACurrentCondition = "CACurrent"
	// SigningKeyCurrentCondition is the same for the key that signs tokens.
	SigningKeyCurrentCondition = "SigningKeyCurrent"
	// ExternalCertificateAvailableCondition says whether externalIssuerRef has signed the certificate.
	ExternalCertificateAvailableCondition = "ExternalCertificateAvailable"
	// IssuerPublishedCondition is true once tokens have the issuer that serviceAccountIssuer asks for, and its keys are published.
	IssuerPublishedCondition = "IssuerPublished"
	// RunningCondition is false while the tenant is stopped on purpose.
	RunningCondition = "Running"
	// InputsAvailableCondition is false while a Secret or ConfigMap that the spec refers to cannot be used.
	InputsAvailableCondition = "InputsAvailable"
	// EtcdMembersReadyCondition is true while etcd has the wanted members, and all are ready.
	EtcdMembersReadyCondition = "EtcdMembersReady"
	// EtcdSpaceAvailableCondition is false while etcd is full, or nearly so.
	EtcdSpaceAvailableCondition = "EtcdSpaceAvailable"
	// VersionCurrentCondition is false during an upgrade of Kubernetes or of Nestling, and its reason is the step.
	VersionCurrentCondition = "VersionCurrent"
	// BackedUpCondition is true while the last backup has succeeded.
	BackedUpCondition = "BackedUp"
	// RestoredCondition is false during a restore, and after one that was refused. It is absent before the first.
	RestoredCondition = "Restored"
	// MovableCondition is true while clusterctl move would lose nothing.
	MovableCondition = "Movable"
	// ActivityKnownCondition is false while no agent can tell whether the tenant is idle. It is absent if that does not matter.
	ActivityKnownCondition = "ActivityKnown"
	// CanSleepCondition is false while idleness would not put the tenant to sleep, although its NestedCluster asks for that.
	CanSleepCondition = "CanSleep"
)

// WakeAnnotation on a NestedControlPlane counts as activity each time its value changes, and so ends a sleep for idleness.
const WakeAnnotation = "nestling.cluster.x-k8s.io/wake"

// AbandonNodesAnnotation on a NestedControlPlane allows one change that harms its dedicated nodes, for each value "true[#TEXT]".
const AbandonNodesAnnotation = "nestling.cluster.x-k8s.io/abandon-nodes"

// Why a tenant is not Running.
const (
	AsleepReason      = "Asleep"
	RestoringReason   = "Restoring"
	MovingReason      = "Moving"
	ReadyToMoveReason = "ReadyToMove"
)

// Mode is what a control plane is doing with its tenant as a whole.
// +kubebuilder:validation:Enum=Running;Asleep;Restoring;Moving;ReadyToMove
type Mode string

// The modes. In all but the first, the tenant is stopped on purpose.
const (
	ModeRunning     Mode = "Running"
	ModeAsleep      Mode = "Asleep"
	ModeRestoring   Mode = "Restoring"
	ModeMoving      Mode = "Moving"
	ModeReadyToMove Mode = "ReadyToMove"
)

// StopStage is what a tenant that is going to sleep is stopping.
// +kubebuilder:validation:Enum=Pods;ControlPlane
type StopStage string

// The stages, in their order.
const (
	StoppingPods         StopStage = "Pods"
	StoppingControlPlane StopStage = "ControlPlane"
)

// NestedControlPlane runs a tenant's etcd, API server and controller manager as pods on the host.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:resource:categories=cluster-api,shortName=ncp
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1beta1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Available")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NestedControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state. Only version is required.
	// +required
	Spec NestedControlPlaneSpec `json:"spec,omitempty,omitzero"`

	// status is the observed state.
	// +optional
	Status NestedControlPlaneStatus `json:"status,omitempty,omitzero"`
}

// NestedControlPlaneSpec is the desired state of a NestedControlPlane.
//
// +kubebuilder:validation:XValidation:rule="self.?replicas.orValue(1) > 0 || self.?etcd.?storage.?type.orValue('Persistent') != 'Ephemeral'",fieldPath=".replicas",message="a cluster with ephemeral storage cannot sleep, since it would lose its data"
type NestedControlPlaneSpec struct {
	// version is the Kubernetes version, such as v1.34.3. The oldest is v1.31.0. It goes up one minor version
	// at a time, and never below one that has started.
	// +required
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^v1[.](3[1-9]|[4-9][0-9])[.](0|[1-9][0-9]{0,2})(-[0-9A-Za-z]+([.-][0-9A-Za-z]+)*)?$')",message="must be a full Kubernetes version with a leading v, such as v1.34.3, and at least v1.31.0"
	Version string `json:"version,omitempty"`

	// replicas is the number of API servers and of controller managers. With 0 the tenant sleeps.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=5
	Replicas *int32 `json:"replicas,omitempty"`

	// controlPlaneEndpoint is set by Nestling, for Cluster API, when the Cluster's infrastructure is another provider's.
	// +optional
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`

	// restoreFrom makes the cluster from a backup. It can be set only at creation, and removed afterwards.
	// +optional
	RestoreFrom *RestoreSource `json:"restoreFrom,omitempty"`

	NestedControlPlaneSettings `json:",inline"`
}

// NestedControlPlaneStatus is the observed state of a NestedControlPlane.
type NestedControlPlaneStatus struct {
	// conditions are Available, which sums up CertificatesAvailable, EtcdAvailable, APIServerAvailable and
	// ControllerManagerAvailable; and Running, InputsAvailable, EtcdMembersReady, EtcdSpaceAvailable,
	// VersionCurrent, BackedUp, Restored, Movable, CACurrent, SigningKeyCurrent, ExternalCertificateAvailable,
	// IssuerPublished, ActivityKnown, CanSleep and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// observedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// mode is Running, or else why the tenant is stopped.
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// stopping is set at the beginning of the mode Asleep. The tenant's pods stop first, and then its control plane.
	// +optional
	Stopping StopStage `json:"stopping,omitempty"`

	// initialization tells Cluster API how far provisioning has come.
	// +optional
	Initialization NestedControlPlaneInitialization `json:"initialization,omitempty,omitzero"`

	// externalManagedControlPlane is always true: the control plane has no Machines.
	// +optional
	ExternalManagedControlPlane *bool `json:"externalManagedControlPlane,omitempty"`

	// version is the Kubernetes version that was last rolled out in full.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Version string `json:"version,omitempty"`

	// versions counts the API servers of each version, oldest first.
	// +optional
	// +listType=map
	// +listMapKey=version
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	Versions []clusterv1.StatusVersion `json:"versions,omitempty"`

	// certificates says when each of the tenant's certificates expires.
	// +optional
	// +listType=map
	// +listMapKey=secretName
	// +kubebuilder:validation:MaxItems=32
	Certificates []CertificateStatus `json:"certificates,omitempty"`

	// serviceAccountIssuer is the issuer of new tokens, if that is not the cluster's own.
	// +optional
	ServiceAccountIssuer meta.HTTPSURL `json:"serviceAccountIssuer,omitempty"`

	// backups are the newest twenty in the bucket, as of the last one. The newest comes first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Backups []BackupStatus `json:"backups,omitempty"`

	// requests are the outcomes of the last backup and the last restore that an annotation asked for.
	// +optional
	// +listType=map
	// +listMapKey=annotation
	// +kubebuilder:validation:MaxItems=8
	Requests []RequestStatus `json:"requests,omitempty"`

	// lastActivity is the last use of the tenant, if its NestedCluster's spec.lifecycle depends on that. It lags by up to a minute.
	// +optional
	LastActivity Activity `json:"lastActivity,omitempty,omitzero"`

	// lastWakeTime is when the tenant's last sleep ended.
	// +optional
	LastWakeTime metav1.Time `json:"lastWakeTime,omitempty,omitzero"`

	// lastRestoreTime is when its last restore or move ended.
	// +optional
	LastRestoreTime metav1.Time `json:"lastRestoreTime,omitempty,omitzero"`

	// selector picks the API server pods.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Selector string `json:"selector,omitempty"`

	// replicas counts the API server pods.
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// readyReplicas counts those that are ready.
	// +optional
	ReadyReplicas *int32 `json:"readyReplicas,omitempty"`

	// availableReplicas counts those that are available.
	// +optional
	AvailableReplicas *int32 `json:"availableReplicas,omitempty"`

	// upToDateReplicas counts those that match the spec.
	// +optional
	UpToDateReplicas *int32 `json:"upToDateReplicas,omitempty"`
}

// Activity is a use of a tenant.
type Activity struct {
	// time is when it was.
	// +optional
	Time metav1.Time `json:"time,omitempty,omitzero"`

	// cause says what it was, such as a request by a certain user.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Cause string `json:"cause,omitempty"`
}

// SleepsUntilRequest reports whether the tenant is asleep for idleness, and not because spec.replicas is 0.
func (c *NestedControlPlane) SleepsUntilRequest() bool {
	return c.Status.Mode == ModeAsleep && c.Spec.Replicas != nil && *c.Spec.Replicas > 0
}

// NestedControlPlaneInitialization is part of Cluster API's contract.
type NestedControlPlaneInitialization struct {
	// controlPlaneInitialized is true once the API server has accepted requests.
	// +optional
	ControlPlaneInitialized *bool `json:"controlPlaneInitialized,omitempty"`
}

// GetConditions returns the control plane's conditions.
func (c *NestedControlPlane) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the control plane's conditions.
func (c *NestedControlPlane) SetConditions(conditions []metav1.Condition) {
	c.Status.Conditions = conditions
}

// NestedControlPlaneList is a list of NestedControlPlanes.
//
// +kubebuilder:object:root=true
type NestedControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NestedControlPlane `json:"items"`
}
