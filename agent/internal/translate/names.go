package translate

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"nestling.example/nestling/tenant"
)

// ReservedPrefix starts the name of each host object that a tenant must not be able to name.
const ReservedPrefix = "nestling."

const (
	copyPrefix        = ReservedPrefix + "tenant."
	tokenSecretPrefix = ReservedPrefix + "token."
	// labelDomain holds a tenant's labels on the host, where no host controller acts on them.
	labelDomain       = "label." + tenant.Domain
	hashedLabelDomain = "hashed-label." + tenant.Domain
)

// SetupName is that of a host pod's hidden init container, and of its volume.
const SetupName = "nestling-setup"

// OverdueLabel takes a pod out of the host's disruption budgets, once a drain has waited long enough.
const OverdueLabel = tenant.Domain + "/drain-overdue"

// SnapshotKind is the kind of a snapshot, from which a claim may start.
const SnapshotKind = "VolumeSnapshot"

// hostFilled are names that hosts put into every namespace themselves.
var hostFilled = []string{"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"}

// Tenant is what translation needs to know about a tenant.
type Tenant struct {
	ID tenant.ID
	tenant.Config
	// HostNameservers are those of the host's own pods.
	HostNameservers []string
	// PodIP is the agent's own address.
	PodIP string
}

// CopyName returns the host name of a Secret or ConfigMap. It is never the tenant's choice, or a pod could
// name one that something on the host puts into every namespace, and get it while the tenant has none.
func CopyName(name string) string {
	if IsReserved(name) || len(copyPrefix+name) > validation.DNS1123SubdomainMaxLength {
		return ReservedPrefix + "copy." + tenant.Hash(name)
	}
	return copyPrefix + name
}

// TokenSecretName names the host Secret that holds a pod's tokens.
func TokenSecretName(pod string) string { return tokenSecretPrefix + tenant.Hash(pod) }

// IsTokenSecret reports whether a host Secret's name is one that TokenSecretName gives.
func IsTokenSecret(name string) bool { return strings.HasPrefix(name, tokenSecretPrefix) }

// CopiedName undoes CopyName, unless that is a hash.
func CopiedName(hostName string) string { return strings.TrimPrefix(hostName, copyPrefix) }

// IsReserved reports whether the host or Nestling may have a Secret or ConfigMap of this name.
func IsReserved(name string) bool {
	return slices.Contains(hostFilled, name) || strings.HasPrefix(name, ReservedPrefix)
}

// Meta returns the marked metadata of the host object that stands for source.
func (t Tenant) Meta(source metav1.Object, hostName string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: t.ID.HostNamespace(source.GetNamespace()), Name: hostName}
	t.ID.Mark(&meta, source.GetName(), source.GetUID())
	return meta
}

// LabelKey returns the key that one of the tenant's labels has on the host.
func LabelKey(key string) string {
	prefix, name, prefixed := strings.Cut(key, "/")
	switch {
	case !prefixed:
		return labelDomain + "/" + key
	case len(prefix)+1+len(labelDomain) > validation.DNS1123SubdomainMaxLength:
		return hashedLabelDomain + "/" + tenant.Hash(key)
	}
	return prefix + "." + labelDomain + "/" + name
}

// HostLabels returns the tenant's labels under their keys on the host.
func HostLabels(labels map[string]string) map[string]string {
	translated := make(map[string]string, len(labels))
	for key, value := range labels {
		translated[LabelKey(key)] = value
	}
	return translated
}

// Selector returns a selector for the host copies of what a tenant's selector picks.
func (t Tenant) Selector(selector *metav1.LabelSelector) *metav1.LabelSelector {
	if selector == nil {
		return nil
	}
	translated := &metav1.LabelSelector{MatchLabels: HostLabels(selector.MatchLabels)}
	translated.MatchLabels[tenant.Label] = string(t.ID)
	for _, requirement := range selector.MatchExpressions {
		requirement.Key = LabelKey(requirement.Key)
		translated.MatchExpressions = append(translated.MatchExpressions, requirement)
	}
	return translated
}

// IsOurs reports whether a label or annotation on a host object is Nestling's to set.
func IsOurs(key string) bool {
	prefix, _, _ := strings.Cut(key, "/")
	return prefix == tenant.Domain || strings.HasSuffix(prefix, "."+tenant.Domain)
}
