package policy

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
)

func TestAPolicyWithoutClustersSaysSoOnce(t *testing.T) {
	policy := &infrav1.NestedPolicy{ObjectMeta: metav1.ObjectMeta{Name: "unused", Generation: 1}}
	for _, want := range []string{`"clusters":0`, "{}"} {
		before := baseForPatch(policy)
		setStatus(policy, "", nil)
		if sent, err := client.MergeFrom(before).Data(policy); err != nil || !strings.Contains(string(sent), want) {
			t.Errorf("got %s and %v, want %s", sent, err, want)
		}
	}
}
