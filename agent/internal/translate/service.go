package translate

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Nowhere is an external name that never resolves.
const Nowhere = "nestling.invalid"

// HoldPrefix starts the name of a host Service that only reserves an address or node ports for another.
const HoldPrefix = "nestling-hold-"

// IsHold reports whether a host Service's name has that prefix.
func IsHold(name string) bool { return strings.HasPrefix(name, HoldPrefix) }

// HasOwnBalancer reports whether a Service names a load balancer's class, and so is for a controller in the tenant.
func HasOwnBalancer(spec corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeLoadBalancer && spec.LoadBalancerClass != nil
}

// HasNodePorts reports whether a Service's type has node ports.
func HasNodePorts(spec corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer
}

// AllocatesNodePorts reports whether each port of such a Service gets one without asking.
func AllocatesNodePorts(spec corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || ptr.Deref(spec.AllocateLoadBalancerNodePorts, true)
}
