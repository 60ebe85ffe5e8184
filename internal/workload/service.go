package workload

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

// Service returns the Service in front of a component.
func Service(set owned.Set, component tenant.Component, ports ...corev1.ServicePort) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: set.Meta(set.Cluster.ObjectName(component)),
		Spec:       corev1.ServiceSpec{Selector: set.Cluster.Selector(component), Ports: ports},
	}
}

// Port returns a TCP port of a Service.
func Port(name string, port, target int32) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Protocol: corev1.ProtocolTCP, Port: port, TargetPort: intstr.FromInt32(target)}
}
