package pools

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/manager/sleep/expiry"
)

func poolOfSize(size int32) *infrav1.NestedPool {
	pool := &infrav1.NestedPool{ObjectMeta: metav1.ObjectMeta{Namespace: "pools", UID: "pool"}}
	pool.Spec.Size = size
	return pool
}

// sparesNamed returns a spare for each word. It is ready, unless its name has one of the traits below.
func sparesNamed(pool *infrav1.NestedPool, names string) (spares []spare) {
	for name := range strings.FieldsSeq(names) {
		s := spare{cluster: &clusterv1.Cluster{}, nested: &infrav1.NestedCluster{}, plane: &controlplanev1.NestedControlPlane{}}
		s.cluster.Name, s.cluster.Annotations = name, map[string]string{templateAnnotation: templateHash(pool)}
		available := metav1.Condition{Type: clusterv1.AvailableCondition, Status: metav1.ConditionTrue}
		ready := metav1.Condition{Type: clusterv1.ReadyCondition, Status: metav1.ConditionTrue}
		for trait := range strings.SplitSeq(name, "+") {
			switch trait {
			case "starting":
				available.Status = metav1.ConditionFalse
			case "agentless":
				ready.Status = metav1.ConditionFalse
			case "asleep":
				available.Status = metav1.ConditionFalse
				s.plane.Status.Mode, s.plane.Spec.Replicas = controlplanev1.ModeAsleep, new(int32(1))
			case "paused":
				s.cluster.Spec.Paused = new(true)
			case "outdated":
				s.cluster.Annotations[templateAnnotation] = "earlier"
			case "lost":
				s.hasLostData = true
			case "saidLost":
				available.Status, available.Reason = metav1.ConditionFalse, "VolumeLost"
			case "expiring":
				conditions.Set(s.nested, metav1.Condition{Type: infrav1.ExpiringCondition, Status: metav1.ConditionTrue})
			case "partless":
				s.missing = errors.New("no NestedCluster")
			case "addonless":
				s.awaited = errors.New("no addon")
			}
		}
		conditions.Set(s.plane, available)
		conditions.Set(s.nested, ready)
		spares = append(spares, s)
	}
	return spares
}

func namesOf(spares []spare) string {
	var names []string
	for _, s := range spares {
		names = append(names, s.cluster.Name)
	}
	return strings.Join(names, " ")
}

