package hostpod

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fixture"
)

func TestAPodResolvesNamesAsInAPlainCluster(t *testing.T) {
	const searches = "searches: [shop.svc.cluster.local, svc.cluster.local, cluster.local"
	settings := dev
	settings.HostNameservers = []string{"10.0.0.10"}
	for _, c := range []struct{ spec, want string }{
		{"dnsPolicy: ClusterFirst", "{nameservers: [10.96.0.53], " + searches + "], options: [{name: ndots, value: '5'}]}"},
		{
			"dnsConfig: {nameservers: [192.0.2.1, 192.0.2.2, 192.0.2.3], searches: [cluster.local, a.test], options: [{name: ndots}]}",
			"{nameservers: [10.96.0.53, 192.0.2.1, 192.0.2.2], " + searches + ", a.test], options: [{name: ndots}]}",
		},
		{"dnsPolicy: Default", "nameservers: [10.0.0.10]"},
		{"{dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1]}}", "nameservers: [192.0.2.1]"},
	} {
		host, err := For(settings, fixture.Pod(t, c.spec), Surroundings{DNSIP: "10.96.0.53"})
		fixture.Same(t, "the refusal", err, nil)
		fixture.Same(t, "the policy", host.Spec.DNSPolicy, corev1.DNSNone)
		fixture.Same(t, c.spec, host.Spec.DNSConfig, fixture.Parse[corev1.PodDNSConfig](t, c.want))
	}
}
