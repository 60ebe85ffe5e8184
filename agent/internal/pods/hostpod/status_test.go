package hostpod

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/translate"
)

func TestStatusKeepsWhatTheTenantOwns(t *testing.T) {
	source := fixture.Pod(t, "containers: [{name: web}]")
	source.Status = *fixture.Parse[corev1.PodStatus](t, `
		qosClass: BestEffort
		conditions: [{type: example.test/gate, status: "True"}, {type: `+string(translate.SyncedCondition)+`, status: "False"}]`)
	host := fixture.Parse[corev1.Pod](t, `
		status:
		  phase: Running
		  qosClass: Burstable
		  nominatedNodeName: other
		  conditions: [{type: Ready, status: "True"}, {type: host.test/private, status: "True"}]
		  containerStatuses: [{name: injected}, {name: web, state: {waiting: {message: pod=web_dev-aaaaaaaaaaaa--shop}}}]`)
	fixture.Same(t, "status", Status(dev, source, host), *fixture.Parse[corev1.PodStatus](t, `
		phase: Running
		qosClass: BestEffort
		conditions: [{type: Ready, status: "True"}, {type: example.test/gate, status: "True"}]
		containerStatuses: [{name: web, state: {waiting: {message: pod=web_shop}}}]`))
}

func TestBindingAPodLeavesNoStatusToWrite(t *testing.T) {
	scheduled := func(status, second string) *corev1.Pod {
		return fixture.Parse[corev1.Pod](t, `status: {phase: Pending,
			conditions: [{type: PodScheduled, status: "`+status+`", lastTransitionTime: "2030-01-01T00:00:`+second+`Z"}]}`)
	}
	source := scheduled("True", "05")
	fixture.Same(t, "the status of a bound pod", Status(dev, source, scheduled("True", "01")), source.Status)
	fixture.Same(t, "that of one which the host has not placed", Status(dev, source, scheduled("False", "01")),
		scheduled("False", "01").Status)
}

func TestAPodThatTheHostStoppedDidNotSucceed(t *testing.T) {
	source, host := fixture.Pod(t, "{}"), fixture.Parse[corev1.Pod](t, "status: {phase: Succeeded}")
	fixture.Same(t, "the phase of one that ended by itself", Status(dev, source, host).Phase, corev1.PodSucceeded)
	host.DeletionTimestamp = new(metav1.Now())
	source.Status = Status(dev, source, host)
	fixture.Same(t, "the phase of one that was stopped", source.Status.Phase, corev1.PodFailed)
	fixture.Same(t, "its status afterwards", Status(dev, source, host), source.Status)
}

func TestTheMarkOfALaunchStaysUntilThePodHasStarted(t *testing.T) {
	source, host := fixture.Pod(t, "{}"), fixture.Pod(t, "{}")
	host.Status.Phase = corev1.PodPending
	source.Status = podstatus.Launching(host.Status, metav1.Now())
	source.Status = Status(dev, source, host)
	fixture.Same(t, "while the host pod waits", podstatus.IsLaunching(source), true)
	host.Status.StartTime = new(metav1.Now())
	source.Status = Status(dev, source, host)
	fixture.Same(t, "once it has started", []bool{podstatus.IsLaunching(source), translate.Started(source)}, []bool{false, true})
}

func TestAStatusHasNoResourceThatItsSpecLacks(t *testing.T) {
	source := fixture.Pod(t, "containers: [{name: c, resources: {requests: {cpu: 1}}}]")
	host := fixture.Parse[corev1.Pod](t, `status: {containerStatuses: [{name: c, allocatedResources: {cpu: 1, memory: 32Mi},
		resources: {requests: {cpu: 1, memory: 32Mi}, limits: {memory: 512Mi}}}]}`)
	fixture.Same(t, "the container", &Status(dev, source, host).ContainerStatuses[0],
		fixture.Parse[corev1.ContainerStatus](t, "{name: c, allocatedResources: {cpu: 1}, resources: {requests: {cpu: 1}}}"))
}
