package namespaces

import (
	"math"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/tenant"
)

func TestANamespaceNeedsRoomBesideThoseThatTheHostKeeps(t *testing.T) {
	present := []*corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}}
	ledger := tenant.Ledger{"kept.vault": "1", "missing.newer": "2", "released.gone": "3"}
	for _, c := range []struct {
		name  string
		limit int32
		want  bool
	}{
		{"fresh", 6, true}, {"fresh", 5, false}, {"gone", 5, false}, {"fresh", math.MaxInt32, true},
		{"vault", 2, true}, {"newer", 2, true}, {"default", 2, true}, {"kube-system", 2, true},
	} {
		if err := checkLimit(c.name, present, ledger, tenant.Limits{Namespaces: c.limit}); (err == nil) != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
