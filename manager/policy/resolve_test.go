package policy

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
)

type policies = []infrav1.NestedPolicy

func madeAt(t *testing.T, second int64, name, spec string) infrav1.NestedPolicy {
	t.Helper()
	source := named(t, name, spec)
	source.CreationTimestamp = metav1.Unix(second, 0)
	return source
}

func TestWhichPolicyHasTheLimits(t *testing.T) {
	var (
		team      = madeAt(t, 2, "team", "{limits: {quota: {pods: 5}}}")
		newer     = madeAt(t, 3, "a-newer", "{limits: {quota: {pods: 6}}}")
		twin      = madeAt(t, 2, "a-twin", "{limits: {quota: {pods: 7}}}")
		lower     = madeAt(t, 1, "lower", "{priority: -1, limits: {serviceTypes: []}}")
		proxy     = madeAt(t, 1, "proxy", "{priority: -1, enforce: {closedRanges: [1.0.0.0/8]}}")
		baseline  = madeAt(t, 1, "baseline", "{enforce: {closedRanges: [2.0.0.0/8]}}")
		exception = madeAt(t, 4, "exception", "{priority: 1, limits: {namespaces: 900}}")
		above     = madeAt(t, 4, "above", "{priority: 10, enforce: {closedRanges: [3.0.0.0/8]}}")
		elsewhere = madeAt(t, 2, "team", "{namespaceSelector: {matchLabels: {a: b}}, limits: {quota: {pods: 9}}}")
		emptied   = madeAt(t, 2, "team", "{}")
	)
	for name, c := range map[string]struct {
		all, last policies
		want      string
	}{
		"none":                             {nil, nil, " 500 [] false"},
		"the older of a tie":               {policies{newer, team}, policies{newer}, "team 5 [] false"},
		"the first within one second":      {policies{twin, team}, policies{team}, "team 5 [] false"},
		"a higher one":                     {policies{team, exception}, policies{team}, "exception 500 [] false"},
		"a higher one that only enforces":  {policies{team, above, proxy}, policies{team}, "team 5 [3.0.0.0/8 1.0.0.0/8] false"},
		"an older one that only enforces":  {policies{team, baseline}, nil, "team 5 [2.0.0.0/8] false"},
		"one second, below another":        {policies{twin, team, above}, policies{above, team}, "team 5 [3.0.0.0/8] false"},
		"deleted, and a higher enforces":   {policies{above}, policies{above, team}, "team 5 [3.0.0.0/8] true"},
		"deleted":                          {nil, policies{team, proxy}, "team 5 [1.0.0.0/8] true"},
		"no longer matching":               {policies{elsewhere}, policies{team}, "team 5 [] true"},
		"deleted, and it only enforced":    {nil, policies{proxy}, "proxy 500 [1.0.0.0/8] true"},
		"deleted, and a lower has limits":  {policies{lower}, policies{team, lower}, "lower 500 [] false"},
		"deleted, and a lower enforces":    {policies{proxy}, policies{team, proxy}, "team 5 [1.0.0.0/8] true"},
		"deleted, and a higher one comes":  {policies{exception}, policies{team}, "exception 500 [] false"},
		"one of two that enforce is gone":  {policies{proxy}, policies{baseline, proxy}, "proxy 500 [2.0.0.0/8 1.0.0.0/8] false"},
		"its limits are taken out":         {policies{emptied}, policies{team}, "team 500 [] false"},
		"released, while a lower enforces": {policies{proxy}, nil, "proxy 500 [1.0.0.0/8] false"},
	} {
		p := resolve(c.all, labels.Set{}, c.last)
		if got := fmt.Sprint(p.Name, " ", p.Quota.Pods(), " ", p.Enforce.ClosedRanges, " ", p.IsKept); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		var saved policies
		if err := json.Unmarshal([]byte(p.record()), &saved); err != nil || resolve(c.all, labels.Set{}, saved).record() != p.record() {
			t.Errorf("%s: its own record changes the result: %v", name, err)
		}
	}
}

const everything = `{
	workloads: {nodeSelector: {pool: %[1]s, %[1]s: x}, tolerations: [{key: %[1]s}, {key: both}], runtimeClassName: %[1]s},
	controlPlane: {nodeSelector: {pool: %[1]s}, tolerations: [{key: %[1]s}]}, addons: [{namespace: platform, name: %[1]s}],
	ingressClassName: %[1]s, closedRanges: [%[1]s], nameservers: [%[1]s], networkWait: %[1]s, networkIsolation: %[1]s, proxy: {url: %[1]s}}`

