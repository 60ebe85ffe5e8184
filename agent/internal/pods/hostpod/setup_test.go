package hostpod

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fixture"
)

func TestTheHiddenContainerKeepsAPodsClassAndTotals(t *testing.T) {
	waiting := dev
	waiting.Limits.AwaitNetwork = true
	for resources, want := range map[string]string{
		"{}":                                 "requests: {cpu: 10m, memory: 32Mi}",
		"{requests: {cpu: 1m, memory: 1Gi}}": "requests: {cpu: 1m, memory: 32Mi}",
		"{requests: {cpu: 1m, memory: 1Gi}, limits: {cpu: 2, memory: 1Gi}}": "{requests: {cpu: 1m, memory: 32Mi}, " +
			"limits: {cpu: 500m, memory: 64Mi}}",
		"{requests: {cpu: 5m, memory: 8Mi}, limits: {cpu: 5m, memory: 8Mi}}": "{requests: {cpu: 100m, memory: 64Mi}, " +
			"limits: {cpu: 100m, memory: 64Mi}}",
	} {
		host, err := For(waiting, fixture.Pod(t, "containers: [{name: c, resources: "+resources+"}]"), Surroundings{})
		fixture.Same(t, "the refusal", err, nil)
		fixture.Same(t, "the node's system", host.Spec.NodeSelector[corev1.LabelOSStable], "linux")
		fixture.Same(t, resources, &host.Spec.InitContainers[0].Resources, fixture.Parse[corev1.ResourceRequirements](t, want))
	}
	fixture.Same(t, "on a host that needs no wait",
		translated(t, fixture.Pod(t, "containers: [{name: c}]"), Surroundings{}).Spec.InitContainers, nil)
}

func TestAPodDoesNotWaitForAPortToCloseThatAGrantedRangeOpens(t *testing.T) {
	for podIP, want := range map[string]bool{"10.1.0.5": false, "10.2.0.5": true, "203.0.113.5": false} {
		granted := dev
		granted.PodIP, granted.Limits.PrivateRanges = podIP, []string{"10.2.0.0/16"}
		fixture.Same(t, podIP, isAgentOpen(granted), want)
	}
}

func TestAStatusShowsNothingOfTheHiddenContainer(t *testing.T) {
	host := fixture.Parse[corev1.Pod](t, `status:
		  conditions: [{type: Initialized, status: "False", reason: ContainersNotInitialized, message: "[nestling-setup own]"}]
		  initContainerStatuses: [{name: nestling-setup}]
		  containerStatuses: [{name: c, state: {waiting: {reason: PodInitializing}}, volumeMounts: [{name: nestling-setup}]}]`)
	fixture.Same(t, "without init containers", Status(dev, fixture.Pod(t, "containers: [{name: c}]"), host),
		*fixture.Parse[corev1.PodStatus](t, `{
		conditions: [{type: Initialized, status: "True"}], containerStatuses: [{name: c, state: {waiting: {reason: ContainerCreating}}}]}`))
	status := Status(dev, fixture.Pod(t, "{initContainers: [{name: own}], containers: [{name: c}]}"), host)
	fixture.Same(t, "with one", []string{status.Conditions[0].Message, status.ContainerStatuses[0].State.Waiting.Reason},
		[]string{"[own]", "PodInitializing"})
}

func TestHostsGetsTheTenantsFullName(t *testing.T) {
	got := Hosts("127.0.0.1\tlocalhost\n10.0.0.2\tdb-0.db.id--shop.svc.host.test\tdb-0\n", "id--shop", "shop.svc.cluster.local")
	fixture.Same(t, "/etc/hosts", got, "127.0.0.1\tlocalhost\n10.0.0.2\tdb-0.db.shop.svc.cluster.local\tdb-0\n")
}
