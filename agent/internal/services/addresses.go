package services

import (
	"cmp"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/translate"
)

func nodePorts(spec corev1.ServiceSpec) (ports []int32) {
	for _, port := range spec.Ports {
		ports = append(ports, port.NodePort)
	}
	return slices.DeleteFunc(append(ports, spec.HealthCheckNodePort), func(port int32) bool { return port == 0 })
}

func hasHealthPort(spec corev1.ServiceSpec) bool {
	isLocal := spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
	return spec.Type == corev1.ServiceTypeLoadBalancer && isLocal && !translate.HasOwnBalancer(spec)
}

// inherit fills the addresses and ports that a spec leaves open from another, as far as its type has them.
func inherit(spec *corev1.ServiceSpec, from corev1.ServiceSpec) {
	if spec.Type != corev1.ServiceTypeExternalName && from.ClusterIP != "" && cmp.Or(spec.ClusterIP, from.ClusterIP) == from.ClusterIP {
		spec.ClusterIP = from.ClusterIP
		if len(spec.ClusterIPs) == 0 {
			spec.ClusterIPs = from.ClusterIPs
		}
	}
	if hasHealthPort(*spec) {
		spec.HealthCheckNodePort = cmp.Or(spec.HealthCheckNodePort, from.HealthCheckNodePort)
	}
	taken := nodePorts(*spec)
	for i := range spec.Ports {
		for _, other := range from.Ports {
			port := &spec.Ports[i]
			unassigned := translate.HasNodePorts(*spec) && port.NodePort == 0
			if unassigned && other.Name == port.Name && !slices.Contains(taken, other.NodePort) {
				port.NodePort = other.NodePort
			}
		}
	}
}

// holds reports whether one Service has an address or a node port that another asks for.
func holds(held, spec corev1.ServiceSpec) bool {
	inSpec := func(port int32) bool { return slices.Contains(nodePorts(spec), port) }
	hasAddress := held.ClusterIP != "" && held.ClusterIP != corev1.ClusterIPNone
	return hasAddress && held.ClusterIP == spec.ClusterIP || slices.ContainsFunc(nodePorts(held), inSpec)
}

// unaddressed returns a spec without what the host allocates.
func unaddressed(spec corev1.ServiceSpec) corev1.ServiceSpec {
	spec = *spec.DeepCopy()
	if spec.ClusterIP != corev1.ClusterIPNone {
		spec.ClusterIP, spec.ClusterIPs = "", nil
	}
	spec.IPFamilies, spec.HealthCheckNodePort = nil, 0
	for i := range spec.Ports {
		spec.Ports[i].NodePort = 0
	}
	return spec
}

// isAddressRefusal reports whether the host has refused a Service for something that unaddressed leaves out.
func isAddressRefusal(err error) bool {
	cause, found := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	return apierrors.IsInvalid(err) && found && allocatedField.MatchString(cause.Field)
}

var allocatedField = regexp.MustCompile(`clusterIP|ipFamilies|[nN]odePort`)
