package hostpod

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func TestAnUpdateFollowsTheTenantAndKeepsWhatTheHostAdded(t *testing.T) {
	source := fixture.Pod(t, "containers: [{name: web, image: 'web:1'}]")
	host := translated(t, source, Surroundings{})
	host.Labels["added-by"], host.Spec.Containers[0].Image = "host", "mirror.test/web:1"
	fixture.Same(t, "an unchanged pod", Updated(source, WithMetadata(dev, source, host)), host)

	source.Labels, source.Spec.Containers[0].Image = map[string]string{"x.test/tier": "front"}, "web:2"
	fixture.Same(t, "the spec beside new labels", WithMetadata(dev, source, host).Spec, host.Spec)
	updated := Updated(source, WithMetadata(dev, source, host))
	fixture.Same(t, "labels", updated.Labels,
		map[string]string{"added-by": "host", tenant.Label: string(dev.ID), "x.test.label." + tenant.Domain + "/tier": "front"})
	fixture.Same(t, "image", updated.Spec.Containers[0].Image, "web:2")
}

func TestAGenerationIsObservedOnlyOnceTheHostHasIt(t *testing.T) {
	for name, change := range map[string]func(*corev1.PodSpec){
		"an image": func(spec *corev1.PodSpec) { spec.Containers[0].Image = "web:2" },
		"a size": func(spec *corev1.PodSpec) {
			spec.Containers[0].Resources.Requests = *fixture.Parse[corev1.ResourceList](t, "cpu: 2")
		},
		"a toleration": func(spec *corev1.PodSpec) { spec.Tolerations[0].TolerationSeconds = new(int64(7)) },
		"a debugger": func(spec *corev1.PodSpec) {
			spec.EphemeralContainers = *fixture.Parse[[]corev1.EphemeralContainer](t, "[{name: d}]")
		},
	} {
		source := fixture.Pod(t, "{containers: [{name: web, image: 'web:1'}], "+
			"tolerations: [{key: node.kubernetes.io/not-ready, effect: NoExecute}]}")
		host := translated(t, source, Surroundings{})
		host.Generation, host.Status.ObservedGeneration, source.Generation, source.Status.ObservedGeneration = 1, 1, 2, 1
		change(&source.Spec)
		fixture.Same(t, "before the host has "+name, Status(dev, source, host).ObservedGeneration, 1)
		host = WithTolerations(dev.Limits, source, Resized(source, Updated(source, host)))
		for _, alone := range NewDebuggers(source, host) {
			host = WithDebugger(host, translated(t, alone, Surroundings{}))
		}
		fixture.Same(t, "after the host has "+name, Status(dev, source, host).ObservedGeneration, 2)
	}
}

func TestAReadinessGateClosesWhenItsConditionIsRemoved(t *testing.T) {
	source, host := fixture.Pod(t, "readinessGates: [{conditionType: example.test/gate}]"), fixture.Pod(t, "{}")
	source.Status.Conditions = []corev1.PodCondition{{Type: "example.test/gate", Status: corev1.ConditionTrue}}
	host = WithGates(source, host)
	fixture.Same(t, "while it is set", host.Status.Conditions, source.Status.Conditions)
	source.Status.Conditions = nil
	fixture.Same(t, "afterwards", WithGates(source, host).Status.Conditions, nil)
}

func TestAResizeOfTheWholePodIsPassedOn(t *testing.T) {
	host := translated(t, fixture.Pod(t, "resources: {limits: {cpu: 1, memory: 1Gi}}"), Surroundings{})
	source := fixture.Pod(t, "resources: {limits: {cpu: 2, memory: 1Gi}}")
	fixture.Same(t, "the pod's resources", Resized(source, host).Spec.Resources, source.Spec.Resources)
}
