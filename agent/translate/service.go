package translate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/tenant"
)

const holdPrefix = "nestling-hold-"

// Service returns the host Service that stands for a tenant's. Its selector picks the same pods, so the
// host computes its endpoints.
func (t Tenant) Service(source *corev1.Service) (*corev1.Service, error) {
	service := &corev1.Service{ObjectMeta: t.meta(source, source.Name), Spec: *source.Spec.DeepCopy()}
	if IsHold(source.Name) {
		return nil, &Refusal{"metadata.name", "names that start with " + holdPrefix + " are reserved; choose another"}
	}
	if len(service.Spec.Selector) > 0 {
		service.Spec.Selector = t.selector(&metav1.LabelSelector{MatchLabels: service.Spec.Selector}).MatchLabels
	}
	PassAnnotations(&service.ObjectMeta, source.Annotations, t.Limits.ServiceAnnotations)
	if service.Spec.ExternalName != "" {
		service.Spec.ExternalName = "nestling.invalid" // The tenant's DNS answers for it. An ingress controller would follow it anywhere.
	}
	return service, cmp.Or(screenSpec(&service.Spec), t.require("spec.type", string(cmp.Or(service.Spec.Type, corev1.ServiceTypeClusterIP)), t.Limits.ServiceTypes))
}

// IsHold reports whether a host Service only keeps addresses for another.
func IsHold(name string) bool { return strings.HasPrefix(name, holdPrefix) }

func hasNodePorts(spec corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer
}

func allocatesNodePorts(spec corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || ptr.Deref(spec.AllocateLoadBalancerNodePorts, true)
}

func hasHealthPort(spec corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeLoadBalancer && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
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
			if port := &spec.Ports[i]; hasNodePorts(*spec) && port.NodePort == 0 && other.Name == port.Name && !slices.Contains(taken, other.NodePort) {
				port.NodePort = other.NodePort
			}
		}
	}
}

// OnHost returns the wanted spec with the class that the host's admission may have given its load balancer.
func OnHost(wanted, host corev1.ServiceSpec) corev1.ServiceSpec {
	spec := *wanted.DeepCopy()
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		spec.LoadBalancerClass = host.LoadBalancerClass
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

// openPorts returns the node ports that a changed spec needs and the old one does not have: zero for any,
// or the one that the user has asked for.
func openPorts(spec *corev1.ServiceSpec, old corev1.ServiceSpec) (open []*int32) {
	known := nodePorts(old)
	need := func(port *int32, allocate bool) {
		if *port == 0 && allocate || *port != 0 && !slices.Contains(known, *port) {
			open = append(open, port)
		}
		if *port != 0 {
			known = append(known, *port) // TCP and UDP may share one.
		}
	}
	for i := range spec.Ports {
		if hasNodePorts(*spec) {
			need(&spec.Ports[i].NodePort, allocatesNodePorts(*spec))
		}
	}
	if hasHealthPort(*spec) {
		need(&spec.HealthCheckNodePort, true)
	}
	return open
}

func needsAddress(spec, old corev1.ServiceSpec) bool {
	return old.Type == corev1.ServiceTypeExternalName && spec.Type != corev1.ServiceTypeExternalName && spec.ClusterIP != corev1.ClusterIPNone
}

// Hold returns a host Service that reserves what a changed Service needs beyond what it had, or nil if that
// is nothing. The change can still fail after admission, so the live host Service must stay as it is.
func (t Tenant) Hold(source *corev1.Service, old corev1.ServiceSpec) *corev1.Service {
	open := openPorts(&source.Spec, old)
	if len(open) == 0 && !needsAddress(source.Spec, old) {
		return nil
	}
	spec := corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, Ports: []corev1.ServicePort{{Port: 1}}}
	if needsAddress(source.Spec, old) {
		spec.ClusterIP, spec.ClusterIPs, spec.IPFamilies, spec.IPFamilyPolicy = source.Spec.ClusterIP, source.Spec.ClusterIPs, source.Spec.IPFamilies, source.Spec.IPFamilyPolicy
	}
	identity := source.Name + " " + spec.ClusterIP
	for i, port := range open {
		spec.Type = corev1.ServiceTypeNodePort
		spec.Ports = append(spec.Ports[:i], corev1.ServicePort{Name: fmt.Sprint("p", i), Port: int32(i + 1), NodePort: *port})
		identity += fmt.Sprint(" ", *port)
	}
	// The same change gets the same name, so that a retry reuses it.
	return &corev1.Service{ObjectMeta: t.meta(source, holdPrefix+tenant.Hash(identity)), Spec: spec}
}

// TakeFromHold writes what a Hold has reserved into the spec that it was made for.
func TakeFromHold(spec *corev1.ServiceSpec, old, held corev1.ServiceSpec) {
	if needsAddress(*spec, old) {
		spec.ClusterIP, spec.ClusterIPs = held.ClusterIP, held.ClusterIPs
	}
	for i, port := range openPorts(spec, old) {
		*port = held.Ports[i].NodePort
	}
}

// Holds reports whether a Hold has an address or a port of this spec, and so must go before it is applied.
func Holds(held, spec corev1.ServiceSpec) bool {
	return held.ClusterIP == spec.ClusterIP || slices.ContainsFunc(nodePorts(held), func(port int32) bool { return slices.Contains(nodePorts(spec), port) })
}

// Slice returns the host's copy of a hand-made EndpointSlice with only the addresses that are the tenant's
// own or granted to it, and the addresses that it has left out.
func (t Tenant) Slice(source *discoveryv1.EndpointSlice, isOwn func(address string) bool) (slice *discoveryv1.EndpointSlice, refused []string) {
	slice = &discoveryv1.EndpointSlice{
		ObjectMeta:  t.meta(source, SliceName(source.Name)),
		AddressType: source.AddressType, Ports: source.Ports, Endpoints: []discoveryv1.Endpoint{},
	}
	slice.Labels = labels.Merge(slice.Labels, labels.Set{
		discoveryv1.LabelServiceName: source.Labels[discoveryv1.LabelServiceName], discoveryv1.LabelManagedBy: tenant.Domain,
	})
	for _, endpoint := range source.Endpoints {
		// Only an endpoint's first address is ever used.
		if address := endpoint.Addresses[0]; isOwn(address) || t.IsGranted(address) {
			slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{address}, Conditions: endpoint.Conditions, NodeName: endpoint.NodeName})
		} else {
			refused = append(refused, address)
		}
	}
	return slice, refused
}

// SliceName keeps a copy's name apart from those that the host makes up.
func SliceName(name string) string { return reservedPrefix + "slice." + tenant.Hash(name) }
