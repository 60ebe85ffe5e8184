package extension

import (
	"encoding/json"
	"fmt"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func TestOnlyServicesAndRetainedVolumesAreRefusedWhileTheAgentIsDown(t *testing.T) {
	var got []string
	for _, applied := range []any{webhooks{}.mutating(), webhooks{}.validating()} {
		var stored admissionv1.MutatingWebhookConfiguration // It has all the fields of the validating kind.
		content, _ := json.Marshal(applied)
		if err := json.Unmarshal(content, &stored); err != nil {
			t.Fatal(err)
		}
		for _, hook := range stored.Webhooks {
			for _, rule := range hook.Rules {
				got = append(got, fmt.Sprint(hook.Name, " ", *hook.FailurePolicy, " ", rule.Operations, rule.APIGroups, rule.Resources))
			}
		}
	}
	const domain = "." + tenant.Domain
	fixture.Same(t, "webhooks", got, []string{
		"discovery" + domain + " Ignore [UPDATE] [apiregistration.k8s.io] [apiservices/status]",
		"metrics" + domain + " Ignore [UPDATE] [apiregistration.k8s.io] [apiservices]",
		"services" + domain + " Fail [CREATE UPDATE] [] [services]",
		"debuggers" + domain + " Ignore [UPDATE] [] [pods/ephemeralcontainers]",
		"ingresses" + domain + " Ignore [CREATE UPDATE] [networking.k8s.io] [ingresses]",
		"namespaces" + domain + " Ignore [CREATE] [] [namespaces]",
		"pods" + domain + " Ignore [CREATE] [] [pods]",
		"pods" + domain + " Ignore [CREATE UPDATE] [apps batch] [cronjobs daemonsets deployments jobs replicasets statefulsets]",
		"volumes" + domain + " Fail [UPDATE] [] [persistentvolumes]",
	})
}
