package fit

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/nodes/tenantnode"
	"nestling.example/nestling/tenant"
)

func seats(count int64) corev1.ResourceList {
	return corev1.ResourceList{"example.test/seat": *resource.NewQuantity(count, resource.DecimalSI)}
}

// pods reads "name priority seats node", with a dash for no node. A name that starts with "gone" is being deleted.
func pods(lines ...string) (all []*corev1.Pod) {
	for _, line := range lines {
		var count int64
		pod := &corev1.Pod{Spec: corev1.PodSpec{Priority: new(int32(0))}}
		_, _ = fmt.Sscan(line, &pod.Name, pod.Spec.Priority, &count, &pod.Spec.NodeName)
		pod.Spec.NodeName = strings.Trim(pod.Spec.NodeName, "-")
		pod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: seats(count)}}}
		if strings.HasPrefix(pod.Name, "gone") {
			pod.DeletionTimestamp = &metav1.Time{}
		}
		all = append(all, pod)
	}
	return all
}

func TestAPodGetsANodeWithRoomOrElseVictims(t *testing.T) {
	var nodes []*corev1.Node
	for _, name := range []string{"a", "b"} {
		node := tenantnode.WithStatus(tenant.Config{}, &corev1.Node{}, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
		node.Status.Capacity = seats(4)
		nodes = append(nodes, node)
	}
	for name, c := range map[string]struct {
		pod    string
		rivals Rivals
		want   string
	}{
		"all is free":                {"new 5 4 -", Rivals{}, "a b"},
		"it is too large":            {"new 5 5 -", Rivals{Sent: pods("low 0 1 a")}, ""},
		"it names its node":          {"new 5 1 b", Rivals{}, "b"},
		"one node is full":           {"new 5 2 -", Rivals{Sent: pods("low 0 3 a")}, "b"},
		"a pod has no node yet":      {"new 5 2 -", Rivals{Sent: pods("peer 5 3 -")}, ""},
		"the lowest goes":            {"new 5 2 -", Rivals{Sent: pods("mid 3 4 a", "low 0 2 b", "high 4 2 b")}, "low"},
		"two go":                     {"new 5 3 a", Rivals{Sent: pods("mid 3 2 a", "low 0 2 a")}, "low mid"},
		"one is leaving already":     {"new 5 2 -", Rivals{Sent: pods("low 0 4 a", "gone 3 4 b")}, "gone"},
		"none goes in vain":          {"new 5 3 a", Rivals{Sent: pods("peer 5 2 a", "low 0 2 a")}, ""},
		"a higher pod waits":         {"new 5 2 -", Rivals{Waiting: pods("high 9 3 a")}, "b"},
		"a higher pod waits in vain": {"new 5 2 -", Rivals{Waiting: pods("high 9 5 a")}, "a b"},
		"a lower pod waits":          {"new 5 2 -", Rivals{Waiting: pods("low 0 3 a")}, "a b"},
	} {
		var got []string
		withRoom, victims := Place(pods(c.pod)[0], nodes, c.rivals)
		for _, node := range withRoom {
			got = append(got, node.Name)
		}
		for _, victim := range victims {
			got = append(got, victim.Name)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
