package fairness

import (
	"testing"

	"nestling.example/nestling/test/admission"
)

func TestTheAgentsPriorityLevelIsShipped(t *testing.T) {
	admission.Repeats(t, "PriorityLevelConfiguration/", `\bname:([-\w]+)`, agentsFlow)
}
