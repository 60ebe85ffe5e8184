package policy

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
)

func TestTwoListsOfPatternsAllowOnlyWhatBothDo(t *testing.T) {
	for _, c := range []struct{ saved, current, want string }{
		{"a b", "b c", "b"},
		{"*", "a b*", "a b*"},
		{"a b*", "*", "a b*"},
		{"*.test", "*.dev.test x.other", "*.dev.test"},
		{"mirror/*", "mirror/team/* other/*", "mirror/team/*"},
		{"a*", "*a", ""},
		{"*", "", ""},
	} {
		if got := intersect(strings.Fields(c.saved), strings.Fields(c.current)); !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%q and %q: got %q, want %q", c.saved, c.current, got, c.want)
		}
	}
}

func TestAPausedTenantLosesWhatThePolicyTakesAndGainsNothing(t *testing.T) {
	loose := Of(new(named(t, "p", `{limits: {podSecurity: Privileged, serviceAnnotations: ["*"], ingressAnnotations: ["*"],
		hostnames: ["*.test"], tolerationKeys: ["*"], runtimeClasses: [raw], privateRanges: [10.0.0.0/8]}}`)))
	tight := Of(new(named(t, "p", `{limits: {podSecurity: Restricted, storageClasses: [a], snapshotClasses: [a], serviceTypes: [],
		serviceAnnotations: [a], ingressAnnotations: [a], hostnames: [a.test], imageRepositories: [a.test], drainBlockSeconds: 1,
		quota: {pods: 3}, namespaces: 4, privateRanges: [10.1.0.0/16]},
		enforce: {workloads: {nodeSelector: {pool: a}, tolerations: [{key: pool}], runtimeClassName: safe}, ingressClassName: a}}`)))
	asked := parse[infrav1.Workloads](t,
		"{runtimeClassName: raw, tolerations: [{key: gpu}], network: {privateRanges: [10.1.0.0/16, 10.2.0.0/16]}}")
	wide, narrow := loose.Effect(tenant.Cluster{}, asked), tight.Effect(tenant.Cluster{}, asked)
	if got := tight.Narrow(wide, narrow); !equality.Semantic.DeepEqual(got, narrow) {
		t.Errorf("tightened: got %+v\nwant %+v", got, narrow)
	}
	if got := loose.Narrow(wide, wide); !equality.Semantic.DeepEqual(got, wide) {
		t.Errorf("unchanged: got %+v\nwant %+v", got, wide)
	}
	want := narrow
	want.RuntimeClassName = "" // It was neither asked for nor is it still enforced.
	if got := loose.Narrow(narrow, wide); !equality.Semantic.DeepEqual(got, want) {
		t.Errorf("loosened: got %+v\nwant %+v", got, want)
	}
	got := []string{tight.NarrowSecurityLevel("privileged"), loose.NarrowSecurityLevel("restricted"), loose.NarrowSecurityLevel("")}
	if !slices.Equal(got, []string{"restricted", "restricted", "baseline"}) {
		t.Errorf("Pod Security: got %v", got)
	}
}
