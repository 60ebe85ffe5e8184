package hostpod

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// containers returns every container of a pod, for changing in place.
func containers(spec *corev1.PodSpec) []*corev1.Container {
	all := make([]*corev1.Container, 0, len(spec.InitContainers)+len(spec.Containers))
	for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	for i := range spec.EphemeralContainers {
		all = append(all, (*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon))
	}
	return all
}

func containerNamed(spec *corev1.PodSpec, name string) *corev1.Container {
	for _, container := range containers(spec) {
		if container.Name == name {
			return container
		}
	}
	return nil
}

func isDebugger(spec *corev1.PodSpec, container *corev1.Container) bool {
	return slices.ContainsFunc(spec.EphemeralContainers, func(debugger corev1.EphemeralContainer) bool {
		return debugger.Name == container.Name
	})
}

// projections returns every source of a pod's projected volumes, for changing in place.
func projections(spec *corev1.PodSpec) []*corev1.VolumeProjection {
	var all []*corev1.VolumeProjection
	for _, volume := range spec.Volumes {
		if volume.Projected != nil {
			for i := range volume.Projected.Sources {
				all = append(all, &volume.Projected.Sources[i])
			}
		}
	}
	return all
}

// Pull is one use of an image in a pod.
type Pull struct {
	Image string
	// Policy is for changing in place.
	Policy *corev1.PullPolicy
}

// Pulls returns those of a host pod's image volumes, and of the containers that its source has too.
func Pulls(spec *corev1.PodSpec, source *corev1.Pod) (pulls []Pull) {
	for _, container := range containers(spec) {
		if containerNamed(&source.Spec, container.Name) != nil {
			pulls = append(pulls, Pull{container.Image, &container.ImagePullPolicy})
		}
	}
	for _, volume := range spec.Volumes {
		if volume.Image != nil {
			pulls = append(pulls, Pull{volume.Image.Reference, &volume.Image.PullPolicy})
		}
	}
	return pulls
}
