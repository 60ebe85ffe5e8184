package policy

import (
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// Each right costs two requests to the host at admission.
const maxRights = 256

// ExceededByRules lists the rules of a ProviderServiceAccount that may not be granted.
func (p Policy) ExceededByRules(rules []rbacv1.PolicyRule) (problems field.ErrorList) {
	path, rights := specPath.Child("rules"), 0
	for i, rule := range rules {
		rights += len(rule.Verbs) * len(rule.APIGroups) * len(rule.Resources) * max(len(rule.ResourceNames), 1)
		if rights > maxRights {
			why := fmt.Sprintf("more than %d combinations of verb, group, resource and name; split the resource", maxRights)
			return append(problems, field.Forbidden(path, why))
		}
		if covered, beyond := validation.Covers(p.ProviderRules, []rbacv1.PolicyRule{rule}); !covered {
			why := fmt.Sprintf("%s does not allow %s; the host's admin can add it to limits.providerRules", p, Describe(beyond[0]))
			problems = append(problems, field.Forbidden(path.Index(i), why))
		}
	}
	return problems
}

// Describe names a rule with one verb, group and resource, for a message.
func Describe(right rbacv1.PolicyRule) string {
	resource := strings.TrimSuffix(strings.Join(right.Resources, "")+"."+strings.Join(right.APIGroups, ""), ".")
	return fmt.Sprintf("%q", right.Verbs[0]+" "+resource)
}