func TestOnlyAPoolsOwnClusterThatNobodyHasIsASpare(t *testing.T) {
	for name, test := range map[string]struct {
		owner    types.UID
		checkout string
		deleted  *metav1.Time
		want     bool
	}{
		"one that waits":          {owner: "pool", want: true},
		"one that is checked out": {owner: "pool", checkout: "uid"},
		"one that is deleted":     {owner: "pool", deleted: &metav1.Time{}},
		"one of an earlier pool":  {owner: "other"},
		"one with just the label": {},
	} {
		cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{
			Labels:          map[string]string{clusters.CheckoutLabel: test.checkout},
			OwnerReferences: []metav1.OwnerReference{{UID: test.owner, Controller: new(true)}}, DeletionTimestamp: test.deleted,
		}}
		if got := isSpare(cluster, poolOfSize(2)); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAPoolKeepsItsOldestUsefulSpares(t *testing.T) {
	for _, test := range []struct{ spares, kept, deleted string }{
		{"a b", "a b", ""},
		{"a b c", "a b", "c"},
		{"starting asleep a", "starting asleep", "a"},
		{"outdated a b", "a b", "outdated"},
		{"lost expiring a", "a", "lost expiring"},
		{"asleep+lost partless", "partless", "asleep+lost"},
		{"saidLost", "saidLost", ""},
	} {
		pool := poolOfSize(2)
		kept, surplus := sortOut(pool, sparesNamed(pool, test.spares))
		var deleted []string
		for _, cluster := range surplus {
			deleted = append(deleted, cluster.Name)
		}
		if namesOf(kept) != test.kept || strings.Join(deleted, " ") != test.deleted {
			t.Errorf("of %s it keeps %q and deletes %q", test.spares, namesOf(kept), deleted)
		}
	}
}

func TestACheckoutTakesTheOldestReadySpareOrWakesThoseThatSleep(t *testing.T) {
	for _, test := range []struct{ spares, ready, asleep string }{
		{"a b", "a b", ""},
		{"starting agentless addonless partless paused a", "a", ""},
		{"outdated lost expiring a", "a", ""},
		{"asleep a", "a", "asleep"},
		{"asleep+paused asleep+outdated asleep+expiring asleep+partless", "", ""},
	} {
		pool := poolOfSize(2)
		chosen := choose(expiry.Lifetime{}, pool, sparesNamed(pool, test.spares))
		if namesOf(chosen.ready) != test.ready || namesOf(chosen.asleep) != test.asleep || chosen.tooOld != nil {
			t.Errorf("of %s it tries %q, wakes %q and deletes %v",
				test.spares, namesOf(chosen.ready), namesOf(chosen.asleep), chosen.tooOld)
		}
	}
}

func TestACheckoutGetsOnlyAClusterThatLastsAsLongAsItAsks(t *testing.T) {
	now := time.Unix(1e9, 0)
	for name, test := range map[string]struct {
		template, asked  int32
		ages             []int
		refused, renewed bool
		lasting          string
	}{
		"the template has no expiry":  {asked: 130, ages: []int{9000, 10}, lasting: "9000 10"},
		"nothing is asked":            {template: 80, ages: []int{50, 10}, lasting: "50 10"},
		"more than the template has":  {template: 80, asked: 130, refused: true},
		"all that the template has":   {template: 130, asked: 130, ages: []int{1, 0}, lasting: "0"},
		"only the younger one lasts":  {template: 200, asked: 130, ages: []int{71, 70}, lasting: "70"},
		"all are too old":             {template: 200, asked: 130, ages: []int{120, 71}, renewed: true},
		"the pool is making another":  {template: 200, asked: 130, ages: []int{120}},
		"one is younger than it":      {template: 130, asked: 130, ages: []int{120, -5}, lasting: "-5"},
		"the pool has no cluster yet": {template: 200, asked: 130},
	} {
		pool, asked := poolOfSize(2), expiry.Lifetime{Start: now, Seconds: test.asked}
		pool.Spec.Template.Cluster.Lifecycle.DeleteAfterSeconds = test.template
		var spares []spare
		for i, age := range test.ages {
			spares = append(spares, sparesNamed(pool, fmt.Sprint(age))...)
			spares[i].cluster.CreationTimestamp.Time = now.Add(-time.Duration(age) * time.Second)
		}
		if err := refuseLifetime(asked, pool); (err != nil) != test.refused {
			t.Errorf("%s: the refusal is %v", name, err)
		}
		chosen := choose(asked, pool, spares)
		if got := namesOf(chosen.ready); got != test.lasting {
			t.Errorf("%s: those of the ages %q last, want %q", name, got, test.lasting)
		}
		if (chosen.tooOld != nil) != test.renewed || test.renewed && chosen.tooOld != spares[0].cluster {
			t.Errorf("%s: renews %v", name, chosen.tooOld)
		}
	}
}

func TestAPoolAdmitsItsOwnNamespaceAndThoseThatItPicks(t *testing.T) {
	picking := func(value string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"runs": value}}
	}
	for name, test := range map[string]struct {
		namespace string
		selector  *metav1.LabelSelector
		deleted   *metav1.Time
		want      bool
	}{
		"its own":             {namespace: "pools", want: true},
		"another":             {namespace: "ci"},
		"one that it picks":   {namespace: "ci", selector: picking("pipelines"), want: true},
		"one that it doesn't": {namespace: "ci", selector: picking("shops")},
		"an invalid selector": {namespace: "ci", selector: picking("not a value")},
		"while it is deleted": {namespace: "pools", deleted: &metav1.Time{}},
	} {
		pool := poolOfSize(1)
		pool.Spec.CheckoutNamespaceSelector, pool.DeletionTimestamp = test.selector, test.deleted
		home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: test.namespace, Labels: map[string]string{"runs": "pipelines"}}}
		if got := admits(pool, home); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
