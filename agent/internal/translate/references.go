package translate

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"
)

// Kind is a kind of object that a pod can refer to.
type Kind string

// The kinds that are copied to the host for a pod.
const (
	Secret    Kind = "Secret"
	ConfigMap Kind = "ConfigMap"
	Claim     Kind = "PersistentVolumeClaim"
)

// Reference is a pod's need for an object in its namespace.
type Reference struct {
	Kind     Kind
	Name     string
	Optional bool
}

// References lists the Secrets, ConfigMaps and claims that a tenant's pod uses, each once.
func References(pod *corev1.Pod) []Reference {
	var references []Reference
	visitReferences(&pod.Spec, func(kind Kind, name *string, optional bool) {
		for i, known := range references {
			if known.Kind == kind && known.Name == *name {
				references[i].Optional = known.Optional && optional
				return
			}
		}
		references = append(references, Reference{kind, *name, optional})
	})
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			references = append(references, Reference{Kind: Claim, Name: volume.PersistentVolumeClaim.ClaimName})
		} else if volume.Ephemeral != nil {
			references = append(references, Reference{Kind: Claim, Name: ephemeral.VolumeClaimName(pod, &volume)})
		}
	}
	return references
}

func visitReferences(spec *corev1.PodSpec, visitor func(kind Kind, name *string, optional bool)) {
	visit := func(kind Kind, name *string, optional *bool) {
		if *name != "" {
			visitor(kind, name, ptr.Deref(optional, false))
		}
	}
	for i := range spec.ImagePullSecrets {
		visit(Secret, &spec.ImagePullSecrets[i].Name, new(true))
	}
	for _, volume := range spec.Volumes {
		if source := volume.Secret; source != nil {
			visit(Secret, &source.SecretName, source.Optional)
		}
		if source := volume.ConfigMap; source != nil {
			visit(ConfigMap, &source.Name, source.Optional)
		}
	}
	for _, projection := range projections(spec) {
		if source := projection.Secret; source != nil {
			visit(Secret, &source.Name, source.Optional)
		}
		if source := projection.ConfigMap; source != nil {
			visit(ConfigMap, &source.Name, source.Optional)
		}
	}
	for _, container := range containers(spec) {
		for _, from := range container.EnvFrom {
			if source := from.SecretRef; source != nil {
				visit(Secret, &source.Name, source.Optional)
			}
			if source := from.ConfigMapRef; source != nil {
				visit(ConfigMap, &source.Name, source.Optional)
			}
		}
		for _, variable := range container.Env {
			from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if source := from.SecretKeyRef; source != nil {
				visit(Secret, &source.Name, source.Optional)
			}
			if source := from.ConfigMapKeyRef; source != nil {
				visit(ConfigMap, &source.Name, source.Optional)
			}
		}
	}
}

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
