package apiservers

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/tenant"
)

func TestTheAPIsServiceLeadsToAnAPIServerWhateverTheControllerManagerDoes(t *testing.T) {
	pod := func(ip string, api, controllers bool, ready corev1.ConditionStatus) corev1.Pod {
		return corev1.Pod{Status: corev1.PodStatus{
			PodIP: ip, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}},
			InitContainerStatuses: []corev1.ContainerStatus{{Name: string(tenant.APIServer), Ready: api}},
			ContainerStatuses:     []corev1.ContainerStatus{{Name: string(tenant.ControllerManager), Ready: controllers}},
		}}
	}
	ready, crashing, lost := pod("a", true, true, "True"), pod("b", true, false, "False"), pod("c", true, true, "False")
	starting, early, leaving := pod("d", false, false, "False"), pod("e", false, false, "False"), crashing
	leaving.DeletionTimestamp = &metav1.Time{}
	for name, c := range map[string]struct {
		pods   []corev1.Pod
		hasRun bool
		want   string
	}{
		"the first start":            {[]corev1.Pod{early}, false, "{[] true}"},
		"ready":                      {[]corev1.Pod{ready}, true, "{[a] true}"},
		"its controllers crash":      {[]corev1.Pod{crashing}, true, "{[b] true}"},
		"those of one replica crash": {[]corev1.Pod{crashing, ready}, true, "{[a b] false}"},
		"those of both crash":        {[]corev1.Pod{crashing, crashing}, true, "{[b b] true}"},
		"its node is lost":           {[]corev1.Pod{lost, starting}, true, "{[] false}"},
		"it is stopping":             {[]corev1.Pod{leaving}, true, "{[] false}"},
		"it wakes":                   {[]corev1.Pod{early}, true, "{[e] true}"},
		"one of two has woken":       {[]corev1.Pod{early, starting}, true, "{[e] false}"},
		"a rollout":                  {[]corev1.Pod{ready, early}, true, "{[a] false}"},
	} {
		got := servingOf(c.pods, c.hasRun, func(pod *corev1.Pod) bool { return pod.Status.PodIP == early.Status.PodIP })
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
