package translate

import corev1 "k8s.io/api/core/v1"

// Kind is a kind of object that a pod can refer to.
type Kind string

// The kinds that are copied to the host for a pod.
const (
	Secret    Kind = "Secret"
	ConfigMap Kind = "ConfigMap"
	Claim     Kind = "PersistentVolumeClaim"
)

// Secret returns the host copy of a tenant's Secret.
func (t Tenant) Secret(source *corev1.Secret) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: t.Meta(source, CopyName(source.Name)), Data: source.Data, Type: corev1.SecretTypeOpaque}
	// The kubelet needs these two types. Any other could set a host controller to work: it would delete
	// a service account token, or fill it with one of the host's.
	if source.Type == corev1.SecretTypeDockerConfigJson || source.Type == corev1.SecretTypeDockercfg {
		secret.Type = source.Type
	}
	return secret
}

// ConfigMap returns the host copy of a tenant's ConfigMap.
func (t Tenant) ConfigMap(source *corev1.ConfigMap) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: t.Meta(source, CopyName(source.Name)), Data: source.Data, BinaryData: source.BinaryData}
}
