package hostpod

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/translate"
)

// The resolver reads no more than these.
const maxNameservers, maxSearches = 3, 32

// UsesClusterDNS reports whether a pod needs the address of the tenant's DNS to start.
func UsesClusterDNS(pod *corev1.Pod) bool {
	return pod.Spec.DNSPolicy != corev1.DNSNone && pod.Spec.DNSPolicy != corev1.DNSDefault
}

// setDNS gives a pod the tenant's DNS in place of the host's.
func setDNS(settings translate.Tenant, spec *corev1.PodSpec, source *corev1.Pod, around Surroundings) {
	if UsesClusterDNS(source) {
		spec.DNSPolicy, spec.DNSConfig = corev1.DNSNone, clusterDNS(settings.ServiceDomain, source.Namespace, around.DNSIP, spec.DNSConfig)
	} else if spec.DNSPolicy == corev1.DNSDefault {
		// The node's own resolver is outside the fence, and the host's DNS leads there.
		spec.DNSPolicy, spec.DNSConfig = corev1.DNSNone, cmp.Or(spec.DNSConfig, &corev1.PodDNSConfig{})
		servers := slices.Concat(settings.HostNameservers, spec.DNSConfig.Nameservers)
		spec.DNSConfig.Nameservers = servers[:min(len(servers), maxNameservers)]
	}
}

// clusterDNS is what a kubelet would write for ClusterFirst, merged with the pod's own settings.
func clusterDNS(domain, namespace, serverIP string, own *corev1.PodDNSConfig) *corev1.PodDNSConfig {
	own = cmp.Or(own, &corev1.PodDNSConfig{})
	merged := func(limit int, first, more []string) []string {
		for _, item := range more {
			if len(first) < limit && !slices.Contains(first, item) {
				first = append(first, item)
			}
		}
		return first
	}
	searches := []string{namespace + ".svc." + domain, "svc." + domain, domain}
	config := &corev1.PodDNSConfig{
		Nameservers: merged(maxNameservers, []string{serverIP}, own.Nameservers),
		Searches:    merged(maxSearches, searches, own.Searches),
		Options:     own.Options,
	}
	if !slices.ContainsFunc(own.Options, func(option corev1.PodDNSConfigOption) bool { return option.Name == "ndots" }) {
		config.Options = append(config.Options, corev1.PodDNSConfigOption{Name: "ndots", Value: new("5")})
	}
	return config
}
