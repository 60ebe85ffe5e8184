package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The conditions of a NestedPolicy.
const (
	// SatisfiedCondition is false while one of its clusters exceeds it.
	SatisfiedCondition = "Satisfied"
	// TiedCondition is there, and true, while another policy of the same priority sets other limits for one of its namespaces,
	// or enforces another value there.
	TiedCondition = "Tied"
)

// NestedPolicy sets the host admin's ceilings for the tenants in a set of namespaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=cluster-api
// +kubebuilder:printcolumn:name="Priority",type=integer,JSONPath=`.spec.priority`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name="Satisfied",type=string,JSONPath=`.status.conditions[?(@.type=="Satisfied")].status`
// +kubebuilder:printcolumn:name="Tied",type=string,JSONPath=`.status.conditions[?(@.type=="Tied")].status`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Satisfied")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NestedPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the policy. What it leaves out stays as it is built in.
	// +optional
	Spec NestedPolicySpec `json:"spec,omitempty,omitzero"`

	// status is the observed state.
	// +optional
	Status NestedPolicyStatus `json:"status,omitempty,omitzero"`
}

// NestedPolicySpec says where a policy applies, what it allows, and what it imposes.
type NestedPolicySpec struct {
	// namespaceSelector picks the namespaces whose clusters the policy is for. The default is all.
	// +optional
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector,omitempty,omitzero"`

	// priority decides among policies that pick one namespace: the limits are those of the highest that sets any, and among
	// equals those of the oldest.
	// +optional
	Priority int32 `json:"priority,omitempty"`

	// limits are the most that a spec or a tenant may ask for.
	// +optional
	Limits Limits `json:"limits,omitempty,omitzero"`

	// enforce is imposed on every tenant, together with what the other policies that pick its namespace enforce. Where
	// two disagree on a value, the priority decides.
	// +optional
	Enforce Enforcement `json:"enforce,omitempty,omitzero"`
}

// NestedPolicyStatus is the observed state of a NestedPolicy.
type NestedPolicyStatus struct {
	// conditions are Satisfied and Tied.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// observedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// clusters counts those that have their limits from the policy.
	// +optional
	Clusters int32 `json:"clusters"`

	// exceededBy names the first hundred that exceed it or are paused, as namespace/name. Each one's
	// NestedCluster says how.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=127
	ExceededBy []string `json:"exceededBy,omitempty"`
}

// GetConditions returns the policy's conditions.
func (p *NestedPolicy) GetConditions() []metav1.Condition { return p.Status.Conditions }

// SetConditions replaces the policy's conditions.
func (p *NestedPolicy) SetConditions(conditions []metav1.Condition) { p.Status.Conditions = conditions }

// NestedPolicyList is a list of NestedPolicies.
//
// +kubebuilder:object:root=true
type NestedPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NestedPolicy `json:"items"`
}
