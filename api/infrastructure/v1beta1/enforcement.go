package v1beta1

import "nestling.example/nestling/api/meta"

// EnforcedWorkloads is imposed on a tenant's pods.
type EnforcedWorkloads struct {
	meta.Placement `json:",inline"`

	// runtimeClassName is their RuntimeClass.
	// +optional
	RuntimeClassName meta.ObjectName `json:"runtimeClassName,omitempty"`
}

// Enforcement is what a policy imposes.
type Enforcement struct {
	// workloads applies to the pods that tenants make from then on.
	// +optional
	Workloads EnforcedWorkloads `json:"workloads,omitempty,omitzero"`

	// controlPlane places the control planes and agents. A change restarts them all at once.
	// +optional
	ControlPlane meta.Placement `json:"controlPlane,omitempty,omitzero"`

	// addons are installed in every cluster. Each is a NestedAddon with spec.baseline.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Addons []meta.NamespacedReference `json:"addons,omitempty"`

	// ingressClassName serves the tenants' Ingresses. The default is the host's default class.
	// +optional
	IngressClassName meta.ObjectName `json:"ingressClassName,omitempty"`

	// closedRanges do not count as the internet. The addresses of the host's own nodes, pods and Services need no entry.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	ClosedRanges []AddressRange `json:"closedRanges,omitempty"`

	// nameservers are open on port 53, beside the DNS that the manager's own pod is given. A host needs them
	// only if some nodes give their pods another.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=8
	Nameservers []AddressRange `json:"nameservers,omitempty"`

	// networkWait says whether a tenant's new pod waits, in a hidden init container, until the host's network plugin
	// has taken note of it. The default is Always, unless a probe has shown that the host stops a new pod's first packet.
	// +optional
	NetworkWait NetworkWait `json:"networkWait,omitempty"`

	// networkIsolation says whether tenants need a host that enforces NetworkPolicies. With Required, the default, a host
	// that ignores them gets no new tenants, and the running ones say so.
	// +optional
	NetworkIsolation NetworkIsolation `json:"networkIsolation,omitempty"`

	// proxy is the way out for Helm and backup Jobs, and for the API servers that have spec.apiServer.authentication.
	// A change restarts those API servers.
	// +optional
	Proxy *Proxy `json:"proxy,omitempty"`
}

// NetworkWait says whether new pods wait for the host's network plugin.
//
// +kubebuilder:validation:Enum=Always;Never
type NetworkWait string

// The values of a NetworkWait.
const (
	NetworkWaitAlways NetworkWait = "Always"
	NetworkWaitNever  NetworkWait = "Never"
)

// NetworkIsolation says whether tenants need a host that enforces NetworkPolicies.
//
// +kubebuilder:validation:Enum=Required;Optional
type NetworkIsolation string

// The values of a NetworkIsolation.
const (
	NetworkIsolationRequired NetworkIsolation = "Required"
	NetworkIsolationOptional NetworkIsolation = "Optional"
)

// Proxy is an HTTP proxy.
type Proxy struct {
	// url is the proxy's, such as http://proxy.example.com:3128.
	// +required
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[-.:a-zA-Z0-9\\\\[\\\\]]+/?$')",message="must be http:// or https://, a host and a port, without a path or credentials"
	URL string `json:"url"`

	// addresses are the proxy's, which the fence opens on its port. They are required if the url has a name.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	Addresses []AddressRange `json:"addresses,omitempty"`

	// noProxy lists names, domains and address ranges that are reached directly, as private addresses and the
	// host's Services always are.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[-.:/*a-zA-Z0-9]+$`
	NoProxy []string `json:"noProxy,omitempty"`

	// certificateAuthority holds PEM certificates that are trusted beside the public ones, for a proxy that opens TLS.
	// +optional
	// +kubebuilder:validation:MaxLength=65536
	CertificateAuthority string `json:"certificateAuthority,omitempty"`
}
