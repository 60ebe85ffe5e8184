package webhooks

import (
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fixture"
)

func TestOnlyATenantsOwnWebhookThatFailsClosedOnPodsBlocksThem(t *testing.T) {
	const own = "clientConfig: {service: {name: hook}}, "
	for fields, want := range map[string]bool{
		own + "rules: [{resources: [pods]}]":                        true,
		own + "rules: [{resources: [pods/status]}]":                 true,
		own + "rules: [{resources: ['*/*']}]":                       true,
		own + "rules: [{resources: [services]}]":                    false,
		own + "rules: [{resources: [pods]}], failurePolicy: Ignore": false,
		"rules: [{resources: [pods]}]":                              false,
	} {
		parsed := fixture.Parse[admissionv1.ValidatingWebhook](t, "{"+fields+"}")
		hook := webhook{service: parsed.ClientConfig.Service, rules: parsed.Rules, failurePolicy: parsed.FailurePolicy}
		fixture.Same(t, fields, hook.blocksPods(), want)
	}
}

func TestAnExemptionComesAndGoesBesideTheTenantsConditions(t *testing.T) {
	hook := webhook{conditions: &[]admissionv1.MatchCondition{{Name: "own"}}}
	for _, expression := range []string{"first", "second", ""} {
		hook.setExemption(expression)
		fixture.Same(t, "the exemption", []string{hook.exemption(), (*hook.conditions)[0].Name}, []string{expression, "own"})
	}
}

func TestAServiceWithoutASelectorExemptsNoPod(t *testing.T) {
	hook := fixture.Parse[corev1.Service](t, "{metadata: {namespace: mesh}, spec: {selector: {app: hook}}}")
	all := fixture.Parse[corev1.Service](t, "metadata: {namespace: shop}")
	got := exemptionFor("dev", []*corev1.Service{hook, all, hook})
	if !strings.HasSuffix(got, `.exists(labels, request.namespace == "mesh" && "app" in labels && labels["app"] == "hook"))`) {
		t.Error(got)
	}
}