func TestWhatIsEnforcedComesFromEveryPolicy(t *testing.T) {
	low := named(t, "low", "{enforce: "+fmt.Sprintf(everything, "low")+"}")
	high := named(t, "high", "{priority: 1, enforce: "+fmt.Sprintf(everything, "high")+"}")
	for field, value := range reflect.ValueOf(low.Spec.Enforce).Fields() {
		if value.IsZero() {
			t.Errorf("add %s to merge, and to this test", field.Name)
		}
	}
	silent := resolve(policies{low, named(t, "high", "{priority: 1}")}, nil, nil)
	if silent.Name != "high" || !equality.Semantic.DeepEqual(silent.Enforce, low.Spec.Enforce) {
		t.Errorf("under a higher policy that enforces nothing: got %s with %+v", silent, silent.Enforce)
	}
	both, want := resolve(policies{low, high}, nil, nil), parse[infrav1.Enforcement](t, `{
		workloads: {nodeSelector: {pool: high, high: x, low: x}, tolerations: [{key: high}, {key: both}, {key: low}],
			runtimeClassName: high},
		controlPlane: {nodeSelector: {pool: high}, tolerations: [{key: high}, {key: low}]},
		addons: [{namespace: platform, name: high}, {namespace: platform, name: low}], ingressClassName: high,
		closedRanges: [high, low], nameservers: [high, low], networkWait: high, networkIsolation: high, proxy: {url: high}}`)
	if !equality.Semantic.DeepEqual(both.Enforce, want) {
		t.Errorf("got %+v\nwant %+v", both.Enforce, want)
	}
	if got := both.Enforcer(low.Spec.Enforce.Addons[0]); got != "low" {
		t.Errorf("the baseline's policy: got %q", got)
	}
	asked := parse[infrav1.NestedClusterSettings](t, "{workloads: {runtimeClassName: other, nodeSelector: {pool: other}}}")
	if got := fmt.Sprint(silent.ExceededByCluster("team", asked)); strings.Count(got, `NestedPolicy "low"`) != 2 {
		t.Errorf("each refusal must name the policy that enforces: %s", got)
	}
}

func TestATieIsFoundFromBothSides(t *testing.T) {
	const (
		ofA, ofB  = "namespaceSelector: {matchLabels: {team: a}}", "namespaceSelector: {matchLabels: {team: b}}"
		waits     = "enforce: {networkWait: Always}"
		limits    = "limits: {namespaces: 5}"
		ofALimits = ofA + ", " + limits
	)
	namespaces := []corev1.Namespace{
		{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: labels.Set{"team": "a"}}},
		{ObjectMeta: metav1.ObjectMeta{Name: "b", Labels: labels.Set{"team": "b"}}},
	}
	for name, c := range map[string]struct {
		one, other, third string
		want              bool
	}{
		"one namespace":                {ofALimits, limits, "priority: -1", true},
		"one only enforces":            {ofALimits, waits, "priority: -1", false},
		"other namespaces":             {ofALimits, ofB + ", " + limits, "priority: -1", false},
		"other priorities":             {ofALimits, "priority: 1, " + limits, "priority: -1", false},
		"below a third":                {ofALimits + ", " + waits, limits, "priority: 1, " + limits, false},
		"below a third without limits": {ofALimits, limits, "priority: 1, " + waits, true},
		"below a third, and different": {ofA + ", " + waits, "enforce: {networkWait: Never}", "priority: 1, " + limits, true},
		"beside a third":               {ofALimits, limits, "priority: 1, " + ofB + ", " + limits, true},
	} {
		all := policies{named(t, "one", "{"+c.one+"}"), named(t, "other", "{"+c.other+"}"), named(t, "third", "{"+c.third+"}")}
		for i, rival := range []string{"other", "one"} {
			got := whyTied(&all[i], all, namespaces)
			namesRival := strings.Contains(got, `"`+rival+`" has the same priority, and also picks the namespace "a"`)
			if (got != "") != c.want || namesRival != c.want {
				t.Errorf("%s, on %s: got %q", name, all[i].Name, got)
			}
		}
	}
}
