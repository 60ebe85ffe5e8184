package translate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/tenant"
)

// The downward API must show the tenant's values. So each field that differs on the host is written to
// an annotation of the host pod, and the container is pointed at that.

func downwardAnnotation(fieldPath string) string {
	return "downward." + tenant.Domain + "/" + tenant.Hash(fieldPath)
}

func downwardValues(source *corev1.Pod) map[string]string {
	values := map[string]string{}
	visitFieldRefs(&source.Spec, func(ref *corev1.ObjectFieldSelector) {
		if value, differs := tenantValue(source, ref.FieldPath); differs {
			values[downwardAnnotation(ref.FieldPath)] = value
		}
	})
	return values
}

func redirectToAnnotation(ref *corev1.ObjectFieldSelector) {
	if _, differs := tenantValue(&corev1.Pod{}, ref.FieldPath); differs {
		ref.FieldPath = "metadata.annotations['" + downwardAnnotation(ref.FieldPath) + "']"
	}
}

func tenantValue(pod *corev1.Pod, fieldPath string) (value string, differs bool) {
	field, key, keyed := strings.Cut(strings.TrimSuffix(fieldPath, "']"), "['")
	fromMap := func(values map[string]string) string {
		if keyed {
			return values[key]
		}
		var lines []string
		for _, key := range slices.Sorted(maps.Keys(values)) {
			lines = append(lines, fmt.Sprintf("%s=%q", key, values[key]))
		}
		return strings.Join(lines, "\n")
	}
	switch field {
	case "metadata.namespace":
		return pod.Namespace, true
	case "metadata.uid":
		return string(pod.UID), true
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, true
	case "metadata.labels":
		return fromMap(pod.Labels), true
	case "metadata.annotations":
		return fromMap(pod.Annotations), true
	}
	return "", false
}

func visitFieldRefs(spec *corev1.PodSpec, visit func(*corev1.ObjectFieldSelector)) {
	var files []corev1.DownwardAPIVolumeFile
	for _, volume := range spec.Volumes {
		if volume.DownwardAPI != nil {
			files = append(files, volume.DownwardAPI.Items...)
		}
	}
	for _, projection := range projections(spec) {
		if projection.DownwardAPI != nil {
			files = append(files, projection.DownwardAPI.Items...)
		}
	}
	for _, file := range files {
		if file.FieldRef != nil {
			visit(file.FieldRef)
		}
	}
	for _, container := range containers(spec) {
		for _, variable := range container.Env {
			if variable.ValueFrom != nil && variable.ValueFrom.FieldRef != nil {
				visit(variable.ValueFrom.FieldRef)
			}
		}
	}
}
