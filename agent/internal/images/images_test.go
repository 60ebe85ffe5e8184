package images

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/syncerror"
)

func TestOnlyAPreloadedImageRunsWithoutItsLogin(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	node := func(kubelet, provider string, images ...string) *corev1.Node {
		made := &corev1.Node{}
		made.Status.NodeInfo.KubeletVersion, made.Spec.ProviderID = kubelet, provider
		for _, names := range images {
			made.Status.Images = append(made.Status.Images, corev1.ContainerImage{Names: strings.Fields(names)})
		}
		made.Status.Images = Listed(made)
		return made
	}
	const (
		never, ifAbsent, always = corev1.PullNever, corev1.PullIfNotPresent, corev1.PullAlways
		waits                   = corev1.PullPolicy("")
		private                 = "registry.test/private:1"
	)
	pulled, loaded := "registry.test/private"+digest+" "+private, "docker.io/library/import-2030-01-01"+digest+" docker.io/library/app:dev"
	cloud, kind := node("v1.34.3-eks-1", "aws:///a", pulled, loaded), node("v1.34.3", "kind://docker/a", pulled, loaded)
	offline, recent, vouched := node("v1.33.4", "", loaded), node("v1.35.0-gke.1", "", pulled), node("v1.34.3", "", pulled)
	vouched.Labels = map[string]string{verifiedLabel: "true"}
	type nodes = []*corev1.Node
	for name, c := range map[string]struct {
		nodes       nodes
		image       string
		asked, want corev1.PullPolicy
		age         time.Duration
	}{
		"pulled, with Never":               {nodes{cloud}, private, never, always, 0},
		"pulled, with IfNotPresent":        {nodes{kind}, private, ifAbsent, always, 0},
		"pulled, by its digest":            {nodes{cloud}, "registry.test/private" + digest, never, always, 0},
		"pulled, by its ID":                {nodes{cloud}, digest[1:], ifAbsent, always, 0},
		"pulled here and loaded there":     {nodes{node("v1.34.3", "", private), cloud}, private, never, always, 0},
		"loaded, by its short name":        {nodes{cloud}, "app:dev", never, never, 0},
		"loaded into one node":             {nodes{node("v1.34.3", ""), offline}, "app:dev", ifAbsent, ifAbsent, 0},
		"not listed":                       {nodes{cloud}, "other:1", ifAbsent, always, 0},
		"not listed, with Never":           {nodes{cloud}, "other:1", never, waits, time.Hour},
		"perhaps just loaded into kind":    {nodes{kind}, "other:1", ifAbsent, waits, 0},
		"perhaps just loaded, offline":     {nodes{offline}, "other:1", ifAbsent, waits, 0},
		"not loaded into kind after all":   {nodes{kind}, "other:1", ifAbsent, always, ListDelay},
		"Always never waits":               {nodes{kind}, "other:1", always, always, 0},
		"the kubelet verifies":             {nodes{recent, vouched}, private, never, never, 0},
		"one kubelet does not":             {nodes{recent, cloud}, private, ifAbsent, always, 0},
		"a kubelet of an unknown version":  {nodes{node("", "")}, private, ifAbsent, always, 0},
		"the autoscaler has made no nodes": {nil, private, ifAbsent, always, 0},
	} {
		got, err := Policy(c.nodes, c.image, c.asked, c.age)
		if got != c.want || syncerror.Is(err, WaitingReason) != (c.want == waits) {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}
