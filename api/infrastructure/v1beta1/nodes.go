package v1beta1

import "nestling.example/nestling/api/meta"

// NodeType says whose nodes run a tenant's pods.
//
// +kubebuilder:validation:Enum=Host;Dedicated
type NodeType string

// The types of node. A tenant has only one.
const (
	HostNodes      NodeType = "Host"
	DedicatedNodes NodeType = "Dedicated"
)

// Nodes says where a tenant's pods run.
//
// +kubebuilder:validation:XValidation:rule="self.?type.orValue('Host') == 'Dedicated' || !has(self.bootstrapTokenSecretRef)",fieldPath=".bootstrapTokenSecretRef",message="is only for the type Dedicated"
type Nodes struct {
	// type is Host (the default), or Dedicated for machines that join with kubeadm. It cannot change after creation.
	// +optional
	Type NodeType `json:"type,omitempty"`

	// bootstrapTokenSecretRef names a Secret whose key "token" lets machines join, until the time in its optional key
	// "expiration". It must be shareable, or labelled with the cluster's name.
	// +optional
	BootstrapTokenSecretRef *meta.Reference `json:"bootstrapTokenSecretRef,omitempty"`
}

// IsDedicated reports whether the tenant has nodes of its own.
func (c *NestedCluster) IsDedicated() bool { return c.Spec.Nodes.Type == DedicatedNodes }
