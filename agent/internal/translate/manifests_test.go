package translate

import (
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/tenant"
	"nestling.example/nestling/test/admission"
)

func TestTheHostsPolicyAllowsTheSameVolumes(t *testing.T) {
	admission.Repeats(t, admission.Pods, `has\(v\.(\w+)\)`, strings.Fields(allowlist[of[corev1.VolumeSource]()].allow)...)
	// A tenant's token reaches the host as a Secret.
	projections := strings.Replace(allowlist[of[corev1.VolumeProjection]()].allow, "serviceAccountToken", "", 1)
	admission.Repeats(t, admission.Pods, `has\(s\.(\w+)\)`, strings.Fields(projections)...)
}

func TestTheHostsPolicyKnowsTheAgentsOwnServices(t *testing.T) {
	const services = admission.Policies + "nestling-agent-services"
	admission.Repeats(t, services, `externalName\.orValue\('(.*?)'\)`, Nowhere)
	admission.Repeats(t, services, `externalName\.orValue\('.*?'\) == '(.*?)'`, Nowhere)
	admission.Repeats(t, services, `metadata\.name\.startsWith\('(.*?)'\)`, HoldPrefix)
}

func TestTheHostsPolicyTakesTheSameKeysForNestlings(t *testing.T) {
	for _, pattern := range admission.Find(t, admission.Policies, `expression:'(\S+)' name:ours`) {
		for _, key := range []string{
			tenant.Label, tenant.LimitAnnotation("images"), LabelKey("app"), LabelKey("a.test/app"), "app",
			"not-" + tenant.Label, tenant.Domain + ".test/a", "a.test/" + tenant.Domain, strings.Replace(tenant.Label, ".", "-", 1),
		} {
			if onHost := regexp.MustCompile(pattern).MatchString(key); onHost != IsOurs(key) {
				t.Errorf("%s: the host says %v, and the agent does not", key, onHost)
			}
		}
	}
}
