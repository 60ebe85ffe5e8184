package services

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// admitBalancer refuses a load balancer that could lack a restriction. It may keep the annotations that it had, which
// checkBalancer compares with its copy. old is nil for a new Service.
func admitBalancer(t translate.Tenant, service, old, wanted *corev1.Service) error {
	if old != nil && old.Spec.Type == corev1.ServiceTypeLoadBalancer && !translate.HasOwnBalancer(old.Spec) {
		return t.DroppedFromBalancer(service, labels.Merge(old.Annotations, wanted.Annotations))
	}
	return t.DroppedFromBalancer(service, wanted.Annotations)
}

// checkBalancer does the same for a stored Service, whose copy may be nil. Taking away a running load balancer loses its
// address, so that is done only for an annotation that is certain to restrict.
func checkBalancer(t translate.Tenant, source, wanted, host *corev1.Service) error {
	if source.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil
	}
	passed := wanted.ObjectMeta
	if host != nil {
		passed = *host.ObjectMeta.DeepCopy()
		translate.PassAnnotations(&passed, source.Annotations, t.Limits.ServiceAnnotations)
	}
	isRunning := host != nil && host.Spec.Type == corev1.ServiceTypeLoadBalancer
	if err := t.DroppedFromBalancer(translate.WithCertainRestrictions(source), passed.Annotations); err != nil || isRunning {
		return err
	}
	return t.DroppedFromBalancer(source, passed.Annotations)
}

// withholdBalancer takes the load balancer from a host Service, and its node ports too if the tenant may not have them alone.
func withholdBalancer(spec *corev1.ServiceSpec, allowedTypes tenant.Allowed) {
	dropBalancer(spec)
	if !allowedTypes.Has(string(spec.Type)) {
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

// sourceRanges returns who may call a load balancer. As in Kubernetes, the field comes before the annotation.
func sourceRanges(source *corev1.Service) []string {
	if len(source.Spec.LoadBalancerSourceRanges) > 0 || source.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return source.Spec.LoadBalancerSourceRanges
	}
	return strings.Fields(strings.ReplaceAll(source.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey], ",", " "))
}
