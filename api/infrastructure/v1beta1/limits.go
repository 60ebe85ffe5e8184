package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"nestling.example/nestling/api/meta"
)

// NamePattern is a name, or a name with a * at one end that stands for any text.
//
// +kubebuilder:validation:MaxLength=317
// +kubebuilder:validation:Pattern=`^([*]|[*]?[-._/:@a-zA-Z0-9]+|[-._/:@a-zA-Z0-9]+[*])$`
type NamePattern string

// HostnamePattern is a DNS name whose first label may be *, and any label {cluster} or {namespace}.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^([*][.])?(([{](cluster|namespace)[}]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)[.])+[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type HostnamePattern string

// Limits are ceilings. A list that is left out has its built-in value, and an empty one allows nothing.
type Limits struct {
	// clusters is how many a namespace may have. The default is any number.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Clusters *int32 `json:"clusters,omitempty"`

	// deleteAfterSeconds makes each new cluster set spec.lifecycle.deleteAfterSeconds, to this or less. It deletes none itself.
	// A cluster that is paused past its end is not deleted, but its pods are stopped.
	// +optional
	// +kubebuilder:validation:Minimum=10
	DeleteAfterSeconds int32 `json:"deleteAfterSeconds,omitempty"`

	// sleepAfterIdleSeconds makes each new cluster set spec.lifecycle.sleepAfterIdleSeconds, to this or less.
	// +optional
	// +kubebuilder:validation:Minimum=10
	SleepAfterIdleSeconds int32 `json:"sleepAfterIdleSeconds,omitempty"`

	// kubernetesVersions are those that a control plane may have, such as v1.34.*. The default is all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:XValidation:rule="self == '*' || self.matches('^v1[.]([0-9]+[.]([*]|[0-9]+(-.+)?)|[*])$')",message="must be a version such as v1.34.3, or v1.34.* for all its patches"
	KubernetesVersions []NamePattern `json:"kubernetesVersions,omitzero"`

	// controlPlane holds the size of each control plane.
	// +optional
	ControlPlane ControlPlaneLimits `json:"controlPlane,omitempty,omitzero"`

	// nodeTypes are those that spec.nodes.type may name. The default is only Host.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2
	NodeTypes []NodeType `json:"nodeTypes,omitzero"`

	// podSecurity is the most permissive level. The default is Baseline. At no level does a tenant get the
	// host's paths, ports or namespaces, but a privileged container can take them.
	// +optional
	PodSecurity PodSecurityLevel `json:"podSecurity,omitempty"`

	// quota holds each tenant's totals, named as in a NestedCluster's spec.workloads.quota. Unless it says
	// otherwise they are 500 pods, 200 Services, 10 load balancers, 50 node ports, 100 claims, 1Ti of storage
	// and 100 snapshots.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	Quota corev1.ResourceList `json:"quota,omitempty"`

	// namespaces is how many host namespaces a tenant may have. The default is 200, and the least 2.
	// +optional
	// +kubebuilder:validation:Minimum=2
	// +kubebuilder:validation:Maximum=2000
	Namespaces int32 `json:"namespaces,omitempty"`

	// storageClasses are those that etcd may name and that the tenant sees. The default is all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	StorageClasses []NamePattern `json:"storageClasses,omitzero"`

	// snapshotClasses are the VolumeSnapshotClasses that the tenant sees and may use. The default is all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	SnapshotClasses []NamePattern `json:"snapshotClasses,omitzero"`

	// serviceTypes are those that a tenant may use beside ClusterIP and ExternalName. The default is both.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Enum=NodePort;LoadBalancer
	ServiceTypes []corev1.ServiceType `json:"serviceTypes,omitzero"`

	// exposeTypes are the ways to expose a tenant's API beside ClusterIP. The default is all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4
	ExposeTypes []ExposeType `json:"exposeTypes,omitzero"`

	// exposePorts are those that spec.expose.port may name for a LoadBalancer. The default is only 443, since on some hosts a load
	// balancer takes its port on every node.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	ExposePorts []int32 `json:"exposePorts,omitzero"`

	// serviceAnnotations are the keys that reach the host from a tenant's Services and from
	// spec.expose.annotations. The default is none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	ServiceAnnotations []NamePattern `json:"serviceAnnotations,omitzero"`

	// ingressAnnotations are the keys that reach the host from a tenant's Ingresses. The default is none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	IngressAnnotations []NamePattern `json:"ingressAnnotations,omitzero"`

	// gateways are the host's Gateways that a tenant sees, and to which its routes may attach. The default is none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Gateways []meta.NamespacedReference `json:"gateways,omitzero"`

	// hostnames are those that a tenant's Ingresses, routes and shared resources may claim, such as
	// *.{cluster}.{namespace}.example.com. The default is none. If there are any, spec.expose.hostname must match one too.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Hostnames []HostnamePattern `json:"hostnames,omitzero"`

	// imageRepositories are where the images of tenants' pods and control planes may come from, as they are
	// written. The default is anywhere. The manager's own repository for control planes and DNS is always allowed.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	ImageRepositories []meta.ImageRepository `json:"imageRepositories,omitzero"`

	// extraArgs are the names of the flags that a control plane may set. The default is a list of flags that
	// name no file and nothing that it would dial; a refusal shows the list.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	ExtraArgs []NamePattern `json:"extraArgs,omitzero"`

	// jobRanges are the private addresses that Helm and backup Jobs may reach, for a chart repository or a bucket.
	// The default is none. The tenants' pods get nothing by it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	JobRanges []AddressRange `json:"jobRanges,omitzero"`

	// jobNamespaces are the host namespaces whose pods those Jobs may reach. The default is none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	JobNamespaces []meta.NamespaceName `json:"jobNamespaces,omitzero"`

	// providerRules are the most that a ProviderServiceAccount may be given. The default is reading events,
	// ConfigMaps and Cluster API objects.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	ProviderRules []rbacv1.PolicyRule `json:"providerRules,omitzero"`

	// drainBlockSeconds is how long after a node is cordoned a tenant's disruption budgets hold there. The
	// default is an hour.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2592000
	DrainBlockSeconds *int32 `json:"drainBlockSeconds,omitempty"`

	// tolerationKeys are the keys of the taints that a spec or a tenant's pod may tolerate. The default is none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	TolerationKeys []NamePattern `json:"tolerationKeys,omitzero"`

	// runtimeClasses are those that spec.workloads.runtimeClassName may name. The default is none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	RuntimeClasses []NamePattern `json:"runtimeClasses,omitzero"`

	// privateRanges hold what spec.workloads.network.privateRanges may open. The default is none. Link-local
	// addresses stay closed in any case.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	PrivateRanges []AddressRange `json:"privateRanges,omitzero"`

	// exportNamespaces are the host namespaces to which spec.workloads.network.exports may open a Service. The default is none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	ExportNamespaces []meta.NamespaceName `json:"exportNamespaces,omitzero"`

	// issuerURLs are the addresses under which the outside reaches the Service nestling-issuer. A tenant's
	// serviceAccountIssuer is one of them, followed by its namespace, its name and a random ID. The default is none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4
	IssuerURLs []meta.HTTPSURL `json:"issuerURLs,omitzero"`

	// argoCD lets a NestedCredential register its cluster with an Argo CD on the host.
	// +optional
	ArgoCD *ArgoCD `json:"argoCD,omitempty"`

	// injectedKeys are the labels, annotations and tolerations that the host's own admission adds to what an agent
	// creates, and "loadBalancerClass" or "schedulerName" if it sets those. No tenant can set them, but without this
	// entry the host refuses the object. What GKE and OpenShift add needs no entry.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	InjectedKeys []NamePattern `json:"injectedKeys,omitzero"`
}

