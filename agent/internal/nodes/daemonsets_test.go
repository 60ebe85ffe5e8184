package nodes

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/nodes/tenantnode"
	"nestling.example/nestling/tenant"
)

var dev = fixture.Tenant()

func TestAComparisonShowsOnlyAHostLabelThatIsANumber(t *testing.T) {
	host := fixture.Parse[corev1.Node](t, "metadata: {name: a, labels: {billing: team-b, cores: '8'}}")
	for _, operator := range []string{"Gt", "Lt"} {
		for key, want := range map[string]string{"billing": "", "cores": "8"} {
			daemon := fixture.Pod(t, "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
				"{nodeSelectorTerms: [{matchExpressions: [{key: "+key+", operator: "+operator+", values: ['1']}]}]}}}")
			fixture.Same(t, key+" under "+operator, shownNode(dev.Limits, host, []*corev1.PodSpec{&daemon.Spec}, nil).Labels[key], want)
		}
	}
}

func TestTheTenantAndTheHostAgreeOnADaemonSetsNodes(t *testing.T) {
	served := dev
	served.Limits.NodeSelector = map[string]string{"for": "tenants"}
	served.Limits.Tolerations = []corev1.Toleration{{Key: "tenants", Operator: corev1.TolerationOpExists}}
	node := func(labels, taint string) *corev1.Node {
		return fixture.Parse[corev1.Node](t,
			"{metadata: {name: a, labels: {"+labels+"}}, spec: {taints: [{key: "+taint+", effect: NoSchedule}]}}")
	}
	host := node("for: tenants, pool: gpu, billing: team-b", "tenants")
	anywhere := &fixture.Pod(t, "tolerations: [{operator: Exists}]").Spec
	fixture.Same(t, "an allowed, an unselected and a tainted node", []bool{
		mayRunOn(served, anywhere, host, nil), mayRunOn(served, anywhere, node("for: host", "tenants"), nil),
		mayRunOn(served, anywhere, node("for: tenants", "reserved"), nil),
	}, []bool{true, false, false})

	requires := func(expression string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"{nodeSelectorTerms: [{matchExpressions: [{" + expression + "}]}]}}}"
	}
	for spec, want := range map[string]string{
		"{}":                        "",
		"nodeSelector: {pool: gpu}": "pool=gpu",
		"nodeSelector: {pool: cpu}": "",
		requires("key: pool, operator: NotIn, values: [gpu]"): "pool=gpu",
		requires("key: billing, operator: Exists"):            "billing=hidden",
	} {
		shown := tenantnode.WithSpec(served.ID, shownNode(served.Limits, host, []*corev1.PodSpec{&fixture.Pod(t, spec).Spec}, nil),
			&corev1.Node{})
		fixture.Same(t, "the labels for "+spec, shown.Annotations[tenant.Domain+"/host-labels"], want)
		fixture.Same(t, "passes for customised, or has a taint", tenantnode.IsCustomised(shown) || len(shown.Spec.Taints) > 0, false)
		fixture.Same(t, "labels without the DaemonSet",
			len(tenantnode.WithSpec(served.ID, shownNode(served.Limits, host, nil, nil), shown).Labels), 1)
	}

	onA := &fixture.Pod(t, "nodeName: a").Spec
	for values, want := range map[string]bool{"gpu": true, "cpu": false} {
		template := &fixture.Pod(t, requires("key: pool, operator: NotIn, values: ["+values+"]")).Spec
		tainted := []*corev1.Node{node("for: tenants, pool: gpu", "reserved")}
		fixture.Same(t, "misplaced if the DaemonSet avoids "+values, isOutsideSelection(served, onA, template, tainted, nil), want)
	}

	daemons := []*corev1.PodSpec{&fixture.Pod(t, "nodeSelector: {pool: gpu}").Spec}
	own := tenantnode.WithSpec(served.ID, shownNode(served.Limits, host, daemons, nil), &corev1.Node{})
	own.Labels["pool"], own.Spec.ProviderID = "mine", "mine"
	own.Status.Conditions = []corev1.NodeCondition{{Type: "Mine"}}
	shown := shownNode(served.Limits, host, daemons, nil)
	own = tenantnode.WithStatus(served.Config, shown, tenantnode.WithSpec(served.ID, shown, own))
	fixture.Same(t, "what the tenant has set", []string{own.Labels["pool"], own.Spec.ProviderID, string(own.Status.Conditions[0].Type)},
		[]string{"mine", "mine", "Mine"})
}
