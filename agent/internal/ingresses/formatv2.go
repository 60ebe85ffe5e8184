package ingresses

import (
	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// checkedAnnotation is on each copy of an Ingress that has once lacked nothing.
const checkedAnnotation = tenant.Domain + "/restrictions-checked"

// staysAsServed serves formats v1 and v2, which made a copy whatever it lacked. Such a copy goes on unless what it lacks
// is certain to restrict.
func staysAsServed(settings translate.Tenant, asked request, copied ingress) bool {
	if copied.Annotations[checkedAnnotation] != "" || translate.HasRestrictingWord(asked.unknownClass) {
		return false
	}
	return settings.DroppedFromIngress(translate.WithCertainRestrictions(asked.source), copied, func(name string) *corev1.Service {
		if backend := asked.service(name); backend != nil {
			return translate.WithCertainRestrictions(backend)
		}
		return nil
	}) == nil
}
