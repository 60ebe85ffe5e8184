package meta

import corev1 "k8s.io/api/core/v1"

// Placement says on which of the host's nodes pods run.
//
// +kubebuilder:object:generate=true
type Placement struct {
	// nodeSelector holds labels that a node must have.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// tolerations open tainted nodes. Their operator is Equal or Exists.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}
