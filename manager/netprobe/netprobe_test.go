package netprobe

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/yaml"
)

func TestOnlyPacketsChangeTheVerdict(t *testing.T) {
	now := time.Now()
	early, late, failed := now.Add(-time.Second), now.Add(time.Second), observation{problem: errors.New("no image")}
	fenced := func(at time.Time, leaked bool) observation {
		return observation{Report: Report{at, leaked}, lastWithoutAddress: now}
	}
	for name, c := range map[string]struct {
		last   Result
		seen   observation
		want   Verdict
		atOnce bool
	}{
		"the first probe cannot run":        {Result{}, failed, Unknown, false},
		"a later one cannot, on a fit host": {Result{Verdict: Enforced, FencesAtOnce: true}, failed, Enforced, false},
		"or on an unfit one":                {Result{Verdict: Ignored}, failed, Ignored, false},
		"all passes":                        {Result{Verdict: Enforced}, observation{Report: Report{Leaked: true}}, Ignored, false},
		"the first packets pass":            {Result{Verdict: Ignored}, fenced(early, true), Enforced, false},
		"the plugin has won a race":         {Result{}, fenced(late, false), Enforced, false},
		"it is there before the address":    {Result{}, fenced(early, false), Enforced, true},
	} {
		if got := c.last.after(c.seen, now); got.Verdict != c.want || got.FencesAtOnce != c.atOnce {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAFailedProbeIsRetriedSoonAndThenOnceAMinute(t *testing.T) {
	var result Result
	now := time.Now()
	for i, want := range []int{2, 4, 8, 16, 32, 60, 60, 60} {
		result = result.after(observation{problem: errors.New("no image")}, now)
		if got := result.due().Sub(now); got != time.Duration(want)*time.Second {
			t.Errorf("after failure %d: got %s, want %d s", i+1, got, want)
		}
	}
	result = result.after(observation{Report: Report{FencedAt: now}}, now)
	if result.Failures != 0 || result.due().Sub(now) != time.Hour {
		t.Errorf("after a success: got %+v", result)
	}
}

func TestAManagerInItsNodesNetworkIsProbedFromAnotherNode(t *testing.T) {
	own := []networkingv1.NetworkPolicy{{ObjectMeta: metav1.ObjectMeta{Name: Name}}}
	for _, c := range []struct {
		hostNetwork       bool
		node              string
		preferred, proves bool
	}{
		{false, "managers", false, true},
		{false, "another", false, true},
		{true, "managers", false, false},
		{true, "another", true, true},
	} {
		manager := &corev1.Pod{Spec: corev1.PodSpec{HostNetwork: c.hostNetwork, NodeName: "managers"}}
		var score int64
		if affinity := job(manager, "image", false).Spec.Template.Spec.Affinity; affinity != nil {
			terms, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
			if err != nil {
				t.Fatal(err)
			}
			score = terms.Score(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: c.node}})
		}
		if doubt := whyReachable(manager, c.node, own); (score > 0) != c.preferred || (doubt == nil) != c.proves {
			t.Errorf("%+v: got the score %d, and %v", c, score, doubt)
		}
	}
}

func TestAClosedPortCountsOnlyBesideAnOpenOne(t *testing.T) {
	for name, c := range map[string]struct {
		// passing is how many dials of the forbidden port get through.
		passing                int
		allowedIsOpen          bool
		status                 int
		fenced, leaked, failed bool
	}{
		"fenced at once":    {0, true, http.StatusOK, true, false, false},
		"fenced late":       {1, true, http.StatusOK, true, true, false},
		"never fenced":      {1000, true, http.StatusOK, false, true, false},
		"no network at all": {0, false, http.StatusOK, false, false, true},
		"a mesh's proxy":    {1000, true, http.StatusBadGateway, false, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(c.status) }))
			defer server.Close()
			dialer := Dialer{Patience: 3 * time.Second, Dial: func(_ context.Context, network, address string) (net.Conn, error) {
				passes := c.allowedIsOpen
				if address == "forbidden:2" {
					c.passing--
					passes = c.passing >= 0
				}
				if !passes {
					return nil, errors.New("refused")
				}
				return net.Dial(network, server.Listener.Addr().String())
			}}
			got, err := dialer.observe(t.Context(), "allowed:1", "forbidden:2")
			if got.FencedAt.IsZero() == c.fenced || got.Leaked != c.leaked || (err != nil) != c.failed {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestAnotherPolicyThatLetsTheProbeOutIsNoticed(t *testing.T) {
	for spec, want := range map[string]bool{
		"policyTypes: [Egress], egress: [{}]":                                       true,
		"policyTypes: [Egress], egress: [{ports: [{port: 9000, endPort: 9999}]}]":   true,
		"policyTypes: [Egress], egress: [{ports: [{port: 53}]}]":                    false,
		"policyTypes: [Egress]":                                                     false,
		"policyTypes: [Ingress], egress: [{}]":                                      false,
		"policyTypes: [Egress], egress: [{}], podSelector: {matchLabels: {app: x}}": false,
	} {
		var other networkingv1.NetworkPolicy
		if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &other.Spec); err != nil || mayOpenForbiddenPort(other) != want {
			t.Errorf("%s: want %t (%v)", spec, want, err)
		}
	}
}
