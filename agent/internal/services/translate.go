package services

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// hostService returns the copy of a tenant's Service. Its selector picks the same pods, so the host computes its endpoints.
func hostService(t translate.Tenant, source *corev1.Service) (*corev1.Service, error) {
	if translate.IsHold(source.Name) {
		return nil, translate.Refuse("metadata.name", "names that start with "+translate.HoldPrefix+" are reserved; choose another")
	}
	// On some hosts no Service holds that address, and one that did would get every pod's queries.
	isAskedFor := func(ip string) bool {
		return ip == source.Spec.ClusterIP || slices.Contains(source.Spec.ClusterIPs, ip)
	}
	if slices.ContainsFunc(t.HostNameservers, isAskedFor) {
		return nil, translate.Refuse("spec.clusterIP", "it is the address of the host's DNS; choose another, or leave it out")
	}
	host := &corev1.Service{ObjectMeta: t.Meta(source, source.Name), Spec: *source.Spec.DeepCopy()}
	translate.PassAnnotations(&host.ObjectMeta, source.Annotations, t.Limits.ServiceAnnotations)
	spec := &host.Spec
	if len(spec.Selector) > 0 {
		spec.Selector = t.Selector(&metav1.LabelSelector{MatchLabels: spec.Selector}).MatchLabels
	}
	spec.LoadBalancerSourceRanges = sourceRanges(source)
	if spec.ExternalName != "" {
		spec.ExternalName = translate.Nowhere // The tenant's DNS answers for it. An ingress controller would follow it anywhere.
	}
	if translate.HasOwnBalancer(source.Spec) {
		dropBalancer(spec)
	}
	if err := translate.ScreenSpec(spec); err != nil {
		return nil, err
	}
	return host, t.Require("spec.type", string(cmp.Or(spec.Type, corev1.ServiceTypeClusterIP)), t.Limits.ServiceTypes)
}

// updatedSpec returns the spec into which a host Service is changed. It keeps the class that the host's admission may have given
// its load balancer.
func updatedSpec(wanted, host corev1.ServiceSpec) corev1.ServiceSpec {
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
