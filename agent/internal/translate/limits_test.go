package translate

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/tenant"
)

func TestAnAnnotationStaysUnderATightenedPolicyUntilTheTenantRemovesIt(t *testing.T) {
	host := metav1.ObjectMeta{Annotations: map[string]string{"lb/id": "the host's"}}
	PassAnnotations(&host, map[string]string{"lb/internal": "true", "other": "x"}, tenant.Allowed{"lb/*"})
	PassAnnotations(&host, map[string]string{"lb/internal": "false"}, nil)
	same(t, "after tightening", host.Annotations,
		map[string]string{"lb/id": "the host's", "lb/internal": "true", passedAnnotation: "lb/internal"})
	PassAnnotations(&host, nil, nil)
	same(t, "after removal", host.Annotations, map[string]string{"lb/id": "the host's"})
}
