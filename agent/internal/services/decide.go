package services

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// action is the next thing to do about a Service, or about a host Service that is in its way.
type action string

const (
	ignore action = "ignore"
	// reportTaken says that the host has a Service of this name that is not the tenant's.
	reportTaken action = "reportTaken"
	// release deletes a host Service, once the tenant's API has confirmed that no Service needs it.
	release action = "release"
	// reserveDNS makes the host Service for the tenant's DNS, before the tenant has one.
	reserveDNS action = "reserveDNS"
	// readdress finishes giving a restored Service a new address.
	readdress action = "readdress"
	// write creates or updates the host Service.
	write action = "write"
	// await waits for a host Service that is being deleted.
	await action = "await"
)

// decide takes the tenant's Service and the host's of one name. Either may be nil.
func decide(t translate.Tenant, name queue.Key, source, host *corev1.Service) action {
	isOperators := host != nil && tenant.IsOperators(host)
	isOurs := host != nil && t.ID.Owns(host) && !isOperators
	switch {
	// The DNS Service keeps its address, because running pods cannot learn another.
	case source == nil && isOurs && name != DNSService:
		return release
	case source == nil && host == nil && name == DNSService:
		return reserveDNS
	case source == nil:
		return ignore
	case isOperators:
		return reportTaken
	case isOurs && !mayStandFor(host, source):
		return release
	case source.Annotations[formerSpecAnnotation] != "" && source.CreationTimestamp.Time.Before(t.Restored):
		return readdress
	case host != nil && !isOurs:
		return reportTaken
	}
	return write
}

// mayStandFor reports whether one of the tenant's host Services is a source's copy, or has its address and so can become that.
func mayStandFor(host, source *corev1.Service) bool {
	return tenant.SourceUID(host) == source.UID || host.Spec.ClusterIP == source.Spec.ClusterIP && !translate.IsHold(host.Name)
}

// isReservation reports whether admission has made a host Service, and no stored Service has taken it yet.
func isReservation(host *corev1.Service) bool { return tenant.SourceUID(host) == "" }

// forEarlier decides on the host Service that has the name of one which the tenant is creating.
func forEarlier(id tenant.ID, name queue.Key, earlier *corev1.Service, wanted corev1.ServiceSpec) action {
	has := earlier.Spec.ClusterIP
	addressFits := wanted.ClusterIP == has || wanted.ClusterIP == "" && has != corev1.ClusterIPNone
	switch {
	case !id.Owns(earlier) || tenant.IsOperators(earlier):
		return reportTaken
	case earlier.DeletionTimestamp != nil:
		return await
	case addressFits && (isReservation(earlier) || name == DNSService):
		return write
	}
	return release
}

// mayGiveWay reports whether a host Service is one that the agent may free for another's sake, and holds what that other wants.
func mayGiveWay(id tenant.ID, namespace string, host *corev1.Service, wanted corev1.ServiceSpec) bool {
	isDNS := cache.NewObjectName(namespace, host.Name) == DNSService
	return id.Owns(host) && !tenant.IsOperators(host) && !isDNS && holds(host.Spec, wanted)
}

// balancerStatus returns the load balancer's status for the tenant's Service. The host's Service may be nil.
func balancerStatus(source, host *corev1.Service) corev1.LoadBalancerStatus {
	switch {
	case translate.HasOwnBalancer(source.Spec):
		return source.Status.LoadBalancer
	case host != nil && source.Spec.Type == corev1.ServiceTypeLoadBalancer:
		return host.Status.LoadBalancer
	}
	return corev1.LoadBalancerStatus{}
}
