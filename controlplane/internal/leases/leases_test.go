package leases

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/tenant"
)

func TestOnlyALeaseWhoseHolderIsGoneIsFreed(t *testing.T) {
	pod := func(name string, phase corev1.PodPhase) corev1.Pod {
		made := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.PodStatus{Phase: phase}}
		if phase != corev1.PodPending {
			made.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: string(tenant.ControllerManager), ContainerID: "1"}}
		}
		return made
	}
	old, successor, starting := pod("dev-apiserver-a", "Running"), pod("dev-apiserver-b", "Running"), pod("dev-apiserver-b", "Pending")
	for name, c := range map[string]struct {
		holder string
		pods   []corev1.Pod
		want   bool
	}{
		"during a rollout":              {"dev-apiserver-a_1", []corev1.Pod{old, successor}, false},
		"after it":                      {"dev-apiserver-a_1", []corev1.Pod{successor}, true},
		"the holder is evicted":         {"dev-apiserver-a_1", []corev1.Pod{pod(old.Name, "Failed"), successor}, true},
		"the holder's status is behind": {"dev-apiserver-b_1", []corev1.Pod{starting}, false},
		"another host name, at a wake":  {"node_1", []corev1.Pod{starting}, true},
		"another host name, later":      {"node_1", []corev1.Pod{successor}, false},
	} {
		if got := isAbandoned(c.holder, c.pods, tenant.Cluster{Namespace: "team", Name: "dev"}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
