package translate_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/translate"
)

// smallCopy is what any small object counts for.
var smallCopy = translate.CopyUsage(&corev1.Secret{})

func TestAPodThatHasEndedCountsOnlyForItsSize(t *testing.T) {
	pod := fixture.Pod(t, `{
		initContainers: [{name: a, resources: {requests: {cpu: 2}}}],
		containers: [{name: b, resources: {requests: {cpu: 1}, limits: {memory: 1Gi}}}]}`)
	running := fixture.Parse[corev1.ResourceList](t, "{pods: 1, requests.cpu: 2, limits.memory: 1Gi}")
	fixture.Same(t, "running", translate.PodUsage(pod), quota.Add(*running, smallCopy))
	pod.Status.Phase = corev1.PodFailed
	fixture.Same(t, "ended", translate.PodUsage(pod), smallCopy)
}

func TestAServiceCountsForWhatTheHostAllocates(t *testing.T) {
	const ports, loadBalancer = "ports: [{port: 1}, {port: 2, nodePort: 30002}]", "services: 1, services.loadbalancers: 1"
	for _, c := range []struct{ name, spec, want string }{
		{"web", "type: ClusterIP", "services: 1"},
		{"web", "type: NodePort, " + ports, "services: 1, services.nodeports: 2"},
		{"web", "type: LoadBalancer, " + ports, loadBalancer + ", services.nodeports: 2"},
		{"web", "type: LoadBalancer, allocateLoadBalancerNodePorts: false, " + ports, loadBalancer + ", services.nodeports: 1"},
		{translate.HoldPrefix + "a", "type: NodePort, " + ports, "services.nodeports: 2"},
	} {
		service := fixture.Parse[corev1.Service](t, "{metadata: {name: "+c.name+"}, spec: {"+c.spec+"}}")
		fixture.Same(t, c.name+" "+c.spec, translate.ServiceUsage(service), *fixture.Parse[corev1.ResourceList](t, "{"+c.want+"}"))
	}
}

func TestCopiesAreLimitedByTheirSizeUnderAnyPolicy(t *testing.T) {
	large := &corev1.ConfigMap{Data: map[string]string{"a": strings.Repeat("a", 1<<20)}}
	for name, least := range smallCopy {
		limit, counted := dev.Quota()[name], translate.CopyUsage(large)[name]
		fixture.Same(t, "a small copy", least.Value(), translate.LeastCopySize)
		fixture.Same(t, "a large copy", counted.Value(), int64(large.Size()))
		fixture.Same(t, "the limit", limit.Value(), 256<<20)
	}
}
