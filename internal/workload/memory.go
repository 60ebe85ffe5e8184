package workload

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

// DefaultDataSize is how many bytes a new tenant may store in etcd, unless its spec asks for more.
const DefaultDataSize = 256 << 20

// memoryUse is what a component needs when the tenant is empty, and for each byte that it stores.
type memoryUse struct{ empty, perByte int64 }

var memoryUses = map[tenant.Component]memoryUse{
	tenant.Etcd:              {64 << 20, 3},
	tenant.APIServer:         {256 << 20, 6},
	tenant.ControllerManager: {64 << 20, 3},
	tenant.Scheduler:         {64 << 20, 3},
	tenant.Agent:             {256 << 20, 3},
}

// DataThatFits returns how many bytes a tenant can store before a component comes near the memory limit that the user
// has set, or else the policy's ceiling. Zero is no ceiling.
func DataThatFits(component tenant.Component, asked corev1.ResourceRequirements, ceiling int64) int64 {
	limit := cmp.Or(asked.Limits.Memory().Value(), ceiling)
	if limit == 0 {
		return math.MaxInt64
	}
	use := memoryUses[component]
	return (limit - use.empty) / use.perByte >> 20 << 20
}

// MemoryBounds decide the default memory limits of a tenant's parts.
type MemoryBounds struct {
	// Data is how many bytes the tenant may have.
	Data int64
	// Ceiling is the most bytes that a part gets. Zero is no ceiling.
	Ceiling int64
}

// LimitMemory gives each container of a component's pod a memory limit that suits the tenant's data, up to the ceiling.
func LimitMemory(ctx context.Context, set owned.Set, component tenant.Component, pod *corev1.PodSpec, bounds MemoryBounds) error {
	var ranges corev1.LimitRangeList
	if err := set.Host.List(ctx, &ranges, client.InNamespace(set.Cluster.Namespace)); err != nil {
		return err
	}
	limitMemory(component, pod, bounds.Data, bounds.Ceiling, ranges.Items)
	return nil
}

func limitMemory(component tenant.Component, pod *corev1.PodSpec, data, ceiling int64, ranges []corev1.LimitRange) {
	// With such a LimitRange the host refuses a higher limit, and gives a pod without one its default.
	hostDecides := slices.ContainsFunc(ranges, func(limits corev1.LimitRange) bool { return limitsMemory(limits, ceiling) })
	for _, container := range lasting(pod) {
		resources, use := &container.Resources, cmp.Or(memoryUses[tenant.Component(container.Name)], memoryUses[component])
		if resources.Limits.Memory().IsZero() && !hostDecides {
			request := resources.Requests.Memory().Value()
			// Half of it is for bursts, such as many lists at once.
			limit := 2 * max(use.empty+use.perByte*data, request)
			if ceiling > 0 {
				limit = min(limit, max(ceiling, request)) // The host refuses a limit below the request.
			}
			limits := corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(limit, resource.BinarySI)}
			for name, quantity := range resources.Limits {
				if name != corev1.ResourceMemory {
					limits[name] = quantity
				}
			}
			resources.Limits = limits
		}
		// Go does not know its container's limit, and would let garbage fill it.
		if limit := resources.Limits.Memory().Value(); limit > 0 {
			container.Env = append(container.Env, corev1.EnvVar{Name: "GOMEMLIMIT", Value: strconv.FormatInt(limit/10*9, 10)})
		}
	}
}

// limitsMemory reports whether a LimitRange decides a container's memory limit, and keeps it within the ceiling.
func limitsMemory(limits corev1.LimitRange, ceiling int64) bool {
	return slices.ContainsFunc(limits.Spec.Limits, func(item corev1.LimitRangeItem) bool {
		if given := item.Default.Memory().Value(); ceiling > 0 && (given == 0 || given > ceiling) {
			return false
		}
		return !item.Default.Memory().IsZero() || !item.Max.Memory().IsZero() || !item.MaxLimitRequestRatio.Memory().IsZero()
	})
}
