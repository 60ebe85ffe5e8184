package v1beta1

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/api/meta"
)

// ProviderServiceAccount lets software in a cluster call the host, with rights in this namespace only.
// Deleting it revokes the token.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move-hierarchy="
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must be at most 63 characters"
// +kubebuilder:validation:XValidation:rule="!self.metadata.name.endsWith('vn-agent')",message="metadata.name must not end in vn-agent, which is how the host knows an agent"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Target Namespace",type=string,JSONPath=`.spec.targetNamespace`
// +kubebuilder:printcolumn:name="Target Secret",type=string,JSONPath=`.spec.targetSecretName`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ProviderServiceAccount struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what the token may do, and where it goes.
	// +required
	Spec ProviderServiceAccountSpec `json:"spec,omitempty,omitzero"`

	// status is the observed state.
	// +optional
	Status ProviderServiceAccountStatus `json:"status,omitempty,omitzero"`
}

// ProviderServiceAccountSpec says what a host token may do, and where it goes.
//
// +kubebuilder:validation:ExactlyOneOf=clusterRef;ref
type ProviderServiceAccountSpec struct {
	// clusterRef names the Cluster that gets the token.
	// +optional
	ClusterRef *meta.Reference `json:"clusterRef,omitempty"`

	// ref names that Cluster's NestedCluster. It is deprecated, because a ClusterClass generates that
	// name: use clusterRef.
	// +optional
	Ref *meta.Reference `json:"ref,omitempty"`

	// rules are the token's rights in this namespace. They may exceed neither the author's own nor the limits.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Rules []rbacv1.PolicyRule `json:"rules"`

	// targetNamespace is the namespace of the Secret in the cluster. It is created if need be.
	// +required
	TargetNamespace meta.NamespaceName `json:"targetNamespace"`

	// targetSecretName is that Secret's name. It has the keys token, ca.crt, namespace and kubeconfig.
	// +required
	TargetSecretName meta.ObjectName `json:"targetSecretName"`

	// server is the host's URL in that kubeconfig. The default is the host's in-cluster address, which
	// suits a nested cluster.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="isURL(self) && url(self).getScheme() == 'https'",message="must be an https:// URL"
	Server string `json:"server,omitempty"`

	// expirationSeconds is the life of each token, which is renewed at half of it. The default is an
	// hour, the least 10 minutes and the most a day.
	// +optional
	// +kubebuilder:validation:Minimum=600
	// +kubebuilder:validation:Maximum=86400
	ExpirationSeconds int32 `json:"expirationSeconds,omitempty"`
}

// ProviderServiceAccountStatus is the observed state of a ProviderServiceAccount.
type ProviderServiceAccountStatus struct {
	// conditions are Ready and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// observedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// expirationTime is when the current token expires.
	// +optional
	ExpirationTime metav1.Time `json:"expirationTime,omitempty,omitzero"`
}

// GetConditions returns the account's conditions.
func (a *ProviderServiceAccount) GetConditions() []metav1.Condition { return a.Status.Conditions }

// SetConditions replaces the account's conditions.
func (a *ProviderServiceAccount) SetConditions(conditions []metav1.Condition) {
	a.Status.Conditions = conditions
}

// ProviderServiceAccountList is a list of ProviderServiceAccounts.
//
// +kubebuilder:object:root=true
type ProviderServiceAccountList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ProviderServiceAccount `json:"items"`
}
