package shares

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	admissionapply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

// Name is that of the admission policy and its binding, and of the Role and RoleBinding with an agent's rights on what is offered.
const Name = "nestling-agent-shared"

// ResourcesLimit names the annotation of a host namespace that has the IDs of its tenant's resources.
const ResourcesLimit = "resources"

// Guard returns the admission policy for these resources. It matches every other group and refuses an offer that it
// does not know, so that an agent gains nothing in the moment before the host has read a change.
func Guard(resources []Resource) *admissionapply.ValidatingAdmissionPolicyApplyConfiguration {
	writes := func(groups ...string) *admissionapply.NamedRuleWithOperationsApplyConfiguration {
		return admissionapply.NamedRuleWithOperations().WithAPIGroups(groups...).WithAPIVersions("*").WithResources("*").
			WithOperations(admissionv1.Create, admissionv1.Update)
	}
	variable := func(name, expression string) *admissionapply.VariableApplyConfiguration {
		return admissionapply.Variable().WithName(name).WithExpression(expression)
	}
	limit := func(name string) string {
		return fmt.Sprintf("namespaceObject.metadata.annotations[%q]", tenant.LimitAnnotation(name))
	}
	ofTenants := metaapply.LabelSelectorRequirement().WithKey(tenant.Label).WithOperator(metav1.LabelSelectorOpExists)
	matches := admissionapply.MatchResources().WithNamespaceSelector(metaapply.LabelSelector().WithMatchExpressions(ofTenants)).
		WithResourceRules(writes("*")).WithExcludeResourceRules(writes(tenant.SyncedGroups...))
	spec := admissionapply.ValidatingAdmissionPolicySpec().WithMatchConstraints(matches).
		WithMatchConditions(admissionapply.MatchCondition().WithName("agent").WithExpression(
			"request.userInfo.username.startsWith('system:serviceaccount:') && request.userInfo.username.endsWith('-vn-agent')")).
		WithVariables(variable("hostnames", limit("hostnames")), variable("offers", limit(ResourcesLimit)+".split(' ')"),
			variable("old", "oldObject == null ? dyn({}) : dyn(oldObject)"))
	isKnown := []string{"false"}
	for _, r := range resources {
		name := "is_" + r.ID()
		isKnown = append(isKnown, "variables."+name)
		spec.WithVariables(variable(name, fmt.Sprintf(
			"request.resource.group == %q && request.resource.version == %q && request.resource.resource == %q && %q in variables.offers",
			r.Group, r.Version, r.Plural, r.ID())))
		for _, c := range r.checks() {
			spec.WithValidations(admissionapply.Validation().WithMessage(c.message).
				WithExpression("!variables." + name + " || (" + c.expression + ")"))
		}
	}
	spec.WithValidations(admissionapply.Validation().WithExpression(strings.Join(isKnown, " || ")).
		WithMessage("no NestedShare offers this kind to the tenant"))
	return admissionapply.ValidatingAdmissionPolicy(Name).WithLabels(owned.Managed).WithSpec(spec)
}

func guardBinding() *admissionapply.ValidatingAdmissionPolicyBindingApplyConfiguration {
	return admissionapply.ValidatingAdmissionPolicyBinding(Name).WithLabels(owned.Managed).
		WithSpec(admissionapply.ValidatingAdmissionPolicyBindingSpec().WithPolicyName(Name).WithValidationActions(admissionv1.Deny))
}

// Rules returns an agent's rights on its tenant's routes and resources.
func Rules(limits tenant.Limits) (rules []rbacv1.PolicyRule) {
	verbs := []string{"get", "list", "watch", "create", "update", "delete"}
	if len(limits.Routes) > 0 {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{gatewayv1.GroupName}, Resources: limits.Routes, Verbs: verbs})
	}
	if limits.HasGrants() {
		grants := []string{tenant.ReferenceGrants}
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{gatewayv1.GroupName}, Resources: grants, Verbs: verbs})
	}
	for _, r := range limits.Resources {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{r.Group}, Resources: []string{r.Plural}, Verbs: verbs})
	}
	return rules
}
