package addons

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/test/admission"
)

func TestTheHostsPolicyKnowsBothSignsOfOrphaning(t *testing.T) {
	const retained = admission.Policies + "nestling-retained"
	admission.Repeats(t, retained, `annotations\[\?('[^']*')\]\.orValue\(''\) == `, propagationAnnotation)
	admission.Repeats(t, retained, `\]\.orValue\(''\) == '(.*?)'`, string(metav1.DeletePropagationOrphan))
	admission.Repeats(t, retained, `'(\w+)' in \w+\.metadata\.\?finalizers`, metav1.FinalizerOrphanDependents)
}
