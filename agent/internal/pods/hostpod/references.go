package hostpod

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/translate"
)

// Reference is a pod's need for an object in its namespace.
type Reference struct {
	Kind     translate.Kind
	Name     string
	Optional bool
}

// References lists the Secrets, ConfigMaps and claims that a tenant's pod uses, each once.
func References(pod *corev1.Pod) []Reference {
	var references []Reference
	visitReferences(&pod.Spec, func(kind translate.Kind, name *string, optional bool) {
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
			references = append(references, Reference{Kind: translate.Claim, Name: volume.PersistentVolumeClaim.ClaimName})
		} else if volume.Ephemeral != nil {
			references = append(references, Reference{Kind: translate.Claim, Name: ephemeral.VolumeClaimName(pod, &volume)})
		}
	}
	return references
}

func visitReferences(spec *corev1.PodSpec, visitor func(kind translate.Kind, name *string, optional bool)) {
	visit := func(kind translate.Kind, name *string, optional *bool) {
		if *name != "" {
			visitor(kind, name, ptr.Deref(optional, false))
		}
	}
	for i := range spec.ImagePullSecrets {
		visit(translate.Secret, &spec.ImagePullSecrets[i].Name, new(true))
	}
	for _, volume := range spec.Volumes {
		if source := volume.Secret; source != nil {
			visit(translate.Secret, &source.SecretName, source.Optional)
		}
		if source := volume.ConfigMap; source != nil {
			visit(translate.ConfigMap, &source.Name, source.Optional)
		}
	}
	for _, projection := range projections(spec) {
		if source := projection.Secret; source != nil {
			visit(translate.Secret, &source.Name, source.Optional)
		}
		if source := projection.ConfigMap; source != nil {
			visit(translate.ConfigMap, &source.Name, source.Optional)
		}
	}
	for _, container := range containers(spec) {
		for _, from := range container.EnvFrom {
			if source := from.SecretRef; source != nil {
				visit(translate.Secret, &source.Name, source.Optional)
			}
			if source := from.ConfigMapRef; source != nil {
				visit(translate.ConfigMap, &source.Name, source.Optional)
			}
		}
		for _, variable := range container.Env {
			from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if source := from.SecretKeyRef; source != nil {
				visit(translate.Secret, &source.Name, source.Optional)
			}
			if source := from.ConfigMapKeyRef; source != nil {
				visit(translate.ConfigMap, &source.Name, source.Optional)
			}
		}
	}
}

// claimEphemeralVolumes points each ephemeral volume at the claim that the tenant's controller makes for it.
func claimEphemeralVolumes(pod *corev1.Pod) {
	for i, source := range pod.Spec.Volumes {
		if source.Ephemeral != nil {
			pod.Spec.Volumes[i].VolumeSource = corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: ephemeral.VolumeClaimName(pod, &source)},
			}
		}
	}
}
