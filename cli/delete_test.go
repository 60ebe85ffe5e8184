package cli

import (
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	"nestling.example/nestling/cli/internal/connect"
	"nestling.example/nestling/manager/teardown"
)

func TestDeleteTakesOnlyANameThatMeansOneThing(t *testing.T) {
	missing, forbidden := apierrors.NewNotFound(schema.GroupResource{}, "dev"), apierrors.NewForbidden(schema.GroupResource{}, "dev", nil)
	timeout := errors.New("timeout")
	for name, test := range map[string]struct {
		cluster, checkout error
		want              string
	}{
		"a cluster":                         {nil, missing, "cluster"},
		"a cluster, and no right to others": {nil, forbidden, "cluster"},
		"a checkout":                        {connect.ErrNoCluster, nil, "checkout"},
		"a checkout, and no other right":    {forbidden, nil, "checkout"},
		"both":                              {nil, nil, "nothing"},
		"neither":                           {connect.ErrNoCluster, missing, "nothing"},
		"a cluster, and perhaps a checkout": {nil, timeout, "nothing"},
		"a checkout, and perhaps a cluster": {timeout, nil, "nothing"},
	} {
		got := "cluster"
		if isCheckout, err := meansCheckout("dev", test.cluster, test.checkout); err != nil {
			got = "nothing"
		} else if isCheckout {
			got = "checkout"
		}
		if got != test.want {
			t.Errorf("%s: deletes %s, want %s", name, got, test.want)
		}
	}
}

func TestDeleteSaysWhatHoldsACluster(t *testing.T) {
	cluster := &clusterv1.Cluster{}
	// Each cause hides the ones before it.
	for _, cause := range []struct {
		want string
		add  func()
	}{
		{"its parts", func() {
			cluster.Status.Conditions = []metav1.Condition{{Type: clusterv1.DeletingCondition, Message: "its parts"}}
		}},
		{"a claim", func() { cluster.Annotations = map[string]string{teardown.WaitAnnotation: "a claim"} }},
		{"it is paused", func() {
			conditions.Set(cluster, metav1.Condition{Type: clusterv1.PausedCondition, Status: metav1.ConditionTrue})
		}},
	} {
		cause.add()
		if got := whyNotGone(cluster); got != cause.want {
			t.Errorf("got %q, want %q", got, cause.want)
		}
	}
}
