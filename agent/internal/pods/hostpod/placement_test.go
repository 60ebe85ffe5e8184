package hostpod

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"pgregory.net/rapid"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/nodes/tenantnode"
	"nestling.example/nestling/tenant"
	_ "nestling.example/nestling/test/seeded"
)

func TestAffinityCountsOnlyThisTenantsPods(t *testing.T) {
	around := Surroundings{Namespaces: []*corev1.Namespace{
		{ObjectMeta: metav1.ObjectMeta{Name: "db", Labels: map[string]string{"tier": "data"}}},
		{ObjectMeta: metav1.ObjectMeta{Name: "shop"}},
	}}
	const selector = "labelSelector: {matchLabels: " +
		"{label.nestling.cluster.x-k8s.io/app: web, nestling.cluster.x-k8s.io/tenant: dev-aaaaaaaaaaaa}}"
	for scope, want := range map[string]string{
		"namespaces: []":        selector,
		"namespaces: [db]":      selector + "\nnamespaces: [dev-aaaaaaaaaaaa--db]",
		"namespaceSelector: {}": selector + "\nnamespaceSelector: {matchLabels: {nestling.cluster.x-k8s.io/tenant: dev-aaaaaaaaaaaa}}",
		"namespaceSelector: {matchLabels: {tier: data}}": selector + "\nnamespaces: [dev-aaaaaaaaaaaa--db]",
		"namespaceSelector: {matchLabels: {tier: none}}": "{}",
	} {
		source := fixture.Pod(t, "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
			"[{labelSelector: {matchLabels: {app: web}}, "+scope+"}]}}")
		got := translated(t, source, around).Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
		fixture.Same(t, scope, &got, fixture.Parse[corev1.PodAffinityTerm](t, want))
	}
}

func TestTheHostPlacesAPodAsTheTenantsNodesAsk(t *testing.T) {
	var onHost, customised []*corev1.Node
	for i, own := range []struct{ labels, spec string }{
		{"", ""}, {"disk: fast, cores: '8'", ""}, {"disk: slow", "taints: [{key: team, effect: NoSchedule}]"}, {"", "unschedulable: true"},
	} {
		hostname := fmt.Sprintf("kubernetes.io/hostname: n%d", i)
		onHost = append(onHost, fixture.Parse[corev1.Node](t, fmt.Sprintf("metadata: {name: n%d, labels: {%s, pool: a}}", i, hostname)))
		node := fixture.Parse[corev1.Node](t, fmt.Sprintf("{metadata: {labels: {%s, %s}}, spec: {%s}}", hostname, own.labels, own.spec))
		node.Annotations = map[string]string{tenant.Domain + "/from-host": ""}
		if tenantnode.IsCustomised(node) {
			customised = append(customised, node)
		}
	}
	const tolerant = "tolerations: [{operator: Exists}], "
	requires := func(expression string) string {
		return tolerant + "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"{nodeSelectorTerms: [{matchExpressions: [{" + expression + "}]}]}}}"
	}
	for spec, want := range map[string]string{
		"":                                      "n0n1",
		tolerant:                                "n0n1n2n3",
		"nodeName: n3":                          "n3",
		"nodeSelector: {disk: fast, pool: a}":   "n1",
		"nodeSelector: {disk: slow}":            "",
		tolerant + "nodeSelector: {disk: slow}": "n2",
		"nodeSelector: {disk: none}":            "",
		requires("key: disk, operator: Exists"): "n1n2",
		requires("key: disk, operator: DoesNotExist"):          "n0n3",
		requires("key: disk, operator: NotIn, values: [fast]"): "n0n2n3",
		requires("key: cores, operator: Gt, values: ['4']"):    "n1",
	} {
		source, got := fixture.Pod(t, "{"+spec+"}"), ""
		host := translated(t, source, Surroundings{Nodes: customised})
		for _, node := range onHost {
			if fits, _ := nodeaffinity.GetRequiredNodeAffinity(host).Match(node); fits {
				got += node.Name
			}
		}
		fixture.Same(t, "the nodes for "+spec, got, want)
		fixture.Same(t, "outdated at once, for "+spec, IsPlacementOutdated(source, WithMetadata(dev, source, host), customised), false)
	}
}

func TestAHostPodSelectsTheNodesThatItsSourceWouldInTheTenant(t *testing.T) {
	disks := rapid.SampledFrom([]string{"fast", "slow"})
	operators := rapid.SampledFrom([]corev1.NodeSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist"})
	rapid.Check(t, func(draws *rapid.T) {
		wanted, source := corev1.NodeSelectorRequirement{Key: "disk", Operator: operators.Draw(draws, "operator")}, fixture.Pod(t, "{}")
		if strings.HasSuffix(string(wanted.Operator), "In") {
			wanted.Values = rapid.SliceOfN(disks, 1, 2).Draw(draws, "values")
		}
		requiredNodeTerms(&source.Spec)[0].MatchExpressions = []corev1.NodeSelectorRequirement{wanted}
		var onHost, inTenant, customised []*corev1.Node
		for i := range 4 {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelHostname: fmt.Sprint("n", i)}}}
			onHost, inTenant = append(onHost, node.DeepCopy()), append(inTenant, node)
			if rapid.Bool().Draw(draws, "is labelled") {
				node.Labels["disk"], customised = disks.Draw(draws, "disk"), append(customised, node)
			}
		}
		host := translated(t, source, Surroundings{Nodes: customised})
		for i := range onHost {
			got, err := nodeaffinity.GetRequiredNodeAffinity(host).Match(onHost[i])
			if want, _ := nodeaffinity.GetRequiredNodeAffinity(source).Match(inTenant[i]); got != want || err != nil {
				draws.Fatalf("the node %v: got %t and %v, want %t", inTenant[i].Labels, got, err, want)
			}
		}
	})
}
