package teardown

import (
	"testing"

	"nestling.example/nestling/test/admission"
)

func TestTheHostsAdmissionProtectsWhatIsRetained(t *testing.T) {
	admission.Repeats(t, admission.Policies+"nestling-retained",
		`annotations\[\?'([^']*)'\]\.orValue\(''\) name:retained`, retainsAnnotation)
	admission.Repeats(t, admission.Webhooks,
		`path:(\S+)\]\] (?:\w+:\S+ )*matchConditions:\[map\[expression:oldObject\.metadata`, claimsPath)
}
