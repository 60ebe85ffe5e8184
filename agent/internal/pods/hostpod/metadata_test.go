package hostpod

import (
	"maps"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
	_ "nestling.example/nestling/test/seeded"
)

func TestOnlyThePoliciesThatSelectAPodNarrowIt(t *testing.T) {
	for policy, want := range map[string][]string{
		"podSelector: {matchLabels: {app: db}}, policyTypes: [Ingress, Egress]": {"", ""},
		"podSelector: {matchLabels: {app: web}}, policyTypes: [Ingress]":        {"true", ""},
		"podSelector: {}, policyTypes: [Egress]":                                {"", "true"},
	} {
		source, around := fixture.Pod(t, "{}"), Surroundings{}
		around.Policies = append(around.Policies, fixture.Parse[networkingv1.NetworkPolicy](t, "spec: {"+policy+"}"))
		host := WithMetadata(dev, source, translated(t, source, around))
		fixture.Same(t, policy, []string{host.Labels[tenant.NarrowIngressLabel], host.Labels[tenant.NarrowEgressLabel]}, want)
		fixture.Same(t, "once the policy is gone", WithControlLabels(dev.Limits, host, source, Surroundings{}).Labels,
			translated(t, source, Surroundings{}).Labels)
	}
}

func TestRelabellingGivesWhatANewHostPodWouldHaveAndKeepsTheHosts(t *testing.T) {
	keys := rapid.SampledFrom([]string{"app", "x.test/tier", tenant.Label, tenant.NarrowIngressLabel, translate.OverdueLabel})
	someLabels, source := rapid.MapOfN(keys, rapid.SampledFrom([]string{"1", "2"}), 0, 4), fixture.Pod(t, "{}")
	rapid.Check(t, func(draws *rapid.T) {
		source.Labels = someLabels.Draw(draws, "before")
		host := translated(t, source, Surroundings{})
		source.Labels = someLabels.Draw(draws, "after")
		want := translated(t, source, Surroundings{}).Labels
		host.Labels["added-by"], want["added-by"] = "host", "host"
		if got := WithMetadata(dev, source, host).Labels; !maps.Equal(got, want) || len(got) != len(source.Labels)+2 {
			draws.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestTheAutoscalerMayEvictWhatItWouldInAPlainCluster(t *testing.T) {
	const scratch = "volumes: [{name: scratch, emptyDir: {}}]"
	for name, c := range map[string]struct {
		owner, spec, request, mayGo string
		limit                       int32
		overdue                     bool
		want                        string
	}{
		"a replica":                         {owner: "ReplicaSet", want: "true"},
		"a bare pod":                        {},
		"an operator's pod":                 {owner: "Database"},
		"local data":                        {owner: "Job", spec: scratch},
		"local data that may go":            {owner: "Job", spec: scratch, mayGo: "logs,scratch", want: "true"},
		"data in memory":                    {owner: "Job", spec: "volumes: [{name: v, emptyDir: {medium: Memory}}]", want: "true"},
		"a daemon":                          {owner: "DaemonSet", spec: scratch, want: "true"},
		"Nestling's own volume":             {owner: "StatefulSet", spec: "subdomain: db", want: "true"},
		"a request to go":                   {request: "true", want: "true"},
		"a request to stay":                 {owner: "ReplicaSet", request: "false", limit: 60, want: "false"},
		"a request to stay, past the limit": {owner: "ReplicaSet", request: "false", limit: 60, overdue: true, want: "true"},
		"a request to stay, with no time":   {owner: "ReplicaSet", request: "false", want: "true"},
		"a bare pod, past the drain limit":  {limit: 60, overdue: true, want: "true"},
	} {
		source, limited := fixture.Pod(t, c.spec), dev
		source.Annotations = map[string]string{safeToEvictAnnotation: c.request, localVolumesAnnotation: c.mayGo}
		limited.Limits.DrainBlockSeconds = c.limit
		if c.owner != "" {
			source.OwnerReferences = []metav1.OwnerReference{{Kind: c.owner, Controller: new(true)}}
		}
		pod, err := For(limited, source, Surroundings{DrainOverdue: c.overdue})
		if err != nil || pod.Annotations[safeToEvictAnnotation] != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, pod.Annotations[safeToEvictAnnotation], err, c.want)
		}
	}
}
