package cluster

import (
	"strings"
	"testing"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/manager/cluster/internal/hostnames"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
	"nestling.example/nestling/test/admission"
)

func TestTheHostsPolicyLetsAnAgentWriteItsLedger(t *testing.T) {
	dev := parts.Tenant{Set: owned.Set{Cluster: tenant.Cluster{Namespace: "team", Name: "dev"}}}
	suffix := strings.TrimPrefix(dev.LedgerMeta().Name, dev.Meta(tenant.Agent).Name)
	admission.Repeats(t, admission.Policies+"nestling-settings", `username \+ '(.*?)'`, suffix)
}

func TestTheHostAsksTheManagerAboutHostnames(t *testing.T) {
	admission.Repeats(t, admission.Webhooks, `path:(\S*hostnames)\]`, hostnames.WebhookPath)
}
