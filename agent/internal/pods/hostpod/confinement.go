package hostpod

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/nodes/tenantnode"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// A pod never runs without something by which it has asked to be confined or kept apart. This file has the refusals.

// confiningAnnotations ask a node's runtime for a sandbox, a user namespace or a profile.
var confiningAnnotations = tenant.Allowed{
	"io.kubernetes.cri.untrusted-workload", "io.kubernetes.cri-o.userns-mode", "seccomp-profile.kubernetes.cri-o.io*",
}

// plainHandlers are the runtimes that confine a pod no more than any other does.
var plainHandlers = []string{"runc", "crun"}

func checkConfinement(source *corev1.Pod, customised []*corev1.Node) error {
	for _, key := range slices.Sorted(maps.Keys(source.Annotations)) {
		if confiningAnnotations.Has(key) && source.Annotations[key] != "false" {
			return translate.Refuse(fmt.Sprintf("metadata.annotations[%s]", key),
				"it does not reach the host's runtime; remove it, and use spec.securityContext or spec.hostUsers")
		}
	}
	if affinity := source.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		for i, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			// The host's scheduler finds no conflict on nodes that lack the label.
			if tenantnode.IsOwnLabel(term.TopologyKey, customised) {
				field := fmt.Sprintf("spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[%d].topologyKey", i)
				return translate.Refuse(field, "the host does not know your own node labels, and would not keep the pods apart; use "+
					corev1.LabelHostname+" or "+corev1.LabelTopologyZone)
			}
		}
	}
	return nil
}

// CheckRuntime refuses one of the tenant's RuntimeClasses, unless the host runs its pods with that runtime or it confines nothing.
func CheckRuntime(limits tenant.Limits, class *nodev1.RuntimeClass) error {
	imposed := limits.RuntimeClassName
	if class.Name == imposed || class.Handler == imposed || slices.Contains(plainHandlers, class.Handler) {
		return nil
	}
	return translate.Refuse("spec.runtimeClassName", fmt.Sprintf(
		"the host would not use the handler %q of the RuntimeClass %q; remove it, or have the NestedCluster's "+
			"spec.workloads.runtimeClassName set to the host's class, and give yours that name", class.Handler, class.Name))
}

// Confinements names the fields by which a pod confines itself, and which a host may drop in silence: it does so if it is
// older than the tenant, or has a feature turned off.
func Confinements(spec *corev1.PodSpec) (fields []string) {
	if !ptr.Deref(spec.HostUsers, true) {
		fields = append(fields, "spec.hostUsers")
	}
	if own := spec.SecurityContext; own != nil && ptr.Deref(own.SupplementalGroupsPolicy, "") == corev1.SupplementalGroupsPolicyStrict {
		fields = append(fields, "spec.securityContext.supplementalGroupsPolicy")
	}
	for _, volume := range spec.Volumes {
		if volume.EmptyDir != nil && volume.EmptyDir.Mode != nil {
			fields = append(fields, fmt.Sprintf("emptyDir.mode of the volume %q", volume.Name))
		}
	}
	for _, container := range containers(spec) {
		for _, mount := range container.VolumeMounts {
			if ptr.Deref(mount.RecursiveReadOnly, "") == corev1.RecursiveReadOnlyEnabled {
				fields = append(fields, fmt.Sprintf("recursiveReadOnly of %s in the container %q", mount.MountPath, container.Name))
			}
		}
	}
	return fields
}

// CheckKept refuses a host pod of whose Confinements the host has dropped one.
func CheckKept(sent, stored *corev1.Pod) error {
	kept := Confinements(&stored.Spec)
	for _, field := range Confinements(&sent.Spec) {
		if !slices.Contains(kept, field) {
			return translate.Refuse(field, "the host does not support it, and would run the pod without it; remove it")
		}
	}
	return nil
}
