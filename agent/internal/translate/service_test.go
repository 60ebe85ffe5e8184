package translate

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAChangedServiceHoldsOnlyWhatItLacks(t *testing.T) {
	const clusterIP = "{type: ClusterIP, clusterIP: 10.96.0.5, ports: [{name: a, port: 1}]}"
	const nodePort = "{type: NodePort, clusterIP: 10.96.0.5, ports: [{name: a, port: 1, nodePort: 30001}]}"
	held := *parse[corev1.ServiceSpec](t, "{clusterIP: 10.96.0.9, ports: [{port: 1, nodePort: 30008}, {port: 2, nodePort: 30009}]}")
	for _, c := range []struct {
		old, asked, want string
		holds            bool
	}{
		{
			nodePort, "{type: NodePort, ports: [{name: a, port: 2}]}",
			"{type: NodePort, clusterIP: 10.96.0.5, ports: [{name: a, port: 2, nodePort: 30001}]}", false,
		},
		{nodePort, "{type: ClusterIP, ports: [{name: a, port: 1}]}", clusterIP, false},
		{clusterIP, "{type: ExternalName}", "{type: ExternalName}", false},
		{
			clusterIP, "{type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 1}]}",
			"{type: LoadBalancer, allocateLoadBalancerNodePorts: false, clusterIP: 10.96.0.5, ports: [{port: 1}]}", false,
		},
		{"{type: ExternalName}", "{type: ClusterIP}", "{type: ClusterIP, clusterIP: 10.96.0.9}", true},
		{
			nodePort, "{type: LoadBalancer, externalTrafficPolicy: Local, ports: [{name: a, port: 1}, {name: b, port: 2}]}",
			"{type: LoadBalancer, externalTrafficPolicy: Local, clusterIP: 10.96.0.5, healthCheckNodePort: 30009, " +
				"ports: [{name: a, port: 1, nodePort: 30001}, {name: b, port: 2, nodePort: 30008}]}", true,
		},
	} {
		old, service := *parse[corev1.ServiceSpec](t, c.old), &corev1.Service{Spec: *parse[corev1.ServiceSpec](t, c.asked)}
		Inherit(&service.Spec, old)
		same(t, c.asked+" needs a hold", dev.Hold(service, old) != nil, c.holds)
		TakeFromHold(&service.Spec, old, held)
		same(t, c.asked, &service.Spec, parse[corev1.ServiceSpec](t, c.want))
	}
}
