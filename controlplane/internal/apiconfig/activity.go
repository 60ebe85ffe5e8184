package apiconfig

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"nestling.example/nestling/tenant"
)

// WithActivity returns an audit policy that records what the user's does, if there is one, and also every request that could
// show that the tenant is in use. An API server has only one policy for its log and its webhook.
func WithActivity(users []byte, agent tenant.ID) []byte {
	var own auditv1.Policy
	_ = json.Unmarshal(users, &own) // Audit has checked it.
	briefly := func(rule auditv1.PolicyRule) auditv1.PolicyRule {
		rule.Level, rule.OmitStages = auditv1.LevelMetadata, []auditv1.Stage{auditv1.StageRequestReceived}
		return rule
	}
	rules := []auditv1.PolicyRule{
		briefly(auditv1.PolicyRule{Users: []string{string(agent)}, NonResourceURLs: []string{tenant.HeartbeatPath}}),
	}
	probes := auditv1.PolicyRule{Level: auditv1.LevelNone, NonResourceURLs: []string{"/", "/healthz*", "/livez*", "/readyz*"}}
	for _, rule := range append(own.Rules, probes, auditv1.PolicyRule{Level: auditv1.LevelNone}) {
		rule.OmitStages = slices.Concat(rule.OmitStages, own.OmitStages)
		omits := func(stage auditv1.Stage) bool { return slices.Contains(rule.OmitStages, stage) }
		hides := rule.Level == auditv1.LevelNone || omits(auditv1.StageRequestReceived) && omits(auditv1.StageResponseComplete)
		if !hides || len(rule.NonResourceURLs) > 0 {
			rules = append(rules, rule)
			continue
		}
		kept := rule
		kept.Users = slices.DeleteFunc(agent.OwnUsers(), func(name string) bool {
			return len(rule.Users) > 0 && !slices.Contains(rule.Users, name)
		})
		if len(kept.Users) > 0 {
			rules = append(rules, kept)
		}
		rules = append(rules, briefly(rule))
	}
	content, _ := json.Marshal(auditv1.Policy{ // It is an API type.
		TypeMeta: metav1.TypeMeta{APIVersion: auditv1.SchemeGroupVersion.String(), Kind: "Policy"},
		Rules:    rules, OmitManagedFields: own.OmitManagedFields,
	})
	return content
}
