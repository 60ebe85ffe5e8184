package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// NestedClusterTemplate is the infrastructure of a ClusterClass.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1beta1"
type NestedClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the template.
	// +required
	Spec NestedClusterTemplateSpec `json:"spec"`
}

// NestedClusterTemplateSpec holds the template of a NestedCluster.
type NestedClusterTemplateSpec struct {
	// template is what each NestedCluster starts from.
	// +required
	Template NestedClusterTemplateResource `json:"template"`
}

// NestedClusterTemplateResource is what each NestedCluster starts from.
type NestedClusterTemplateResource struct {
	// metadata holds its labels and annotations.
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitempty,omitzero"`

	// spec is a NestedCluster's spec without the endpoint.
	// +required
	Spec NestedClusterSettings `json:"spec"`
}

// NestedClusterTemplateList is a list of NestedClusterTemplates.
//
// +kubebuilder:object:root=true
type NestedClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NestedClusterTemplate `json:"items"`
}
