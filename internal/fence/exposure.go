package fence

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/tenant"
	"nestling.example/nestling/tenant/backends"
)

const exportPrefix = "export/"

// Exposure is the pods and ports to which one Service leads traffic from outside.
type Exposure struct {
	service string
	pods    map[string]string
	ports   []port
	// from, if set, are the only pods that may dial them.
	from []peer
	// selected are those pods, as far as they are needed to tell a named port's number.
	selected []corev1.Pod
}

// Exposures returns those of a host namespace: every port of a NodePort or a LoadBalancer, and each that an Ingress or a
// route names.
func Exposures(services []corev1.Service, ingresses []networkingv1.Ingress, routes ...tenant.Route) (exposures []Exposure) {
	ports := map[string][]networkingv1.ServiceBackendPort{}
	for i := range ingresses {
		for _, backend := range backends.OfIngress(&ingresses[i]) {
			ports[backend.Name] = append(ports[backend.Name], backend.Port)
		}
	}
	for _, route := range routes {
		for _, backend := range route.Backends {
			name := string(backend.Name)
			ports[name] = append(ports[name], networkingv1.ServiceBackendPort{Number: ptr.Deref(backend.Port, 0)})
		}
	}
	for _, service := range services {
		exposure := Exposure{service: service.Name, pods: service.Spec.Selector}
		hasNodePorts := service.Spec.Type == corev1.ServiceTypeNodePort || service.Spec.Type == corev1.ServiceTypeLoadBalancer
		for _, offered := range service.Spec.Ports {
			isBackend := slices.ContainsFunc(ports[service.Name], func(named networkingv1.ServiceBackendPort) bool {
				return named.Number == offered.Port || named.Name != "" && named.Name == offered.Name
			})
			if hasNodePorts || isBackend {
				exposure.ports = append(exposure.ports, port{Protocol: new(offered.Protocol), Port: new(offered.TargetPort)})
			}
		}
		if len(exposure.pods) > 0 && len(exposure.ports) > 0 {
			exposures = append(exposures, exposure)
		}
	}
	return exposures
}

// Exports returns the exposure of all of a Service's ports to the pods of some host namespaces, if there is any.
func Exports(service corev1.Service, namespaces []string) []Exposure {
	export := Exposure{service: exportPrefix + service.Name, pods: service.Spec.Selector}
	for _, offered := range service.Spec.Ports {
		export.ports = append(export.ports, port{Protocol: new(offered.Protocol), Port: new(offered.TargetPort)})
	}
	for _, namespace := range namespaces {
		export.from = append(export.from, podsIn(namespace, nil))
	}
	if len(export.pods) == 0 || len(export.ports) == 0 || len(export.from) == 0 {
		return nil
	}
	return []Exposure{export}
}

// Elsewhere returns the exposures of one Service of a namespace, for use in another that has its hand-made endpoints.
func Elsewhere(exposures []Exposure, namespace, service string) (found []Exposure) {
	for _, exposure := range exposures {
		if slices.Contains([]string{service, exportPrefix + service}, exposure.service) {
			exposure.service = namespace + "/" + exposure.service
			found = append(found, exposure)
		}
	}
	return found
}

// ServicesOf names the Services of these exposures, each once.
func ServicesOf(exposures []Exposure) (names []string) {
	for _, exposure := range exposures {
		names = append(names, strings.TrimPrefix(exposure.service, exportPrefix))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Expose opens the exposed ports of the pods that none of the tenant's own policies selects.
func (f Fence) Expose(namespace string, exposures []Exposure) []*networkingv1.NetworkPolicy {
	// A rule that names no source is the only one to cover nodes and an ingress controller on every plugin.
	return f.expose(namespace, "nestling", lacking(tenant.NarrowIngressLabel), []ingress{{}}, exposures)
}

// expose returns a policy for each exposure that has pods and ports in common with the selector and the rules.
func (f Fence) expose(
	namespace, name string, pods metav1.LabelSelector, rules []ingress, exposures []Exposure,
) (policies []*networkingv1.NetworkPolicy) {
	for _, exposure := range exposures {
		var open []ingress
		for _, rule := range rules {
			switch ports := exposure.portsAmong(rule.Ports); {
			case len(ports) == 0:
			case exposure.from == nil && f.Exposes:
				open = append(open, ingress{From: rule.From, Ports: ports})
			// Whether a host pod is in a range of addresses cannot be said in a selector.
			case exposure.from != nil && (len(rule.From) == 0 || slices.ContainsFunc(rule.From, isEverywhere)):
				open = append(open, ingress{From: exposure.from, Ports: ports})
			}
		}
		if selector, overlaps := exposure.podsAmong(pods); overlaps && len(open) > 0 {
			policies = append(policies, policy(namespace, name+"-exposed-"+tenant.Hash(exposure.service), selector, open, nil))
		}
	}
	return policies
}

func isEverywhere(p peer) bool {
	return !isPods(p) && strings.HasSuffix(p.IPBlock.CIDR, "/0") && len(p.IPBlock.Except) == 0
}

func (e Exposure) podsAmong(pods metav1.LabelSelector) (_ metav1.LabelSelector, overlaps bool) {
	for _, key := range slices.Sorted(maps.Keys(e.pods)) {
		if other, set := pods.MatchLabels[key]; set && other != e.pods[key] {
			return pods, false
		}
		pods = with(pods, key, metav1.LabelSelectorOpIn, e.pods[key])
	}
	return pods, true
}

// portsAmong returns, by number, the exposed ports that a rule with these ports allows.
func (e Exposure) portsAmong(allowed []port) []port {
	targets, numbers := e.numbered(e.ports), e.numbered(allowed)
	if len(allowed) == 0 {
		return targets
	}
	return slices.DeleteFunc(targets, func(target port) bool {
		return !slices.ContainsFunc(numbers, func(requested port) bool {
			return protocolOf(requested) == protocolOf(target) && admits([]port{requested}, target.Port.IntVal)
		})
	})
}
