package tenant

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Limits are what a tenant's policy and spec, taken together, allow and impose.
type Limits struct {
	// Source names them in a refusal, as in: NestedPolicy "default".
	Source string              `json:"source"`
	Quota  corev1.ResourceList `json:"quota"`
	// Namespaces is how many host namespaces the tenant may have.
	Namespaces int32 `json:"namespaces,omitempty"`

	StorageClasses     Allowed `json:"storageClasses"`
	SnapshotClasses    Allowed `json:"snapshotClasses,omitempty"`
	ServiceTypes       Allowed `json:"serviceTypes"`
	ServiceAnnotations Allowed `json:"serviceAnnotations"`
	IngressAnnotations Allowed `json:"ingressAnnotations"`
	Hostnames          Allowed `json:"hostnames"`
	Images             Allowed `json:"images"`
	TolerationKeys     Allowed `json:"tolerationKeys"`

	// TakenHostnames match Hostnames, but another tenant has them.
	TakenHostnames []string `json:"takenHostnames,omitempty"`

	PrivateRanges     []string `json:"privateRanges"`
	DrainBlockSeconds int32    `json:"drainBlockSeconds"`

	NodeSelector     map[string]string   `json:"nodeSelector"`
	Tolerations      []corev1.Toleration `json:"tolerations"`
	RuntimeClassName string              `json:"runtimeClassName"`
	IngressClassName string              `json:"ingressClassName"`
	// Gateways are those on offer, as namespace/name. Routes are the kinds that the host serves, if there is such a Gateway.
	Gateways Allowed  `json:"gateways,omitempty"`
	Routes   []string `json:"routes,omitempty"`
	// Grants is set if the host has ReferenceGrants.
	Grants bool `json:"grants,omitempty"`
	// Resources are the published ones.
	Resources []Resource `json:"resources,omitempty"`
	// KindVersions has the version of each kind that has ever been published to the tenant, by the name of its CRD.
	KindVersions map[string]string `json:"kindVersions,omitempty"`
	// PullSecrets name those that each host namespace has for every pod.
	PullSecrets []string `json:"pullSecrets,omitempty"`

	// AwaitNetwork has each new pod wait until the host's network plugin knows it.
	AwaitNetwork bool `json:"awaitNetwork,omitempty"`
}

// LimitAnnotation returns the key under which a host namespace tells the host's admission policies of a limit.
func LimitAnnotation(name string) string { return "limit." + Domain + "/" + name }

// ResourceSnapshots counts VolumeSnapshots in a quota.
const ResourceSnapshots corev1.ResourceName = "count/volumesnapshots.snapshot.storage.k8s.io"

// HasSnapshots reports whether the host has VolumeSnapshots. Only then does the quota count them.
func (l Limits) HasSnapshots() bool {
	_, counted := l.Quota[ResourceSnapshots]
	return counted
}

// HasGrants reports whether the tenant's routes can have backends in other namespaces.
func (l Limits) HasGrants() bool { return l.Grants && len(l.Routes) > 0 }

// Allowed lists names. A * at one end of an entry stands for any text.
type Allowed []string

// Has reports whether a name is allowed.
func (a Allowed) Has(name string) bool {
	return slices.ContainsFunc(a, func(entry string) bool {
		if prefix, open := strings.CutSuffix(entry, "*"); open {
			return strings.HasPrefix(name, prefix)
		}
		if suffix, open := strings.CutPrefix(entry, "*"); open {
			return strings.HasSuffix(name, suffix)
		}
		return name == entry
	})
}

// Regexp is Has for the host's admission policy.
func (a Allowed) Regexp() string {
	if len(a) == 0 {
		return "$.^"
	}
	return "^(" + strings.ReplaceAll(strings.ReplaceAll(regexp.QuoteMeta(strings.Join(a, " ")), `\*`, ".*"), " ", "|") + ")$"
}

// String words the list for a refusal.
func (a Allowed) String() string {
	if len(a) == 0 {
		return "none"
	}
	return strings.Join(a, ", ")
}
