package endpoint

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestANodePortIsPublishedAtAFewOfTheOldestNodes(t *testing.T) {
	node := func(created int64, kind corev1.NodeAddressType, address string) corev1.Node {
		return corev1.Node{
			ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Unix(created, 0)},
			Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: kind, Address: address}}},
		}
	}
	const inner, outer = corev1.NodeInternalIP, corev1.NodeExternalIP
	for name, c := range map[string]struct {
		nodes []corev1.Node
		want  []string
	}{
		"many": {
			[]corev1.Node{node(4, inner, "d"), node(1, inner, "a"), node(3, inner, "c"), node(2, inner, "b")}, []string{"a", "b", "c"},
		},
		"external": {[]corev1.Node{node(1, inner, "a"), node(2, outer, "b")}, []string{"b"}},
		"names":    {[]corev1.Node{node(1, corev1.NodeHostName, "a")}, nil},
	} {
		if got, err := nodeAddresses(c.nodes); !slices.Equal(got, c.want) || (err != nil) != (c.want == nil) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}
