package access

import (
	"testing"

	"nestling.example/nestling/test/admission"
)

func TestTheManagerHasTheRightsOfGrantableRoles(t *testing.T) {
	admission.Repeats(t, "ClusterRole/", `matchLabels:map\[(nestling\S*):true`, grantableLabel)
}
