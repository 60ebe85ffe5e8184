package view

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/tenant"
)

var now = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

func set(object conditions.Setter, status metav1.ConditionStatus, reason string, types ...string) {
	for _, conditionType := range types {
		conditions.Set(object, metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: "see " + reason})
	}
}

func ready(name string, changes ...func(*Parts)) Parts {
	p := Parts{Cluster: &clusterv1.Cluster{}, Nested: &infrav1.NestedCluster{}, Plane: &controlplanev1.NestedControlPlane{}}
	p.Cluster.ObjectMeta = metav1.ObjectMeta{Namespace: "team", Name: name, CreationTimestamp: metav1.NewTime(now.Add(-5 * time.Hour))}
	p.Plane.Spec.Version = "v1.34.3"
	set(p.Nested, metav1.ConditionTrue, "Fine",
		infrav1.EndpointReadyCondition, infrav1.AgentAvailableCondition, infrav1.DNSAvailableCondition)
	set(p.Plane, metav1.ConditionTrue, "Fine", controlplanev1.CertificatesAvailableCondition, controlplanev1.EtcdAvailableCondition,
		controlplanev1.APIServerAvailableCondition, controlplanev1.ControllerManagerAvailableCondition)
	for _, change := range changes {
		change(&p)
	}
	return p
}

func noVolume(p *Parts) {
	set(p.Plane, metav1.ConditionFalse, "NoStorageClass", controlplanev1.EtcdAvailableCondition)
}
func noDNS(p *Parts) {
	set(p.Nested, metav1.ConditionFalse, "WaitingForDNS", infrav1.DNSAvailableCondition)
}
func expiring(p *Parts) { p.Nested.Status.ExpirationTime = metav1.NewTime(now.Add(time.Hour)) }

func TestTheSummaryNamesTheFirstProblem(t *testing.T) {
	paused := func(p *Parts) { p.Cluster.Spec.Paused = new(true) }
	deleted := func(p *Parts) { p.Cluster.DeletionTimestamp = new(metav1.NewTime(now)) }
	unreadable := func(p *Parts) { p.Nested, p.Missing = &infrav1.NestedCluster{}, errors.New("forbidden") }
	for _, test := range []struct {
		parts           Parts
		status, message string
	}{
		{ready("dev"), "Ready", ""},
		{ready("dev", noDNS), "WaitingForDNS", "DNS: see WaitingForDNS"},
		{ready("dev", noDNS, noVolume), "NoStorageClass", "etcd: see NoStorageClass"},
		{ready("dev", unreadable), "Pending", "Endpoint: forbidden"},
		{ready("dev", noVolume, deleted), "Deleting", ""},
		{ready("dev", deleted, paused), "Paused", ""},
	} {
		if status, message := test.parts.Summary(); status != test.status || message != test.message {
			t.Errorf("got %s %q, want %s %q", status, message, test.status, test.message)
		}
	}
}

func TestAListHasOnlyTheColumnsThatItNeeds(t *testing.T) {
	for _, test := range []struct {
		layout Layout
		parts  Parts
		want   string
	}{
		{Layout{}, ready("dev"), "NAME STATUS VERSION ENDPOINT AGE|dev Ready v1.34.3  5h"},
		{Layout{WithNamespace: true}, ready("dev"), "NAMESPACE NAME STATUS VERSION ENDPOINT AGE|team dev Ready v1.34.3  5h"},
		{Layout{}, ready("dev", expiring), "NAME STATUS VERSION ENDPOINT AGE EXPIRES|dev Ready v1.34.3  5h 2030-01-02T13:00:00Z"},
		{Layout{Wide: true}, ready("dev", noDNS), "NAME STATUS VERSION ENDPOINT AGE TENANT MESSAGE|dev WaitingForDNS v1.34.3  5h " +
			string(tenant.NewID("team", "dev")) + " DNS: see WaitingForDNS"},
	} {
		cells := test.layout.Cells([]Row{Heads, test.parts.Row(now)})
		if got := strings.Join(cells[0], " ") + "|" + strings.Join(cells[1], " "); got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

func TestAWatchPrintsOnlyWhatHasVisiblyChanged(t *testing.T) {
	reworded := ready("reworded", noDNS).Row(now)
	before := []Row{ready("aged").Row(now), ready("broken").Row(now), ready("gone").Row(now), reworded}
	reworded.message = "something else"
	after := []Row{ready("aged").Row(now.Add(time.Hour)), ready("broken", noDNS).Row(now), ready("new").Row(now), reworded}
	for layout, want := range map[Layout]string{
		{}:           "broken WaitingForDNS, new Ready, gone Deleted",
		{Wide: true}: "broken WaitingForDNS, new Ready, reworded WaitingForDNS, gone Deleted",
	} {
		var got []string
		for _, row := range layout.Changes(before, after) {
			got = append(got, row.name+" "+row.status)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%+v: got %q, want %q", layout, got, want)
		}
	}
}

func TestDescribeShowsProblemsDatesAndOnlyTheClustersAddons(t *testing.T) {
	p := ready("dev", noVolume, expiring)
	p.Plane.Status.Certificates = slices.Grow(p.Plane.Status.Certificates, 1)[:1]
	p.Plane.Status.Certificates[0].SecretName = "dev-ca"
	p.Plane.Status.Certificates[0].ExpirationTime = metav1.NewTime(now.Add(72 * time.Hour))
	addons := make([]addonsv1.NestedAddon, 2)
	for i, cluster := range []string{"dev", "prod"} {
		addons[i].Namespace, addons[i].Name, addons[i].Spec.ClusterRef = "team", "for-"+cluster, &meta.Reference{Name: cluster}
		addons[i].Status.Clusters = []addonsv1.ClusterState{{Name: cluster, State: "Unhealthy", Message: "two\nlines"}}
	}
	var out strings.Builder
	if err := p.Describe(&out, addons, nil, now); err != nil {
		t.Fatal(err)
	}
	got := regexp.MustCompile(" +").ReplaceAllString(out.String(), " ")
	for _, line := range []string{
		"Cluster team/dev NoStorageClass", "├─Expires 2030-01-02T13:00:00Z", "│ ├─API server ✓",
		"│ ├─etcd ✗ NoStorageClass: see NoStorageClass",
		"│ └─dev-ca expires in 3d", " └─for-dev ✗ Unhealthy: two lines",
	} {
		if !slices.Contains(strings.Split(got, "\n"), line) {
			t.Errorf("no line %q in\n%s", line, got)
		}
	}
	if strings.Contains(got, "for-prod") {
		t.Errorf("it shows another cluster's addon:\n%s", got)
	}
}
