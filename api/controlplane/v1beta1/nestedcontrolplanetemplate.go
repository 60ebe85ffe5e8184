package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// NestedControlPlaneTemplate is the control plane of a ClusterClass.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1beta1"
type NestedControlPlaneTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the template.
	// +required
	Spec NestedControlPlaneTemplateSpec `json:"spec"`
}

// NestedControlPlaneTemplateSpec holds the template of a NestedControlPlane.
type NestedControlPlaneTemplateSpec struct {
	// template is what each NestedControlPlane starts from.
	// +required
	Template NestedControlPlaneTemplateResource `json:"template"`
}

// NestedControlPlaneTemplateResource is what each NestedControlPlane starts from.
type NestedControlPlaneTemplateResource struct {
	// metadata holds its labels and annotations.
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitempty,omitzero"`

	// spec is a NestedControlPlane's spec without version and replicas, which the Cluster gives.
	// +required
	Spec NestedControlPlaneSettings `json:"spec"`
}

// NestedControlPlaneTemplateList is a list of NestedControlPlaneTemplates.
//
// +kubebuilder:object:root=true
type NestedControlPlaneTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NestedControlPlaneTemplate `json:"items"`
}
