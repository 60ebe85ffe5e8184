package network

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/internal/fence"
	"nestling.example/nestling/manager/cluster/internal/effective"
)

func TestAFenceKnowsTheHostsPublicAddressesAndItsNodesOnlyForNodePorts(t *testing.T) {
	node := func(address string) corev1.Node {
		return corev1.Node{Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}}}
	}
	withNodePort := corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{NodePort: 30000, Protocol: corev1.ProtocolTCP}}}}
	agent := corev1.Pod{Status: corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: "34.1.2.3"}}}}
	for name, c := range map[string]struct {
		seen observed
		want string
	}{
		"a node port":      {observed{services: []corev1.Service{withNodePort}}, "[35.0.0.1/32] [10.0.0.1 35.0.0.1] true"},
		"none":             {observed{}, "[35.0.0.1/32] [] true"},
		"a new pod block":  {observed{agents: []corev1.Pod{agent}}, "[34.1.2.0/24 35.0.0.1/32] [] true"},
		"a further range":  {observed{moreServiceRanges: []string{"34.9.0.0/16"}}, "[34.9.0.0/16 35.0.0.1/32] [] true"},
		"a host with IPv6": {observed{serviceRanges: []string{"fd00::/108"}}, "[35.0.0.1/32] [] false"},
	} {
		c.seen.nodes = []corev1.Node{node("35.0.0.1"), node("10.0.0.1")}
		rules := withHost(fence.Fence{}, effective.Config{}, c.seen)
		if got := fmt.Sprint(rules.HostRanges, rules.Nodes, rules.IPv4Only); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
