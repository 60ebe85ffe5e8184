package webhooks

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/tenant"
)

const exemptionName = tenant.Domain + "/restarting"

// webhook is what a tenant's mutating and validating webhooks have in common.
type webhook struct {
	service       *admissionv1.ServiceReference
	rules         []admissionv1.RuleWithOperations
	failurePolicy *admissionv1.FailurePolicyType
	// conditions points into a copy of the configuration, which save then writes.
	conditions *[]admissionv1.MatchCondition
	save       func(context.Context) error
}

// blocksPods reports whether the webhook is served from the tenant, and could keep its own pods from being made.
func (w webhook) blocksPods() bool {
	return w.service != nil && ptr.Deref(w.failurePolicy, admissionv1.Fail) == admissionv1.Fail &&
		slices.ContainsFunc(w.rules, func(rule admissionv1.RuleWithOperations) bool {
			return slices.ContainsFunc(rule.Resources, func(resource string) bool {
				resource, _, _ = strings.Cut(resource, "/")
				return resource == "pods" || resource == "*"
			})
		})
}

// exemption returns the expression by which the webhook is passed over now, if there is one.
func (w webhook) exemption() string {
	if i := slices.IndexFunc(*w.conditions, isExemption); i >= 0 {
		return (*w.conditions)[i].Expression
	}
	return ""
}

// setExemption replaces that expression. An empty one removes it.
func (w webhook) setExemption(expression string) {
	*w.conditions = slices.DeleteFunc(*w.conditions, isExemption)
	if expression != "" {
		*w.conditions = append(*w.conditions, admissionv1.MatchCondition{Name: exemptionName, Expression: expression})
	}
}

func isExemption(condition admissionv1.MatchCondition) bool { return condition.Name == exemptionName }

// exemptionFor returns a match condition that keeps from a webhook only what it takes to start these Services' pods:
// those pods themselves, and what the agent and the controller manager write in their own names.
func exemptionFor(id tenant.ID, needed []*corev1.Service) string {
	var selectors []string
	for _, service := range needed {
		selector := fmt.Sprintf("request.namespace == %q", service.Namespace)
		for _, key := range slices.Sorted(maps.Keys(service.Spec.Selector)) {
			selector += fmt.Sprintf(" && %q in labels && labels[%[1]q] == %q", key, service.Spec.Selector[key])
		}
		if len(service.Spec.Selector) > 0 {
			selectors = append(selectors, selector)
		}
	}
	slices.Sort(selectors)
	return fmt.Sprintf(`!(request.userInfo.username in [%q, %q] || request.resource.resource == "pods" && `+
		`[(object == null ? oldObject : object).?metadata.?labels.orValue({})].exists(labels, %s))`,
		id, user.KubeControllerManager, strings.Join(slices.Compact(selectors), " || "))
}
