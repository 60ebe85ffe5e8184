package connect

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/cli/internal/output"
	"nestling.example/nestling/cli/internal/view"
)

func TestAWaitShowsEachStepOnceAndEndsOnlyIfItIsStuck(t *testing.T) {
	var said strings.Builder
	p := progress{console: output.Console{Progress: &said}, start: time.Unix(0, 0)}
	for _, look := range []struct {
		second       int64
		reason, says string
		done, stuck  bool
	}{
		{second: 1, reason: "Starting", says: "✓ Endpoint 1.0 s"},
		{second: 60, reason: "Starting"},
		{second: 61, reason: "NoStorageClass", says: "… etcd: NoStorageClass"},
		{second: 75, reason: "NoStorageClass"},
		{second: 77, reason: "NoStorageClass", stuck: true},
		{second: 80, says: "✓ etcd 80.0 s", done: true},
	} {
		steps := []view.Step{{Title: "Endpoint"}, {Title: "etcd", Condition: metav1.Condition{Reason: look.reason, Message: look.reason}}}
		steps[0].Status = metav1.ConditionTrue
		if look.reason == "" {
			steps[1].Status = metav1.ConditionTrue
		}
		said.Reset()
		done, stuck := p.note(steps, time.Unix(look.second, 0))
		says := strings.Join(strings.Fields(said.String()), " ")
		if says != look.says || done != look.done || (stuck != nil) != look.stuck {
			t.Errorf("%+v: it says %q, done is %t, and stuck is %v", look, says, done, stuck)
		}
	}
}
