package services

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// openPorts returns the node ports that a changed spec needs and the old one does not have: zero for any,
// or the one that the user has asked for.
func openPorts(spec *corev1.ServiceSpec, old corev1.ServiceSpec) (open []*int32) {
	known := nodePorts(old)
	need := func(port *int32, allocate bool) {
		if *port == 0 && allocate || *port != 0 && !slices.Contains(known, *port) {
			open = append(open, port)
		}
		if *port != 0 {
			known = append(known, *port) // TCP and UDP may share one.
		}
	}
	for i := range spec.Ports {
		if translate.HasNodePorts(*spec) {
			need(&spec.Ports[i].NodePort, translate.AllocatesNodePorts(*spec))
		}
	}
	if hasHealthPort(*spec) {
		need(&spec.HealthCheckNodePort, true)
	}
	return open
}

func needsAddress(spec, old corev1.ServiceSpec) bool {
	leavesExternalName := old.Type == corev1.ServiceTypeExternalName && spec.Type != corev1.ServiceTypeExternalName
	return leavesExternalName && spec.ClusterIP != corev1.ClusterIPNone
}

// holdFor returns a host Service that reserves what a changed Service needs beyond what it had, or nil if that
// is nothing. The change can still fail after admission, so the live host Service must stay as it is.
func holdFor(t translate.Tenant, source *corev1.Service, old corev1.ServiceSpec) *corev1.Service {
	open := openPorts(&source.Spec, old)
	if len(open) == 0 && !needsAddress(source.Spec, old) {
		return nil
	}
	spec := corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, Ports: []corev1.ServicePort{{Port: 1}}}
	if needsAddress(source.Spec, old) {
		spec.ClusterIP, spec.ClusterIPs = source.Spec.ClusterIP, source.Spec.ClusterIPs
		spec.IPFamilies, spec.IPFamilyPolicy = source.Spec.IPFamilies, source.Spec.IPFamilyPolicy
	}
	identity := source.Name + " " + spec.ClusterIP
	for i, port := range open {
		spec.Type = corev1.ServiceTypeNodePort
		spec.Ports = append(spec.Ports[:i], corev1.ServicePort{Name: fmt.Sprint("p", i), Port: int32(i + 1), NodePort: *port})
		identity += fmt.Sprint(" ", *port)
	}
	// The same change gets the same name, so that a retry reuses it.
	return &corev1.Service{ObjectMeta: t.Meta(source, translate.HoldPrefix+tenant.Hash(identity)), Spec: spec}
}

// takeFromHold writes what a hold has reserved into the spec that it was made for.
func takeFromHold(spec *corev1.ServiceSpec, old, held corev1.ServiceSpec) {
	if needsAddress(*spec, old) {
		spec.ClusterIP, spec.ClusterIPs = held.ClusterIP, held.ClusterIPs
	}
	for i, port := range openPorts(spec, old) {
		*port = held.Ports[i].NodePort
	}
}
