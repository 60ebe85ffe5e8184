package translate

import (
	"cmp"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/tenant"
)

// Nowhere is an external name that never resolves.
const Nowhere = "nestling.invalid"

// Service returns the host Service that stands for a tenant's. Its selector picks the same pods, so the
// host computes its endpoints.
func (t Tenant) Service(source *corev1.Service) (*corev1.Service, error) {
	service := &corev1.Service{ObjectMeta: t.Meta(source, source.Name), Spec: *source.Spec.DeepCopy()}
	if IsHold(source.Name) {
		return nil, &Refusal{"metadata.name", "names that start with " + holdPrefix + " are reserved; choose another"}
	}
	// On some hosts no Service holds that address, and one that did would get every pod's queries.
	if slices.ContainsFunc(t.HostNameservers, func(server string) bool {
		return server == source.Spec.ClusterIP || slices.Contains(source.Spec.ClusterIPs, server)
	}) {
		return nil, &Refusal{"spec.clusterIP", "it is the address of the host's DNS; choose another, or leave it out"}
	}
	if len(service.Spec.Selector) > 0 {
		service.Spec.Selector = t.Selector(&metav1.LabelSelector{MatchLabels: service.Spec.Selector}).MatchLabels
	}
	PassAnnotations(&service.ObjectMeta, source.Annotations, t.Limits.ServiceAnnotations)
	service.Spec.LoadBalancerSourceRanges = sourceRanges(source)
	if service.Spec.ExternalName != "" {
		service.Spec.ExternalName = Nowhere // The tenant's DNS answers for it. An ingress controller would follow it anywhere.
	}
	if HasOwnBalancer(source.Spec) {
		dropBalancer(&service.Spec)
	}
	serviceType := cmp.Or(service.Spec.Type, corev1.ServiceTypeClusterIP)
	return service, cmp.Or(ScreenSpec(&service.Spec), t.Require("spec.type", string(serviceType), t.Limits.ServiceTypes))
}

// HasOwnBalancer reports whether a Service names a load balancer's class, and so is for a controller in the tenant.
func HasOwnBalancer(spec corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeLoadBalancer && spec.LoadBalancerClass != nil
}

// WithholdBalancer takes the load balancer from a host Service, and its node ports too if the tenant may not have them alone.
func (t Tenant) WithholdBalancer(spec *corev1.ServiceSpec) {
	dropBalancer(spec)
	if !t.Limits.ServiceTypes.Has(string(spec.Type)) {
		spec.Type, spec.ExternalTrafficPolicy = corev1.ServiceTypeClusterIP, ""
		for i := range spec.Ports {
			spec.Ports[i].NodePort = 0
		}
	}
}

// dropBalancer leaves the host only the address and the node ports of a Service.
func dropBalancer(spec *corev1.ServiceSpec) {
	spec.Type, spec.HealthCheckNodePort, spec.LoadBalancerIP, spec.LoadBalancerSourceRanges = corev1.ServiceTypeNodePort, 0, "", nil
	if !ptr.Deref(spec.AllocateLoadBalancerNodePorts, true) && len(nodePorts(*spec)) == 0 {
		spec.Type, spec.ExternalTrafficPolicy = corev1.ServiceTypeClusterIP, ""
	}
	spec.AllocateLoadBalancerNodePorts = nil
}

func hasNodePorts(spec corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer
}

func allocatesNodePorts(spec corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || ptr.Deref(spec.AllocateLoadBalancerNodePorts, true)
}

func hasHealthPort(spec corev1.ServiceSpec) bool {
	isLocal := spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
	return spec.Type == corev1.ServiceTypeLoadBalancer && isLocal && !HasOwnBalancer(spec)
}

// Inherit fills the addresses and ports that a spec leaves open from another, as far as its type has them.
func Inherit(spec *corev1.ServiceSpec, from corev1.ServiceSpec) {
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
			unassigned := hasNodePorts(*spec) && port.NodePort == 0
			if unassigned && other.Name == port.Name && !slices.Contains(taken, other.NodePort) {
				port.NodePort = other.NodePort
			}
		}
	}
}

// OnHost returns the spec into which a host Service is changed. It keeps the class that the host's admission may have given
// its load balancer.
func OnHost(wanted, host corev1.ServiceSpec) corev1.ServiceSpec {
	spec := *wanted.DeepCopy()
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		spec.LoadBalancerClass = host.LoadBalancerClass
	}
	// Without any selector, the host would keep the last endpoints for good.
	if len(spec.Selector) == 0 && len(host.Selector) > 0 {
		spec.Selector = map[string]string{tenant.Label: host.Selector[tenant.Label], tenant.Domain + "/selects": "nothing"}
	}
	return spec
}

// Unaddressed returns a spec without what the host allocates.
func Unaddressed(spec corev1.ServiceSpec) corev1.ServiceSpec {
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

// IsAddressRefusal reports whether the host has refused a Service for something that Unaddressed leaves out.
func IsAddressRefusal(err error) bool {
	cause, found := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	return found && allocatedField.MatchString(cause.Field)
}

var allocatedField = regexp.MustCompile(`clusterIP|ipFamilies|[nN]odePort`)

func nodePorts(spec corev1.ServiceSpec) (ports []int32) {
	for _, port := range spec.Ports {
		ports = append(ports, port.NodePort)
	}
	return slices.DeleteFunc(append(ports, spec.HealthCheckNodePort), func(port int32) bool { return port == 0 })
}
