// Package backends reads where an Ingress leads, so that the agent checks the same Services as the manager opens.
package backends

import (
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"
)

// OfIngress returns the Service and port of each of its paths.
func OfIngress(ingress *networkingv1.Ingress) (services []networkingv1.IngressServiceBackend) {
	for _, rule := range ingress.Spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			if service := path.Backend.Service; service != nil {
				services = append(services, *service)
			}
		}
	}
	return services
}
