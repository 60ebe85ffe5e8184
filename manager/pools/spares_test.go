package pools

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
)

func TestAPoolDeletesOnlyItsOwnClustersThatNobodyHas(t *testing.T) {
	pool := &infrav1.NestedPool{ObjectMeta: metav1.ObjectMeta{UID: "pool"}}
	pool.Spec.Size = 2
	for name, test := range map[string]struct {
		owner              types.UID
		checkout, template string
		kept               int
		problem            error
		deleted            bool
	}{
		"one that is ready":       {owner: "pool", kept: 1},
		"one that is starting":    {owner: "pool", problem: errors.New("it is starting")},
		"one too many":            {owner: "pool", kept: 2, deleted: true},
		"one of another template": {owner: "pool", template: "earlier", deleted: true},
		"one that is spent":       {owner: "pool", problem: errSpent, deleted: true},
		"one that is checked out": {owner: "pool", checkout: "uid", template: "earlier", problem: errSpent},
		"one of an earlier pool":  {owner: "other", template: "earlier", problem: errSpent},
		"one with just the label": {template: "earlier", kept: 2},
	} {
		cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{
			Labels:          map[string]string{clusters.CheckoutLabel: test.checkout},
			Annotations:     map[string]string{templateAnnotation: templateHash(pool) + test.template},
			OwnerReferences: []metav1.OwnerReference{{UID: test.owner, Controller: new(true)}},
		}}
		if deleted := isSpare(cluster, pool) && isSurplus(cluster, pool, test.kept, test.problem); deleted != test.deleted {
			t.Errorf("%s: deleted is %t", name, deleted)
		}
	}
}

func TestAClusterThatHasLostItsDataOrIsAboutToExpireIsSpent(t *testing.T) {
	for _, test := range []struct {
		reason          string
		expiring, spent bool
	}{
		{reason: "Available"},
		{reason: "Starting"},
		{reason: "VolumeLost", spent: true},
		{reason: "KeysLost", spent: true},
		{reason: "Available", expiring: true, spent: true},
	} {
		nested, plane := &infrav1.NestedCluster{}, &controlplanev1.NestedControlPlane{}
		plane.Status.Conditions = []metav1.Condition{{Type: controlplanev1.EtcdAvailableCondition, Reason: test.reason}}
		if test.expiring {
			nested.Status.Conditions = []metav1.Condition{{Type: infrav1.ExpiringCondition, Status: metav1.ConditionTrue}}
		}
		if spent := isSpent(nested, plane); spent != test.spent {
			t.Errorf("%+v: got %t", test, spent)
		}
	}
}
