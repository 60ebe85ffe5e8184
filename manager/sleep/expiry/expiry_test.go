package expiry

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/manager/policy"
)

var createdAt = time.Unix(1e9, 0)

func TestTheEarlierEndDecides(t *testing.T) {
	for _, c := range []struct{ fixed, idle, now, want int32 }{
		{0, 0, 50, 0}, {100, 0, 50, 100}, {0, 80, 50, 80}, {100, 80, 50, 80}, {100, 120, 50, 100}, {100, 80, 100, 100},
	} {
		fixed, idle := Lifetime{Start: createdAt, Seconds: c.fixed}, Lifetime{Start: createdAt, Seconds: c.idle}
		if got := endingFirst(fixed, idle, createdAt.Add(time.Duration(c.now)*time.Second)); got.Seconds != c.want {
			t.Errorf("%+v: got %d", c, got.Seconds)
		}
	}
}

func TestAClusterThatIsChangedOrPausedAtTheLastMomentIsNotDeleted(t *testing.T) {
	decided, paused := metav1.ObjectMeta{UID: "a", Generation: 1}, map[string]string{clusterv1.PausedAnnotation: ""}
	for name, c := range map[string]struct {
		nested, plane metav1.ObjectMeta
		want          bool
	}{
		"unchanged":                {nested: decided, want: true},
		"edited":                   {nested: metav1.ObjectMeta{UID: "a", Generation: 2}},
		"replaced":                 {nested: metav1.ObjectMeta{UID: "b", Generation: 1}},
		"paused":                   {nested: metav1.ObjectMeta{UID: "a", Generation: 1, Annotations: paused}},
		"its control plane paused": {nested: decided, plane: metav1.ObjectMeta{Annotations: paused}},
	} {
		latest, plane := &infrav1.NestedCluster{ObjectMeta: c.nested}, &controlplanev1.NestedControlPlane{ObjectMeta: c.plane}
		if isStillDue(&infrav1.NestedCluster{ObjectMeta: decided}, latest, plane) != c.want {
			t.Errorf("%s: got %v", name, !c.want)
		}
	}
}

func TestOnlyADemandedExpiryStopsAPausedCluster(t *testing.T) {
	for _, c := range []struct {
		demanded, own int32
		want          time.Time
	}{
		{0, 100, time.Time{}}, {100, 0, time.Time{}},
		{200, 100, createdAt.Add(100 * time.Second)}, {50, 100, createdAt.Add(100 * time.Second)},
	} {
		limits := policy.Policy{Limits: infrav1.Limits{DeleteAfterSeconds: c.demanded}}
		cluster, nested := &clusterv1.Cluster{}, &infrav1.NestedCluster{}
		cluster.CreationTimestamp.Time, nested.Spec.Lifecycle.DeleteAfterSeconds = createdAt, c.own
		if got := Demanded(limits, cluster, nested).End(); !got.Equal(c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAnEndInThePastIsRefused(t *testing.T) {
	old := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(createdAt)}}
	lasting := func(seconds int32) *infrav1.NestedCluster {
		nested := &infrav1.NestedCluster{}
		nested.Spec.Lifecycle.DeleteAfterSeconds = seconds
		return nested
	}
	for name, c := range map[string]struct {
		cluster       *clusterv1.Cluster
		before, after *infrav1.NestedCluster
		want          string
	}{
		"added":             {old, lasting(0), lasting(7200), "set it to 17200]"},
		"lowered":           {old, lasting(20000), lasting(7200), "set it to 17200]"},
		"put back":          {old, nil, lasting(7200), "set it to 17200]"},
		"in the future":     {old, lasting(0), lasting(10001), "[]"},
		"removed":           {old, lasting(7200), lasting(0), "[]"},
		"another edit":      {old, lasting(7200), lasting(7200), "[]"},
		"without a Cluster": {nil, nil, lasting(7200), "[]"},
	} {
		got := fmt.Sprint(CheckLifetime(c.cluster, c.after, c.before, createdAt.Add(10000*time.Second)))
		if !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
