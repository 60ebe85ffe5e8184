package translate

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// This fails when a Kubernetes upgrade adds a field. Decide on it in allowlist.go.
func TestEveryFieldIsAllowedDroppedOrRefused(t *testing.T) {
	reached := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(current reflect.Type) {
		for current.Kind() == reflect.Pointer || current.Kind() == reflect.Slice {
			current = current.Elem()
		}
		if current.Kind() != reflect.Struct || isScalar(current) || reached[current] {
			return
		}
		reached[current] = true
		if _, listed := rules()[current]; !listed {
			t.Errorf("%v is not in the allowlist", current)
		}
		for i, rule := range rules()[current] {
			switch rule.verdict {
			case unlisted:
				t.Errorf("%v.%s is neither allowed nor refused", current, rule.name)
			case allowed:
				visit(current.Field(i).Type)
			}
		}
	}
	visit(of[corev1.PodSpec]())
	visit(of[networkingv1.IngressSpec]())
	visit(of[corev1.ServiceSpec]())
	visit(of[corev1.PersistentVolumeClaimSpec]())
	visit(of[gatewayv1.HTTPRouteSpec]())
	visit(of[gatewayv1.GRPCRouteSpec]())
	visit(of[gatewayv1.TLSRouteSpec]())
	for listed := range rules() {
		if !reached[listed] {
			t.Errorf("no allowed field leads to %v", listed)
		}
	}
}
