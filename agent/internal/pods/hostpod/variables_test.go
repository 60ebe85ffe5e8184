package hostpod

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fixture"
)

func TestAServiceGivesTheVariablesThatAKubeletWould(t *testing.T) {
	services := *fixture.Parse[[]*corev1.Service](t, `[
		{metadata: {name: my-dns}, spec: {clusterIP: 'fd00::9', ports: [{name: look-up, port: 53, protocol: UDP}]}},
		{metadata: {name: headless}, spec: {clusterIP: None, ports: [{port: 1}]}},
		{metadata: {name: kubernetes}, spec: {clusterIP: 10.96.0.1, ports: [{port: 1}]}}]`)
	want := Variables(dev, "shop", APIVariables, services).Data
	fixture.Same(t, "the API", want["KUBERNETES_SERVICE_HOST"], "10.96.0.7")
	maps.Copy(want, map[string]string{
		"MY_DNS_SERVICE_HOST": "fd00::9", "MY_DNS_SERVICE_PORT": "53", "MY_DNS_SERVICE_PORT_LOOK_UP": "53",
		"MY_DNS_PORT": "udp://[fd00::9]:53", "MY_DNS_PORT_53_UDP": "udp://[fd00::9]:53",
		"MY_DNS_PORT_53_UDP_PROTO": "udp", "MY_DNS_PORT_53_UDP_PORT": "53", "MY_DNS_PORT_53_UDP_ADDR": "fd00::9",
	})
	fixture.Same(t, "all", Variables(dev, "shop", ServiceVariables, services).Data, want)
}

func TestAContainersOwnVariablesComeAfterThoseOfServices(t *testing.T) {
	db := fixture.Parse[corev1.Service](t, "{metadata: {name: db}, spec: {clusterIP: 10.96.0.9, ports: [{port: 1}]}}")
	for links, want := range map[string]string{"true": "10.96.0.9", "false": ""} {
		source := fixture.Pod(t, "{enableServiceLinks: "+links+", containers: [{name: c, envFrom: [{secretRef: {name: own}}]}]}")
		variables := Variables(dev, "shop", VariablesOf(source), []*corev1.Service{db})
		fixture.Same(t, "the sources", translated(t, source, Surroundings{}).Spec.Containers[0].EnvFrom,
			*fixture.Parse[[]corev1.EnvFromSource](t,
				"[{configMapRef: {name: "+variables.Name+"}}, {secretRef: {name: nestling.tenant.own}}]"))
		fixture.Same(t, "the Service", variables.Data["DB_SERVICE_HOST"], want)
		fixture.Same(t, "the API", variables.Data["KUBERNETES_PORT"], "tcp://10.96.0.7:443")
	}
}
