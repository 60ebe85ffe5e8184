package workload

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Resources returns what the user asked for, or else the default requests.
func Resources(asked corev1.ResourceRequirements, cpu, memory string) corev1.ResourceRequirements {
	resources := corev1.ResourceRequirements{Limits: asked.Limits, Requests: corev1.ResourceList{}}
	for name, quantity := range map[corev1.ResourceName]string{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory} {
		request := resource.MustParse(quantity)
		if limit, limited := asked.Limits[name]; limited && limit.Cmp(request) < 0 {
			request = limit
		}
		resources.Requests[name] = request
	}
	maps.Copy(resources.Requests, asked.Requests)
	return resources
}

// Sized returns a long-running Go program's container with its Resources. Unless the user has given it memory
// to spend, it collects its garbage early: most tenants are idle most of the time.
func Sized(container corev1.Container, asked corev1.ResourceRequirements, cpu, memory string) corev1.Container {
	container.Resources = Resources(asked, cpu, memory)
	if asked.Requests.Memory().IsZero() {
		container.Env = append(container.Env, corev1.EnvVar{Name: "GOGC", Value: "40"})
	}
	return container
}

var resourceNames = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}

// CheckResources finds what the host would refuse only later, in a Deployment.
func CheckResources(path *field.Path, asked corev1.ResourceRequirements) (problems field.ErrorList) {
	for list, quantities := range map[string]corev1.ResourceList{"requests": asked.Requests, "limits": asked.Limits} {
		for name, quantity := range quantities {
			at := path.Child(list, string(name))
			switch limit, limited := asked.Limits[name]; {
			case !slices.Contains(resourceNames, name):
				problems = append(problems, field.NotSupported(at, name, resourceNames))
			case quantity.Sign() < 0:
				problems = append(problems, field.Invalid(at, quantity.String(), "must not be negative"))
			case limited && quantity.Cmp(limit) > 0:
				problems = append(problems, field.Invalid(at, quantity.String(), "must not exceed the limit of "+limit.String()))
			}
		}
	}
	if len(asked.Claims) > 0 {
		problems = append(problems, field.Forbidden(path.Child("claims"), "resource claims are not supported; remove it"))
	}
	return problems
}
