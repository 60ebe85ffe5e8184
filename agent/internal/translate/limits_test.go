package translate_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

func TestAnAnnotationStaysUnderATightenedPolicyUntilTheTenantRemovesIt(t *testing.T) {
	host := metav1.ObjectMeta{Annotations: map[string]string{"lb/id": "the host's"}}
	translate.PassAnnotations(&host, map[string]string{"lb/internal": "true", "other": "x"}, tenant.Allowed{"lb/*"})
	translate.PassAnnotations(&host, map[string]string{"lb/internal": "false"}, nil)
	fixture.Same(t, "after tightening", host.Annotations,
		map[string]string{"lb/id": "the host's", "lb/internal": "true", tenant.Domain + "/passed": "lb/internal"})
	translate.PassAnnotations(&host, nil, nil)
	fixture.Same(t, "after removal", host.Annotations, map[string]string{"lb/id": "the host's"})
}

func TestATenantPassesNoneOfNestlingsAnnotations(t *testing.T) {
	var host metav1.ObjectMeta
	translate.PassAnnotations(&host, map[string]string{tenant.ReclaimAnnotation: "Delete"}, tenant.Allowed{"*"})
	fixture.Same(t, "annotations", host.Annotations, nil)
}

func TestOnlyAnnotationsThatAControllerMayReadAreReportedAsDropped(t *testing.T) {
	source := map[string]string{"lb/b": "", "lb/a": "", "lb/passed": "", "meta.helm.sh/release-name": "", tenant.Label: ""}
	fixture.Same(t, "dropped", translate.DroppedAnnotations(source, map[string]string{"lb/passed": ""}), []string{"lb/a", "lb/b"})
}

func TestAHostnameMustBeAllowedAndFree(t *testing.T) {
	limited := fixture.Tenant()
	limited.Limits.Hostnames, limited.Limits.TakenHostnames = tenant.Allowed{"a.example", "b.example"}, []string{"b.example"}
	for name, want := range map[string]string{"a.example": "<nil>", "b.example": "spec.host", "c.example": "spec.host"} {
		fixture.Same(t, name, fixture.FieldAtFault(limited.RequireHostname("spec.host", name)), want)
	}
}
