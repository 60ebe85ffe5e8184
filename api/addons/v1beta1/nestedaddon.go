package v1beta1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"nestling.example/nestling/api/meta"
)

// ShareableLabel must be "true" on each Secret that an addon reads.
const ShareableLabel = "addons.cluster.x-k8s.io/shareable"

// ExclusiveCondition is false on both addons while two of them claim one object.
const ExclusiveCondition = "Exclusive"

// NestedAddon installs software into Cluster API clusters, nested or not, and keeps it as it was declared.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move-hierarchy="
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must be at most 63 characters"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterRef.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NestedAddon struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what to install, and where.
	// +required
	Spec NestedAddonSpec `json:"spec,omitempty,omitzero"`

	// status is the observed state.
	// +optional
	Status NestedAddonStatus `json:"status,omitempty,omitzero"`
}

// NestedAddonSpec says what to install, and where.
//
// +kubebuilder:validation:ExactlyOneOf=clusterRef;clusterSelector;baseline
// +kubebuilder:validation:XValidation:rule="has(self.baseline) == has(oldSelf.baseline)",fieldPath=".baseline",message="cannot be added or removed; create another NestedAddon"
// +kubebuilder:validation:AtMostOneOf=manifests;helm;builtin
// +kubebuilder:validation:AtLeastOneOf=manifests;helm;builtin;secrets
type NestedAddonSpec struct {
	// clusterRef names the one Cluster to install into.
	// +optional
	ClusterRef *meta.Reference `json:"clusterRef,omitempty"`

	// clusterSelector picks Clusters in this namespace by label. An empty selector picks all of them. A
	// Cluster that stops matching loses the addon, and keeps its data.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`

	// baseline makes it an addon for every nested cluster, in any namespace, whose NestedPolicy names it in enforce.addons.
	// +optional
	Baseline *Baseline `json:"baseline,omitempty"`

	// variables says whether $(cluster.name), $(cluster.namespace) and $(cluster.labels.KEY) are replaced in the
	// strings of manifests and Helm values. The default is Disabled.
	// +optional
	Variables VariablesPolicy `json:"variables,omitempty"`

	// manifests are ConfigMaps and Secrets whose every value is YAML or JSON.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Manifests []Source `json:"manifests,omitempty"`

	// helm installs a chart as a Helm release.
	// +optional
	Helm *Helm `json:"helm,omitempty"`

	// builtin installs one of the addons that are embedded in the manager.
	// +optional
	Builtin *Builtin `json:"builtin,omitempty"`

	// secrets are copied from this namespace into the cluster before anything else, and kept current.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Secrets []SecretCopy `json:"secrets,omitempty"`

	// dependsOn names addons that must be ready in a cluster before this one is installed or changed there.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	DependsOn []meta.Reference `json:"dependsOn,omitempty"`

	// prune says whether objects that the addon no longer has are deleted. The default is Enabled. With Disabled, Helm
	// still deletes what a chart drops, apart from CRDs and what may hold data: namespaces, claims, volumes, snapshots, owners
	// of claims, custom resources with a finalizer, and Secrets in a namespace that has a claim or such a resource.
	// +optional
	Prune PrunePolicy `json:"prune,omitempty"`

	// deletionPolicy says whether deleting the addon removes it from its clusters. The default is Delete.
	// +optional
	DeletionPolicy meta.DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// Baseline says how a change reaches the clusters.
type Baseline struct {
	// maxConcurrent is how many clusters take a change at once. The default is 3.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MaxConcurrent int32 `json:"maxConcurrent,omitempty"`

	// maxFailures is in how many namespaces a change may fail before it stops everywhere, and in how many clusters of
	// one namespace before it stops there. The default is 1.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxFailures *int32 `json:"maxFailures,omitempty"`

	// progressDeadlineSeconds is how long a cluster has to become ready, before it counts as failed. The default is 600.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ProgressDeadlineSeconds int32 `json:"progressDeadlineSeconds,omitempty"`
}

// VariablesPolicy says whether variables are replaced.
//
// +kubebuilder:validation:Enum=Enabled;Disabled
type VariablesPolicy string

// The policies for variables.
const (
	VariablesEnabled  VariablesPolicy = "Enabled"
	VariablesDisabled VariablesPolicy = "Disabled"
)

// PrunePolicy says whether dropped objects are deleted.
//
// +kubebuilder:validation:Enum=Enabled;Disabled
type PrunePolicy string

// The prune policies.
const (
	PruneEnabled  PrunePolicy = "Enabled"
	PruneDisabled PrunePolicy = "Disabled"
)

// Source is a ConfigMap or a shareable Secret.
//
// +kubebuilder:validation:ExactlyOneOf=configMapRef;secretRef
type Source struct {
	// configMapRef names a ConfigMap that the addon's author can read.
	// +optional
	ConfigMapRef *meta.Reference `json:"configMapRef,omitempty"`

	// secretRef names a shareable Secret.
	// +optional
	SecretRef *meta.Reference `json:"secretRef,omitempty"`
}

// BuiltinName names an addon that is embedded in the manager.
//
// +kubebuilder:validation:Enum=CoreDNS
type BuiltinName string

// BuiltinCoreDNS is a cluster's DNS. Each nested cluster gets it without being asked.
const BuiltinCoreDNS BuiltinName = "CoreDNS"

// Builtin describes an addon that is embedded in the manager.
type Builtin struct {
	// name says which.
	// +required
	Name BuiltinName `json:"name"`

	// imageRepository holds its images. The default is the manager's, which is registry.k8s.io unless it was
	// installed with a mirror.
	// +optional
	ImageRepository meta.ImageRepository `json:"imageRepository,omitempty"`

	// serviceDomain is the cluster's DNS domain. The default is cluster.local.
	// +optional
	ServiceDomain meta.ObjectName `json:"serviceDomain,omitempty"`

	// kubernetesVersion is the cluster's, and picks the addon's version. The default is the oldest.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^v1[.][0-9]+[.][0-9]+`
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// serviceIP is the address of its Service. By default it gets any.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="isIP(self)",message="must be an IP address"
	ServiceIP string `json:"serviceIP,omitempty"`

	// hostAssignsUser leaves the user ID of its pods to a host that assigns one, as OpenShift does.
	// +optional
	HostAssignsUser bool `json:"hostAssignsUser,omitempty"`
}

// Helm describes a Helm release.
type Helm struct {
	// repository is the URL of a chart repository (https:// or http://) or of an OCI registry path
	// (oci://, or oci+http:// for one without TLS).
	// +required
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^(https?|oci|oci[+]http)://[^/@?#\\\\s]+(/[^?#\\\\s]*)?$')",message="must start with https://, http://, oci:// or oci+http://, and hold no credentials or query; put credentials in credentialsSecretRef"
	Repository string `json:"repository"`

	// chart is the chart's name in the repository.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][-._a-zA-Z0-9]*$`
	Chart string `json:"chart"`

	// version is the chart's version. A range is resolved only when the addon or its inputs change.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version"`

	// releaseName is the release's name. The default is the addon's.
	// +optional
	// +kubebuilder:validation:MaxLength=53
	ReleaseName string `json:"releaseName,omitempty"`

	// namespace is the release's namespace, which is created if need be. The default is "default".
	// +optional
	Namespace meta.NamespaceName `json:"namespace,omitempty"`

	// credentialsSecretRef names a shareable Secret with username and password, ca.crt, or all three.
	// +optional
	CredentialsSecretRef *meta.Reference `json:"credentialsSecretRef,omitempty"`

	// values override the chart's.
	// +optional
	// +kubebuilder:validation:Type=object
	Values *apiextensionsv1.JSON `json:"values,omitempty"`

	// valuesFrom are values files in shareable Secrets. Each overrides values and those before it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty"`
}

// ValuesSource is a Helm values file.
type ValuesSource struct {
	// secretKeyRef names the file in a shareable Secret.
	// +required
	SecretKeyRef meta.KeyReference `json:"secretKeyRef"`
}

// SecretCopy puts a host Secret into a cluster.
type SecretCopy struct {
	// secretRef names a shareable Secret.
	// +required
	SecretRef meta.Reference `json:"secretRef"`

	// targetNamespace is the copy's namespace. It is created if need be, and never deleted.
	// +required
	TargetNamespace meta.NamespaceName `json:"targetNamespace"`

	// targetSecretName is the copy's name. The default is the Secret's own.
	// +optional
	TargetSecretName meta.ObjectName `json:"targetSecretName,omitempty"`
}

// NestedAddonStatus is the observed state of a NestedAddon.
type NestedAddonStatus struct {
	// conditions are Ready, which repeats the first cluster's problem, Exclusive and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// observedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// clusters has the addon's state in each cluster.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=5000
	Clusters []ClusterState `json:"clusters,omitempty"`
}

// ReadyState is the state of a cluster in which all of the addon's objects are healthy.
const ReadyState = "Ready"

// ProgressingState is that of one which has them all, but not all of them healthy yet.
const ProgressingState = "Progressing"

// ClusterState is an addon's state in one cluster.
type ClusterState struct {
	// name is the Cluster's name, or for a baseline namespace/name.
	// +required
	// +kubebuilder:validation:MaxLength=127
	Name string `json:"name"`

	// state is Ready, or a reason such as Progressing, Conflict or WaitingForDependency.
	// +required
	// +kubebuilder:validation:MaxLength=64
	State string `json:"state"`

	// message is the first problem.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// objects counts what the addon holds in the cluster.
	// +optional
	Objects int32 `json:"objects,omitempty"`

	// policyName is the NestedPolicy that gives the cluster a baseline.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	PolicyName string `json:"policyName,omitempty"`

	// revision stands for the content of a baseline that the cluster has, or is getting.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Revision string `json:"revision,omitempty"`

	// startTime is when it began to get that. It is removed once the cluster has been ready.
	// +optional
	StartTime metav1.Time `json:"startTime,omitempty,omitzero"`
}

// Selects reports whether the addon is meant for a Cluster of its namespace.
func (a *NestedAddon) Selects(cluster metav1.Object) bool {
	if ref := a.Spec.ClusterRef; ref != nil {
		return ref.Name == cluster.GetName()
	}
	selector, err := metav1.LabelSelectorAsSelector(a.Spec.ClusterSelector)
	return err == nil && selector.Matches(labels.Set(cluster.GetLabels()))
}

// Reference returns the name by which a NestedPolicy enforces the addon.
func (a *NestedAddon) Reference() meta.NamespacedReference {
	return meta.NamespacedReference{Namespace: meta.NamespaceName(a.Namespace), Reference: meta.Reference{Name: a.Name}}
}

// StateIn returns what the status says of one cluster.
func (a *NestedAddon) StateIn(cluster string) (state ClusterState, known bool) {
	for _, state := range a.Status.Clusters {
		if state.Name == cluster {
			return state, true
		}
	}
	return ClusterState{}, false
}

// GetConditions returns the addon's conditions.
func (a *NestedAddon) GetConditions() []metav1.Condition { return a.Status.Conditions }

// SetConditions replaces the addon's conditions.
func (a *NestedAddon) SetConditions(conditions []metav1.Condition) { a.Status.Conditions = conditions }

// NestedAddonList is a list of NestedAddons.
//
// +kubebuilder:object:root=true
type NestedAddonList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NestedAddon `json:"items"`
}
