package access

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/auth/rbac/validation"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
)

// Each right costs one request to the host at admission.
const maxRights = 256

var (
	rulesPath = field.NewPath("spec", "rules")
	reading   = []string{"get", "list", "watch"}
	// builtinLimits are what a ProviderServiceAccount may be given. Bootstrap configs are left out,
	// because they hold join tokens.
	builtinLimits = []rbacv1.PolicyRule{
		{Verbs: reading, APIGroups: []string{""}, Resources: []string{"configmaps", "events"}},
		{Verbs: reading, APIGroups: []string{"events.k8s.io"}, Resources: []string{"events"}},
		{Verbs: reading, Resources: []string{"*"}, APIGroups: []string{
			"cluster.x-k8s.io", "infrastructure.cluster.x-k8s.io", "controlplane.cluster.x-k8s.io", "addons.cluster.x-k8s.io",
		}},
	}
)

func checkCredential(_ context.Context, credential, _ *addonsv1.NestedCredential) (admit.Verdict, error) {
	return admit.Verdict{Problems: malformed(credential.Spec.Rules, len(credential.Spec.Namespaces) > 0)}, nil
}

func (r *providers) check(ctx context.Context, provider, _ *infrav1.ProviderServiceAccount) (verdict admit.Verdict, err error) {
	if provider.Spec.Ref != nil {
		verdict.Warnings = append(verdict.Warnings, "spec.ref is deprecated; name the Cluster in spec.clusterRef")
	}
	rules := provider.Spec.Rules
	if verdict.Problems = malformed(rules, true); len(verdict.Problems) > 0 {
		return verdict, nil
	}
	if verdict.Problems = beyondLimits(rules, builtinLimits); len(verdict.Problems) > 0 {
		return verdict, nil
	}
	for i, rule := range rules {
		for _, right := range validation.BreakdownRule(rule) {
			action := actionOf(right, provider.Namespace)
			held, err := admit.AuthorMay(ctx, r.host, action)
			if err != nil {
				return verdict, err
			}
			if !held {
				verdict.Problems = append(verdict.Problems, field.Forbidden(rulesPath.Index(i), "you may not "+describe(right)+" in this namespace yourself, and so cannot grant it"))
				break
			}
		}
	}
	return verdict, nil
}

func malformed(rules []rbacv1.PolicyRule, namespaced bool) (problems field.ErrorList) {
	for i, rule := range rules {
		path := rulesPath.Index(i)
		switch {
		case len(rule.Verbs) == 0:
			problems = append(problems, field.Required(path.Child("verbs"), "name at least one, such as get"))
		case len(rule.NonResourceURLs) > 0 && (namespaced || len(rule.Resources) > 0):
			problems = append(problems, field.Forbidden(path.Child("nonResourceURLs"), "cannot be limited to a namespace or mixed with resources; remove it"))
		case len(rule.NonResourceURLs) > 0:
		case len(rule.APIGroups) == 0:
			problems = append(problems, field.Required(path.Child("apiGroups"), `name at least one; the core group is ""`))
		case len(rule.Resources) == 0:
			problems = append(problems, field.Required(path.Child("resources"), "name at least one, such as configmaps"))
		}
	}
	return problems
}

func beyondLimits(rules, limits []rbacv1.PolicyRule) (problems field.ErrorList) {
	rights := 0
	for i, rule := range rules {
		if rights += len(rule.Verbs) * len(rule.APIGroups) * len(rule.Resources) * max(len(rule.ResourceNames), 1); rights > maxRights {
			return append(problems, field.Forbidden(rulesPath, fmt.Sprintf("more than %d combinations of verb, group, resource and name; split the resource", maxRights)))
		}
		if covered, beyond := validation.Covers(limits, []rbacv1.PolicyRule{rule}); !covered {
			problems = append(problems, field.Forbidden(rulesPath.Index(i), "the limits do not allow "+describe(beyond[0])+"; they allow reading events, ConfigMaps and Cluster API objects"))
		}
	}
	return problems
}

// actionOf takes a rule with one of each, as BreakdownRule gives them.
func actionOf(right rbacv1.PolicyRule, namespace string) authorizationv1.ResourceAttributes {
	resource, subresource, _ := strings.Cut(right.Resources[0], "/")
	return authorizationv1.ResourceAttributes{
		Namespace: namespace, Verb: right.Verbs[0], Group: right.APIGroups[0],
		Resource: resource, Subresource: subresource, Name: strings.Join(right.ResourceNames, ""),
	}
}

func describe(right rbacv1.PolicyRule) string {
	resource := strings.TrimSuffix(strings.Join(right.Resources, "")+"."+strings.Join(right.APIGroups, ""), ".")
	return fmt.Sprintf("%q", right.Verbs[0]+" "+resource)
}
