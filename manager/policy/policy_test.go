package policy

import (
	"fmt"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
)

func parse[T any](t *testing.T, text string) (parsed T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func named(t *testing.T, name, spec string) infrav1.NestedPolicy {
	t.Helper()
	return infrav1.NestedPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: parse[infrav1.NestedPolicySpec](t, spec)}
}

func TestTheHighestMatchingPolicyApplies(t *testing.T) {
	all := []infrav1.NestedPolicy{
		named(t, "c", "{namespaceSelector: {matchLabels: {team: a}}}"),
		named(t, "b", "{namespaceSelector: {matchLabels: {team: a}}}"),
		named(t, "z", "{namespaceSelector: {matchLabels: {tier: gold}}, priority: 1}"),
	}
	for namespace, want := range map[string]string{"{}": "", "{team: a}": "b", "{team: a, tier: gold}": "z"} {
		if got := resolve(all, parse[labels.Set](t, namespace), nil).Name; got != want {
			t.Errorf("%s: got %q, want %q", namespace, got, want)
		}
	}
}

func TestASpecPastATightenedPolicyIsCutDownToIt(t *testing.T) {
	tight := Of(new(named(t, "tight", `{limits: {podSecurity: Restricted, quota: {pods: 10}, serviceTypes: [],
		privateRanges: [10.1.0.0/16], tolerationKeys: [gpu],
hostnames: ["*.{cluster}.{namespace}.test"]}, enforce: {workloads: {nodeSelector: {pool: tenants}}}}`)))
	asked := parse[infrav1.Workloads](t, `{podSecurity: Privileged, quota: {pods: 11, services: 3}, runtimeClassName: raw,
		nodeSelector: {pool: system, zone: a},
tolerations: [{key: gpu}, {operator: Exists}], network: {privateRanges: [10.1.2.0/24, 10.0.0.0/8]}}`)
	limits := tight.Effect(tenant.Cluster{Namespace: "team", Name: "dev"}, asked)
	got := fmt.Sprintln(tight.SecurityLevel(asked.PodSecurity), limits.Quota.Pods(), limits.Quota.Name("services", ""),
		limits.RuntimeClassName == "", limits.NodeSelector, len(limits.Tolerations),
		limits.PrivateRanges, limits.ServiceTypes, limits.Hostnames)
	if want := "restricted 10 3 true map[pool:tenants zone:a] 1 [10.1.2.0/24] ClusterIP, ExternalName *.dev.team.test\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if problems := tight.ExceededByCluster("team", infrav1.NestedClusterSettings{Workloads: asked}); len(problems) != 6 {
		t.Errorf("want six problems, got %v", problems)
	}
}

func TestADottedNameClaimsNothingUnderAnotherTenantsName(t *testing.T) {
	shared := Of(new(named(t, "p", `{limits: {hostnames: ["*.{namespace}.{cluster}.test"]}}`)))
	if shared.ingressHostnames(tenant.Cluster{Namespace: "a", Name: "b.c"}).Has("www.a.b.c.test") {
		t.Error("the cluster b.c has a name of the cluster c in the namespace b")
	}
}

func TestTheAPIsHostNameMatchesWhereverThePatternHasTheCluster(t *testing.T) {
	shared := Of(new(named(t, "p", `{limits: {hostnames: ["api.{cluster}.{namespace}.test", "*.{namespace}.{cluster}.example"]}}`)))
	for name, want := range map[string]bool{
		"api.dev.team.test": true, "api.team.dev.example": true,
		"www.dev.team.test": false, "api.dev.other.test": false, "api.other.dev.example": false,
	} {
		if got := shared.exposeHostnames("team", name).Has(name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTheDocsListEveryBuiltInFlag(t *testing.T) {
	page, err := os.ReadFile("../../docs/nestedpolicy.md")
	for _, flag := range builtinFlags {
		if !strings.Contains(string(page), "`"+string(flag)+"`") {
			t.Errorf("%s is missing: %v", flag, err)
		}
	}
}
