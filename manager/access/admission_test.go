package access

import (
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/api/meta"
)

func rule(verb, group, resource string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verb), APIGroups: []string{group}, Resources: strings.Fields(resource)}
}

func TestACredentialIsRefusedARuleThatWouldGrantNothing(t *testing.T) {
	health := rbacv1.PolicyRule{Verbs: []string{"get"}, NonResourceURLs: []string{"/healthz"}}
	mixed, ungrouped := health, rule("get", "", "pods")
	mixed.Resources, ungrouped.APIGroups = []string{"pods"}, nil
	for name, test := range map[string]struct {
		rule              rbacv1.PolicyRule
		namespaced, hadIt bool
		refused           string
	}{
		"a plain rule":                {rule: rule("get", "", "pods"), namespaced: true},
		"a URL":                       {rule: health},
		"a URL in a namespace":        {rule: health, namespaced: true, refused: "spec.rules[0].nonResourceURLs"},
		"a URL beside resources":      {rule: mixed, refused: "spec.rules[0].nonResourceURLs"},
		"no verb":                     {rule: rule("", "", "pods"), refused: "spec.rules[0].verbs"},
		"no group":                    {rule: ungrouped, refused: "spec.rules[0].apiGroups"},
		"no resource":                 {rule: rule("get", "", ""), refused: "spec.rules[0].resources"},
		"a misspelt verb":             {rule: rule("lsit", "", "pods"), refused: "spec.rules[0].verbs"},
		"one that it had before this": {rule: rule("lsit", "", "pods"), hadIt: true},
	} {
		var old *addonsv1.NestedCredential
		credential := &addonsv1.NestedCredential{Spec: addonsv1.NestedCredentialSpec{Rules: []rbacv1.PolicyRule{test.rule}}}
		if test.namespaced {
			credential.Spec.Namespaces = []meta.NamespaceName{"shop"}
		}
		if test.hadIt {
			old = credential
		}
		verdict, err := checkCredential(t.Context(), credential, old)
		var fields []string
		for _, problem := range verdict.Problems {
			fields = append(fields, problem.Field)
		}
		if err != nil || strings.Join(fields, " ") != test.refused {
			t.Errorf("%s: got %v and %v", name, verdict.Problems, err)
		}
	}
}

func TestTheHostIsAskedForExactlyTheRightThatARuleGives(t *testing.T) {
	type action = authorizationv1.ResourceAttributes
	named := rule("get", "", "secrets")
	named.ResourceNames = []string{"db"}
	for want, right := range map[action]rbacv1.PolicyRule{
		{Namespace: "team", Verb: "list", Group: "apps", Resource: "deployments"}:  rule("list", "apps", "deployments"),
		{Namespace: "team", Verb: "create", Resource: "pods", Subresource: "exec"}: rule("create", "", "pods/exec"),
		{Namespace: "team", Verb: "*", Group: "*", Resource: "*"}:                  rule("*", "*", "*"),
		{Namespace: "team", Verb: "get", Resource: "secrets", Name: "db"}:          named,
	} {
		if got := actionOf(right, "team"); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
