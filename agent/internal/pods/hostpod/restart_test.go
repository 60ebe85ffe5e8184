package hostpod

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/pods/podstatus"
)

func TestARestartedPodPrefersItsNodeUnlessItChoseIt(t *testing.T) {
	source := fixture.Pod(t, "{nodeName: old, containers: [{name: web}]}")
	cordoned := func(name string) *corev1.Node {
		return fixture.Parse[corev1.Node](t, `{spec: {unschedulable: true}, metadata: {name: `+name+`,
			labels: {kubernetes.io/hostname: `+name+`}, annotations: {nestling.cluster.x-k8s.io/from-host: ""}}}`)
	}
	const old = "{matchFields: [{key: metadata.name, operator: In, values: [old]}]}"
	for run, want := range map[Run]string{
		RestartInPlace: "requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + old + "]}",
		RestartAnywhere: `{preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: ` + old + `}],
			requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
				{matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [other]}]}]}}`,
	} {
		nodes := []*corev1.Node{cordoned("old"), cordoned("other")}
		pod := translated(t, source, Surroundings{Run: run, Nodes: nodes})
		fixture.Same(t, "outdated at once", IsPlacementOutdated(source, pod, nodes), false)
		fixture.Same(t, "outdated without the cordons", IsPlacementOutdated(source, pod, nil), run == RestartAnywhere)
		fixture.Same(t, "the affinity", pod.Spec.Affinity.NodeAffinity, fixture.Parse[corev1.NodeAffinity](t, want))
	}
}

func TestARestartShowsInTheStatusAsAfterAReboot(t *testing.T) {
	source := fixture.Pod(t, "{nodeName: old, containers: [{name: web}], ephemeralContainers: [{name: debug}]}")
	source.Status = *fixture.Parse[corev1.PodStatus](t, `{phase: Running, startTime: "2030-01-01T00:00:00Z", podIP: 10.0.0.1,
		containerStatuses: [{name: web, restartCount: 2, ready: true, state: {running: {startedAt: "2030-01-01T00:00:05Z"}}}],
		ephemeralContainerStatuses: [{name: debug, state: {running: {}}}]}`)
	host := translated(t, WithoutDebuggers(source), Surroundings{Run: RestartAnywhere})
	host.CreationTimestamp, host.Status.Phase = *fixture.Parse[metav1.Time](t, `"2030-01-02T00:00:00Z"`), corev1.PodPending
	fixture.Same(t, "the debuggers to start", len(NewDebuggers(source, host)), 0)
	fixture.Same(t, "the record, after a change", WithMetadata(dev, source, host).Annotations[runsAnnotation], `{"debug":1,"web":3}`)

	waiting := source.DeepCopy()
	waiting.Status = Status(dev, source, host)
	fixture.Same(t, "it is stopped until it has a node", podstatus.IsStopped(waiting), true)

	host.Status = *fixture.Parse[corev1.PodStatus](t, `{phase: Running, startTime: "2030-01-02T00:00:00Z", podIP: 10.0.0.2,
		containerStatuses: [{name: web, ready: true, state: {running: {startedAt: "2030-01-02T00:00:05Z"}}}]}`)
	const exit = `exitCode: 137, reason: ClusterSlept, finishedAt: "2030-01-02T00:00:00Z"`
	want := *fixture.Parse[corev1.PodStatus](t, `{phase: Running, startTime: "2030-01-01T00:00:00Z", podIP: 10.0.0.2,
		containerStatuses: [{name: web, restartCount: 3, ready: true, state: {running: {startedAt: "2030-01-02T00:00:05Z"}},
			lastState: {terminated: {startedAt: "2030-01-01T00:00:05Z", `+exit+`}}}],
		ephemeralContainerStatuses: [{name: debug, state: {terminated: {`+exit+`}}}]}`)
	settled := source.DeepCopy()
	settled.Status = want
	for name, before := range map[string]*corev1.Pod{"unaware of the stop": source, "stopped": waiting, "in step": settled} {
		fixture.Same(t, name, Status(dev, before, host), want)
	}
}
