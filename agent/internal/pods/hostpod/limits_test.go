package hostpod

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

func TestAPodThatAsksForNothingStillCountsForTheQuota(t *testing.T) {
	limited := dev
	limited.Limits.Quota = *fixture.Parse[corev1.ResourceList](t, "{requests.cpu: 1, limits.memory: 4Gi}")
	pod, err := For(limited, fixture.Pod(t, "containers: [{name: bare}, {name: large, resources: {requests: {memory: 1Gi}}}]"),
		Surroundings{})
	if err != nil {
		t.Fatal(err)
	}
	counted := []corev1.ResourceName{"pods", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"}
	fixture.Same(t, "the usage", quotav1.Mask(translate.PodUsage(pod), counted),
		*fixture.Parse[corev1.ResourceList](t, "{pods: 1, requests.cpu: 100m, requests.memory: 1088Mi, limits.memory: 1536Mi}"))
}

func TestAPodGetsTheImposedPlacementAndOnlyAllowedTolerations(t *testing.T) {
	placed := dev
	placed.Limits.NodeSelector = map[string]string{"pool": "tenants"}
	placed.Limits.RuntimeClassName, placed.Limits.TolerationKeys = "gvisor", tenant.Allowed{"gpu"}
	source := fixture.Pod(t, "{nodeSelector: {zone: a}, tolerations: [{key: gpu}, {key: system}, {operator: Exists}]}")
	pod, err := For(placed, source, Surroundings{})
	if err != nil {
		t.Fatal(err)
	}
	placement := fmt.Sprintln(pod.Spec.NodeSelector, *pod.Spec.RuntimeClassName, len(pod.Spec.Tolerations), pod.Spec.Tolerations[0].Key)
	fixture.Same(t, "the placement", placement, "map[pool:tenants zone:a] gvisor 1 gpu\n")
	_, err = For(placed, fixture.Pod(t, "nodeSelector: {pool: system}"), Surroundings{})
	fixture.Same(t, "the refusal", fmt.Sprint(err),
		`spec.nodeSelector[pool] is not allowed: this cluster's pods run where it is "tenants"; remove it`)
}

func TestAPodThatAsksForNothingStillTakesRoomOnItsNode(t *testing.T) {
	for spec, want := range map[string]string{
		"containers: [{name: bare}]": "{cpu: 10m, memory: 32Mi}",
		"containers: [{name: own, resources: {requests: {cpu: 1m}, limits: {memory: 8Mi}}}]": "{cpu: 1m}",
		"{containers: [{name: part}], resources: {requests: {cpu: 1m}}}":                     "null",
	} {
		pod, err := For(dev, fixture.Pod(t, spec), Surroundings{})
		if err != nil {
			t.Fatal(err)
		}
		fixture.Same(t, spec, pod.Spec.Containers[0].Resources.Requests, *fixture.Parse[corev1.ResourceList](t, want))
	}
}

func TestContainersAskForNoMoreThanTheirPod(t *testing.T) {
	counted := dev
	counted.Limits.Quota = *fixture.Parse[corev1.ResourceList](t, "{requests.memory: 1Gi, limits.memory: 1Gi}")
	source := fixture.Pod(t, `{subdomain: a, resources: {requests: {cpu: 50m, memory: 48Mi}},
		containers: [{name: a, resources: {requests: {cpu: 10m}}}, {name: b}]}`)
	for _, served := range []translate.Tenant{dev, counted} {
		host, err := For(served, source, Surroundings{})
		fixture.Same(t, "the refusal", err, nil)
		for _, container := range containers(&host.Spec) {
			requests := container.Resources.Requests
			fixture.Same(t, container.Name+" fits", requests.Memory().IsZero() && requests.Cpu().MilliValue() <= 10, true)
		}
	}
}
