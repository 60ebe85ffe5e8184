package plan

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAPoolKeepsAClusterAwakeOnlyIfThePolicyAllows(t *testing.T) {
	for name, test := range map[string]struct{ waits, demanded, begun, counts bool }{
		"an ordinary cluster":            {counts: true},
		"one that waits in a pool":       {waits: true},
		"one whose policy demands sleep": {waits: true, demanded: true, counts: true},
		"one that was put into a pool":   {waits: true, begun: true, counts: true},
	} {
		var state State
		if test.begun {
			state.Idle.LastUse.Time = metav1.Now()
		}
		if counts := state.CountsIdleTime(test.waits, test.demanded); counts != test.counts {
			t.Errorf("%s: counts is %t", name, counts)
		}
	}
}
