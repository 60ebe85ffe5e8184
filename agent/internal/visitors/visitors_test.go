package visitors

import (
	"context"
	"errors"
	"maps"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	statsv1 "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func TestEachPodIsReadOnItsHostPodsNode(t *testing.T) {
	networks := map[string]string{
		"usual":       "{name: eth0, rxBytes: 1, txBytes: 2, interfaces: [{name: eth0, rxBytes: 1, txBytes: 2}, {rxBytes: 9, txBytes: 9}]}",
		"no-eth0":     "{interfaces: [{name: net1, rxBytes: 1, txBytes: 2}, {name: net2, rxBytes: 10, txBytes: 20}]}",
		"no-counters": "{name: eth0}",
	}
	var pods []hostPod
	for _, node := range []string{"usual", "no-eth0", "no-counters", "no-network", "down"} {
		pod := readyPod("shop", "on-"+node)
		pod.Spec.NodeName = node
		pods = append(pods, pod)
	}
	watcher := Watcher{Summary: func(_ context.Context, node string, asked []tenant.StatsPod) (statsv1.Summary, error) {
		want := tenant.StatsPod{HostNamespace: id.HostNamespace("shop"), Namespace: "shop", Name: "on-" + node}
		want.UID = types.UID("shop/" + want.Name)
		fixture.Same(t, "the pods on "+node, asked, []tenant.StatsPod{want})
		if node == "down" {
			return statsv1.Summary{}, errors.New("the node's kubelet does not answer")
		}
		stats := statsv1.PodStats{PodRef: statsv1.PodReference{UID: string(want.UID)}}
		if text, found := networks[node]; found {
			stats.Network = fixture.Parse[statsv1.NetworkStats](t, text)
			stats.Network.Time = metav1.NewTime(start)
		}
		return statsv1.Summary{Pods: []statsv1.PodStats{stats}}, nil
	}}
	want := map[types.UID]reading{"shop/on-usual": {start, traffic{1, 2}}, "shop/on-no-eth0": {start, traffic{11, 22}}}
	if got := watcher.readCounters(t.Context(), pods); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
