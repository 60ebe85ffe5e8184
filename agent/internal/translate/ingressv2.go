package translate

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"nestling.example/nestling/tenant"
)

// checkedAnnotation is on each copy of an Ingress that has once lacked nothing.
const checkedAnnotation = tenant.Domain + "/restrictions-checked"

// staysAsServed serves formats v1 and v2, which made a copy whatever it lacked. Such a copy goes on unless what it lacks
// is certain to restrict.
func (t Tenant) staysAsServed(source IngressSource, copied *networkingv1.Ingress) bool {
	if copied.Annotations[checkedAnnotation] != "" || restrictingWord.MatchString(source.UnknownClass) {
		return false
	}
	return t.DroppedFromIngress(WithCertainRestrictions(source.Ingress), copied, func(name string) *corev1.Service {
		if backend := source.Service(name); backend != nil {
			return WithCertainRestrictions(backend)
		}
		return nil
	}) == nil
}
