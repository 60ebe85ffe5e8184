package hostpod

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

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
	visitRequestRefs(&source.Spec, func(request requestRef) {
		values[downwardAnnotation(request.path())] = request.valueIn(source)
	})
	return values
}

// requestRef is a resourceFieldRef to a container's request, with the two fields of its variable or file.
type requestRef struct {
	corev1.ResourceFieldSelector
	name     corev1.ResourceName
	field    **corev1.ObjectFieldSelector
	resource **corev1.ResourceFieldSelector
}

func (r requestRef) path() string {
	return r.ContainerName + " " + r.Resource + " " + r.Divisor.String()
}

func (r requestRef) amountIn(source *corev1.Pod) (amount resource.Quantity) {
	if container := containerNamed(&source.Spec, r.ContainerName); container != nil {
		amount = container.Resources.Requests[r.name]
	}
	return amount
}

// valueIn rounds up, as the kubelet does.
func (r requestRef) valueIn(source *corev1.Pod) string {
	amount, divisor := r.amountIn(source), cmp.Or(r.Divisor.MilliValue(), 1000)
	return strconv.FormatInt((amount.MilliValue()+divisor-1)/divisor, 10)
}

// redirectUnsetRequests hides the default that a container gets on the host for a request which it has not made.
func redirectUnsetRequests(spec *corev1.PodSpec, source *corev1.Pod) {
	visitRequestRefs(spec, func(request requestRef) {
		if amount := request.amountIn(source); amount.IsZero() && containerNamed(&source.Spec, request.ContainerName) != nil {
			*request.field, *request.resource = &corev1.ObjectFieldSelector{FieldPath: annotationPath(request.path())}, nil
		}
	})
}

func visitRequestRefs(spec *corev1.PodSpec, visit func(requestRef)) {
	each := func(container string, field **corev1.ObjectFieldSelector, selector **corev1.ResourceFieldSelector) {
		if *selector == nil {
			return
		}
		if name, isRequest := strings.CutPrefix((*selector).Resource, "requests."); isRequest {
			request := requestRef{**selector, corev1.ResourceName(name), field, selector}
			request.ContainerName = cmp.Or(request.ContainerName, container)
			visit(request)
		}
	}
	for _, file := range downwardFiles(spec) {
		each("", &file.FieldRef, &file.ResourceFieldRef)
	}
	for _, container := range containers(spec) {
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil {
				each(container.Name, &from.FieldRef, &from.ResourceFieldRef)
			}
		}
	}
}

func annotationPath(fieldPath string) string {
	return "metadata.annotations['" + downwardAnnotation(fieldPath) + "']"
}

func redirectToAnnotation(ref *corev1.ObjectFieldSelector) {
	if _, differs := tenantValue(&corev1.Pod{}, ref.FieldPath); differs {
		ref.FieldPath = annotationPath(ref.FieldPath)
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

// downwardFiles returns those of a pod's volumes, for changing in place.
func downwardFiles(spec *corev1.PodSpec) (files []*corev1.DownwardAPIVolumeFile) {
	add := func(items []corev1.DownwardAPIVolumeFile) {
		for i := range items {
			files = append(files, &items[i])
		}
	}
	for _, volume := range spec.Volumes {
		if volume.DownwardAPI != nil {
			add(volume.DownwardAPI.Items)
		}
	}
	for _, projection := range projections(spec) {
		if projection.DownwardAPI != nil {
			add(projection.DownwardAPI.Items)
		}
	}
	return files
}

func visitFieldRefs(spec *corev1.PodSpec, visit func(*corev1.ObjectFieldSelector)) {
	for _, file := range downwardFiles(spec) {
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
