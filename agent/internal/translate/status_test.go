package translate

import (
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestStatusKeepsWhatTheTenantOwns(t *testing.T) {
	source := podWith(t, "containers: [{name: web}]")
	source.Status = *parse[corev1.PodStatus](t, `
		qosClass: BestEffort
		conditions: [{type: example.test/gate, status: "True"}, {type: `+string(SyncedCondition)+`, status: "False"}]`)
	host := parse[corev1.Pod](t, `
		status:
		  phase: Running
		  qosClass: Burstable
		  nominatedNodeName: other
		  conditions: [{type: Ready, status: "True"}, {type: host.test/private, status: "True"}]
		  containerStatuses: [{name: injected}, {name: web, state: {waiting: {message: pod=web_dev-aaaaaaaaaaaa--shop}}}]`)
	same(t, "status", dev.PodStatus(source, host), *parse[corev1.PodStatus](t, `
		phase: Running
		qosClass: BestEffort
		conditions: [{type: Ready, status: "True"}, {type: example.test/gate, status: "True"}]
		containerStatuses: [{name: web, state: {waiting: {message: pod=web_shop}}}]`))
}

func TestBindingAPodLeavesNoStatusToWrite(t *testing.T) {
	scheduled := func(status, second string) *corev1.Pod {
		return parse[corev1.Pod](t, `status: {phase: Pending,
			conditions: [{type: PodScheduled, status: "`+status+`", lastTransitionTime: "2030-01-01T00:00:`+second+`Z"}]}`)
	}
	source := scheduled("True", "05")
	same(t, "the status of a bound pod", dev.PodStatus(source, scheduled("True", "01")), source.Status)
	same(t, "that of one which the host has not placed", dev.PodStatus(source, scheduled("False", "01")), scheduled("False", "01").Status)
}

func TestAPodThatTheHostStoppedDidNotSucceed(t *testing.T) {
	source, host := podWith(t, "{}"), parse[corev1.Pod](t, "status: {phase: Succeeded}")
	same(t, "the phase of one that ended by itself", dev.PodStatus(source, host).Phase, corev1.PodSucceeded)
	host.DeletionTimestamp = new(metav1.Now())
	source.Status = dev.PodStatus(source, host)
	same(t, "the phase of one that was stopped", source.Status.Phase, corev1.PodFailed)
	same(t, "its status afterwards", dev.PodStatus(source, host), source.Status)
}

func TestTokensAreRenewedAtHalfTheShortestLife(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	lasting := func(life time.Duration) *authenticationv1.TokenRequest {
		expires := metav1.NewTime(now.Add(life))
		return &authenticationv1.TokenRequest{Status: authenticationv1.TokenRequestStatus{ExpirationTimestamp: expires}}
	}
	for want, answers := range map[time.Duration][]*authenticationv1.TokenRequest{
		5 * time.Minute: {lasting(time.Hour), lasting(10 * time.Minute)},
		12 * time.Hour:  {lasting(1000 * time.Hour)},
	} {
		same(t, "renewed after", RenewalTime(dev.TokenSecret(podWith(t, "{}"), answers, now)).Sub(now), want)
	}
}

func TestANodeShowsNothingOfWhatRunsThere(t *testing.T) {
	host := parse[corev1.Node](t, `
		metadata: {name: n1, labels: {topology.kubernetes.io/zone: a, billing: team-b}, annotations: {a: b}}
		spec: {providerID: cloud, unschedulable: true, taints: [{key: down, effect: NoExecute}]}
		status: {images: [{names: [secret-project]}], volumesInUse: [v], nodeInfo: {machineID: m},
		  addresses: [{type: InternalDNS, address: n1.test}]}`)
	same(t, "the node", dev.NodeStatus(VisibleNode(host), dev.Node(VisibleNode(host), &corev1.Node{})), parse[corev1.Node](t, `
		metadata: {name: n1, labels: {topology.kubernetes.io/zone: a, nestling.cluster.x-k8s.io/tenant: dev-aaaaaaaaaaaa},
		  annotations: {nestling.cluster.x-k8s.io/from-host: cordon, nestling.cluster.x-k8s.io/host-resources: "",
		    metrics.k8s.io/resource-metrics-path: /nodes/n1/metrics/resource}}
		spec: {unschedulable: true}
		status: {addresses: [{type: InternalDNS, address: dev-vn-agent.team.svc}, {type: ExternalDNS, address: 10-96-0-8.kube-system.pod}],
		  daemonEndpoints: {kubeletEndpoint: {Port: 10550}}}`))
}

func TestTheMarkOfALaunchStaysUntilThePodHasStarted(t *testing.T) {
	source, host := podWith(t, "{}"), podWith(t, "{}")
	host.Status.Phase = corev1.PodPending
	source.Status = Launching(host.Status, metav1.Now())
	source.Status = dev.PodStatus(source, host)
	same(t, "while the host pod waits", IsLaunching(source), true)
	host.Status.StartTime = new(metav1.Now())
	source.Status = dev.PodStatus(source, host)
	same(t, "once it has started", []bool{IsLaunching(source), Started(source)}, []bool{false, true})
}

func TestAStatusHasNoResourceThatItsSpecLacks(t *testing.T) {
	source := podWith(t, "containers: [{name: c, resources: {requests: {cpu: 1}}}]")
	host := parse[corev1.Pod](t, `status: {containerStatuses: [{name: c, allocatedResources: {cpu: 1, memory: 32Mi},
		resources: {requests: {cpu: 1, memory: 32Mi}, limits: {memory: 512Mi}}}]}`)
	same(t, "the container", &dev.PodStatus(source, host).ContainerStatuses[0],
		parse[corev1.ContainerStatus](t, "{name: c, allocatedResources: {cpu: 1}, resources: {requests: {cpu: 1}}}"))
}
