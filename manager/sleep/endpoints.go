package sleep

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	netutils "k8s.io/utils/net"

	"nestling.example/nestling/internal/activation"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

const (
	// sleeperLabel has the tenant's ID. With the usual mark, its agent would take the EndpointSlice for a copy.
	sleeperLabel = tenant.Domain + "/sleeping-tenant"
	// sinceAnnotation says since when an EndpointSlice has led to an activator without a break.
	sinceAnnotation = tenant.Domain + "/leads-since"
)

func slicesFor(route activation.Route, api, visited []corev1.Service, activators []corev1.Pod, now time.Time) []discoveryv1.EndpointSlice {
	var wanted []discoveryv1.EndpointSlice
	for _, service := range api {
		wanted = append(wanted, sliceFor(service, route.Cluster.ID(), route.Port, activators, now))
	}
	for _, service := range visited {
		wanted = append(wanted, sliceFor(service, route.Cluster.ID(), route.VisitorPort(), activators, now))
	}
	return wanted
}

func sliceFor(service corev1.Service, id tenant.ID, port int32, activators []corev1.Pod, now time.Time) discoveryv1.EndpointSlice {
	slice := discoveryv1.EndpointSlice{AddressType: discoveryv1.AddressTypeIPv4, ObjectMeta: metav1.ObjectMeta{
		// ingress-nginx skips one whose name does not begin with its Service's.
		Namespace: service.Namespace, Name: service.Name + "-" + activation.Name + "-" + tenant.Hash(string(service.UID)),
		Labels: map[string]string{
			discoveryv1.LabelServiceName: service.Name, discoveryv1.LabelManagedBy: activation.Name, sleeperLabel: string(id),
		},
		Annotations:     map[string]string{sinceAnnotation: now.UTC().Format(time.RFC3339)},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID}},
	}}
	if slices.Index(service.Spec.IPFamilies, corev1.IPv6Protocol) == 0 {
		slice.AddressType = discoveryv1.AddressTypeIPv6
	}
	for _, offered := range service.Spec.Ports {
		if offered.Protocol == corev1.ProtocolTCP {
			slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: &offered.Name, Protocol: &offered.Protocol, Port: &port})
		}
	}
	slice.Endpoints = endpointsOf(activators, slice.AddressType)
	return slice
}

func endpointsOf(activators []corev1.Pod, family discoveryv1.AddressType) (endpoints []discoveryv1.Endpoint) {
	for _, pod := range activators {
		for _, given := range pod.Status.PodIPs {
			if netutils.IsIPv6String(given.IP) == (family == discoveryv1.AddressTypeIPv6) {
				endpoints = append(endpoints, discoveryv1.Endpoint{
					Addresses: []string{given.IP}, NodeName: &pod.Spec.NodeName,
					Conditions: discoveryv1.EndpointConditions{Ready: new(true)},
					TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
				})
			}
		}
	}
	slices.SortFunc(endpoints, func(a, b discoveryv1.Endpoint) int { return slices.Compare(a.Addresses, b.Addresses) })
	return endpoints
}

// withActivators returns the same slices, leading to these activators from now on.
func withActivators(existing []discoveryv1.EndpointSlice, activators []corev1.Pod, now time.Time) (wanted []discoveryv1.EndpointSlice) {
	for _, slice := range existing {
		slice.Annotations = map[string]string{sinceAnnotation: now.UTC().Format(time.RFC3339)}
		slice.Endpoints = endpointsOf(activators, slice.AddressType)
		wanted = append(wanted, slice)
	}
	return wanted
}

func indexOf(all []discoveryv1.EndpointSlice, one discoveryv1.EndpointSlice) int {
	return slices.IndexFunc(all, func(slice discoveryv1.EndpointSlice) bool {
		return slice.Namespace == one.Namespace && slice.Name == one.Name
	})
}

// updated returns what is to replace a slice. It keeps its time if one of its activators stays, since there was then no break.
func updated(current, wanted discoveryv1.EndpointSlice) (_ discoveryv1.EndpointSlice, isChanged bool) {
	wanted.ResourceVersion = current.ResourceVersion
	if len(among(current.Endpoints, wanted.Endpoints)) > 0 {
		wanted.Annotations = current.Annotations
	}
	isSame := equality.Semantic.DeepEqual(current.Endpoints, wanted.Endpoints) && equality.Semantic.DeepEqual(current.Ports, wanted.Ports)
	return wanted, !isSame
}

// among returns the endpoints whose pods are among the others' too.
func among(endpoints, others []discoveryv1.Endpoint) []discoveryv1.Endpoint {
	return slices.DeleteFunc(slices.Clone(endpoints), func(endpoint discoveryv1.Endpoint) bool {
		return !slices.ContainsFunc(others, func(other discoveryv1.Endpoint) bool {
			return equality.Semantic.DeepEqual(endpoint.TargetRef, other.TargetRef)
		})
	})
}

// livingEndpoints returns those of a slice's endpoints that are still ready activators.
func livingEndpoints(slice discoveryv1.EndpointSlice, activators []corev1.Pod) []discoveryv1.Endpoint {
	return among(slice.Endpoints, endpointsOf(activators, slice.AddressType))
}

func listeningSince(existing []discoveryv1.EndpointSlice, activators []corev1.Pod, services []types.NamespacedName) (time.Time, error) {
	lacksSlice := func(service types.NamespacedName) bool {
		return !slices.ContainsFunc(existing, func(slice discoveryv1.EndpointSlice) bool {
			return slice.Namespace == service.Namespace && slice.Labels[discoveryv1.LabelServiceName] == service.Name
		})
	}
	isDead := func(slice discoveryv1.EndpointSlice) bool { return len(livingEndpoints(slice, activators)) == 0 }
	if slices.ContainsFunc(services, lacksSlice) || slices.ContainsFunc(existing, isDead) {
		return time.Time{}, report.Stalled("NoActivator", "not all of its Services lead to an activator, so a use would go unseen")
	}
	since := readySince(activators)
	for _, slice := range existing {
		if stamp, _ := time.Parse(time.RFC3339, slice.Annotations[sinceAnnotation]); stamp.After(since) {
			since = stamp
		}
	}
	return since, nil
}
