package endpoint

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"nestling.example/nestling/internal/platform"
)

func TestTheListenerIsTheOneThatTheGatewayWouldUseForTheName(t *testing.T) {
	listener := func(name, hostname string, mode gatewayv1.TLSModeType) gatewayv1.Listener {
		made := gatewayv1.Listener{Name: gatewayv1.SectionName(name), TLS: &gatewayv1.ListenerTLSConfig{Mode: &mode}}
		if hostname != "" {
			made.Hostname = new(gatewayv1.Hostname(hostname))
		}
		return made
	}
	const passthrough = gatewayv1.TLSModePassthrough
	listeners := []gatewayv1.Listener{
		listener("web", "dev.web.test", gatewayv1.TLSModeTerminate),
		listener("other", "*.other.test", passthrough), listener("any", "", passthrough),
		listener("wide", "*.a.test", passthrough), listener("narrow", "*.b.a.test", passthrough),
		listener("exact", "x.b.a.test", passthrough),
	}
	for _, c := range []struct{ hostname, section, want string }{
		{"x.b.a.test", "", "exact"}, {"y.b.a.test", "", "narrow"}, {"y.c.a.test", "", "wide"},
		{"a.test", "", "any"}, {"dev.web.test", "", "any"},
		{"x.b.a.test", "wide", "wide"}, {"x.b.a.test", "other", ""}, {"dev.web.test", "web", ""},
	} {
		if got, found := chooseListener(listeners, c.hostname, c.section); string(got.Name) != c.want || found != (c.want != "") {
			t.Errorf("%s in the section %q: got %q, want %q", c.hostname, c.section, got.Name, c.want)
		}
	}
}

func TestClientsDialThePortThatLeadsToTheListener(t *testing.T) {
	pods := []corev1.Pod{{Spec: corev1.PodSpec{Containers: []corev1.Container{{Ports: []corev1.ContainerPort{
		{Name: "websecure", ContainerPort: 8443, Protocol: corev1.ProtocolTCP},
	}}}}}}
	for name, c := range map[string]struct {
		ports          string
		listener, want int32
	}{
		"Traefik's chart":              {"{port: 443, targetPort: websecure, protocol: TCP}", 8443, 443},
		"a proxy on a high port":       {"{port: 443, targetPort: 10443, protocol: TCP}", 443, 443},
		"the listener's port and more": {"{port: 1, targetPort: 2, protocol: TCP}, {port: 2, targetPort: 2, protocol: TCP}", 2, 2},
		"only HTTP/3":                  {"{port: 443, targetPort: 8443, protocol: UDP}", 8443, 8443},
		"no load balancer":             {"", 8443, 8443},
	} {
		var front platform.Balancer
		err := yaml.UnmarshalStrict([]byte("["+c.ports+"]"), &front.Ports)
		if got := portLeadingTo(c.listener, []platform.Balancer{front.Numbered(pods)}); err != nil || got != c.want {
			t.Errorf("%s: got %d, want %d (%v)", name, got, c.want, err)
		}
	}
}