// ControlPlaneLimits hold the size of a control plane. What they leave out has no ceiling.
type ControlPlaneLimits struct {
	// replicas is the most API servers and controller managers.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Replicas int32 `json:"replicas,omitempty"`

	// etcdReplicas is the most members of etcd.
	// +optional
	// +kubebuilder:validation:Minimum=1
	EtcdReplicas int32 `json:"etcdReplicas,omitempty"`

	// resources has the most cpu, memory and ephemeral-storage that a spec may request or set as the limit for any one
	// part, the agent included. Its storage is the most for each of etcd's volumes.
	// +optional
	// +kubebuilder:validation:MaxProperties=4
	// +kubebuilder:validation:XValidation:rule="self.all(name, name in ['cpu', 'memory', 'ephemeral-storage', 'storage'])",message="takes only cpu, memory, ephemeral-storage and storage"
	Resources corev1.ResourceList `json:"resources,omitempty"`
}

// ArgoCD says where an Argo CD on the host looks for clusters.
type ArgoCD struct {
	// namespace is Argo CD's.
	// +required
	Namespace meta.NamespaceName `json:"namespace"`

	// project is the one that the clusters belong to, in which {namespace} stands for theirs. The default is {namespace}.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^([-.a-z0-9]|[{]namespace[}])+$`
	Project string `json:"project,omitempty"`
}
