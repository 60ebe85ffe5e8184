package access

import (
	"context"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/auth/rbac/validation"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

// grantableLabel gathers ClusterRoles into one that the manager holds.
const grantableLabel = tenant.Domain + "/grantable"

var rulesPath = field.NewPath("spec", "rules")

func checkCredential(_ context.Context, credential, old *addonsv1.NestedCredential) (admit.Verdict, error) {
	misspelt := grant.CheckVerbs(rulesPath, credential.Spec.Rules)
	if old != nil {
		misspelt = policy.Added(misspelt, grant.CheckVerbs(rulesPath, old.Spec.Rules))
	}
	return admit.Verdict{Problems: append(misspelt, malformed(credential.Spec.Rules, len(credential.Spec.Namespaces) > 0)...)}, nil
}

func (r *providers) check(ctx context.Context, provider, _ *infrav1.ProviderServiceAccount) (verdict admit.Verdict, err error) {
	if provider.Spec.Ref != nil {
		verdict.Warnings = append(verdict.Warnings, "spec.ref is deprecated; name the Cluster in spec.clusterRef")
	}
	rules := provider.Spec.Rules
	verdict.Problems = malformed(rules, true)
	if len(verdict.Problems) > 0 {
		return verdict, nil
	}
	limits, err := policy.Fresh(ctx, r.host, provider.Namespace)
	verdict.Problems = limits.ExceededByRules(rules)
	if err != nil || len(verdict.Problems) > 0 {
		return verdict, err
	}
	for i, rule := range rules {
		refusal, err := r.whyNotGrant(ctx, rule, provider.Namespace)
		if err != nil {
			return verdict, err
		}
		if refusal != "" {
			verdict.Problems = append(verdict.Problems, field.Forbidden(rulesPath.Index(i), refusal))
		}
	}
	return verdict, nil
}

func (r *providers) whyNotGrant(ctx context.Context, rule rbacv1.PolicyRule, namespace string) (string, error) {
	for _, right := range validation.BreakdownRule(rule) {
		action := actionOf(right, namespace)
		if held, err := admit.AuthorMay(ctx, r.host, action); !held {
			return "you may not " + policy.Describe(right) + " in this namespace yourself, and so cannot grant it", err
		}
		own := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &action}}
		if err := r.host.Create(ctx, own); !own.Status.Allowed {
			return "the manager may not " + policy.Describe(right) + ", and so cannot grant it; " +
				"the host's admin can add it to a ClusterRole labelled " + grantableLabel + "=true", err
		}
	}
	return "", nil
}

func malformed(rules []rbacv1.PolicyRule, namespaced bool) (problems field.ErrorList) {
	for i, rule := range rules {
		path := rulesPath.Index(i)
		switch {
		case len(rule.Verbs) == 0:
			problems = append(problems, field.Required(path.Child("verbs"), "name at least one, such as get"))
		case len(rule.NonResourceURLs) > 0 && (namespaced || len(rule.Resources) > 0):
			problem := field.Forbidden(path.Child("nonResourceURLs"), "cannot be limited to a namespace or mixed with resources; remove it")
			problems = append(problems, problem)
		case len(rule.NonResourceURLs) > 0:
		case len(rule.APIGroups) == 0:
			problems = append(problems, field.Required(path.Child("apiGroups"), `name at least one; the core group is ""`))
		case len(rule.Resources) == 0:
			problems = append(problems, field.Required(path.Child("resources"), "name at least one, such as configmaps"))
		}
	}
	return problems
}

// actionOf takes a rule with one verb, group and resource, as BreakdownRule returns them.
func actionOf(right rbacv1.PolicyRule, namespace string) authorizationv1.ResourceAttributes {
	resource, subresource, _ := strings.Cut(right.Resources[0], "/")
	return authorizationv1.ResourceAttributes{
		Namespace: namespace, Verb: right.Verbs[0], Group: right.APIGroups[0],
		Resource: resource, Subresource: subresource, Name: strings.Join(right.ResourceNames, ""),
	}
}
