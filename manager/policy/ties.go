package policy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
)

// whyTied describes a policy's first tie, or returns nothing. Two policies can tie if they have the same priority and
// pick the same namespace. They do if they enforce different values, or if both set limits and no higher policy sets any there.
func whyTied(one *infrav1.NestedPolicy, all []infrav1.NestedPolicy, namespaces []corev1.Namespace) string {
	var (
		own    = selectorOf(one)
		higher []labels.Selector
		ties   []string
	)
	picked := slices.DeleteFunc(slices.Clone(namespaces), func(namespace corev1.Namespace) bool {
		return namespace.Labels[tenant.Label] != "" || !own.Matches(labels.Set(namespace.Labels))
	})
	for _, other := range all {
		if other.Name != one.Name && other.Spec.Priority > one.Spec.Priority && setsLimits(other) {
			higher = append(higher, selectorOf(&other))
		}
	}
	for _, other := range all {
		if other.Name == one.Name || other.Spec.Priority != one.Spec.Priority {
			continue
		}
		theirs, disagrees := selectorOf(&other), disagree(one.Spec.Enforce, other.Spec.Enforce)
		for _, namespace := range picked {
			picks := func(selector labels.Selector) bool { return selector.Matches(labels.Set(namespace.Labels)) }
			if picks(theirs) && (disagrees || setsLimits(*one) && setsLimits(other) && !slices.ContainsFunc(higher, picks)) {
				const tie = "NestedPolicy %q has the same priority, and also picks the namespace %q"
				ties = append(ties, fmt.Sprintf(tie, other.Name, namespace.Name))
			}
		}
	}
	if len(ties) == 0 {
		return ""
	}
	return slices.Min(ties) + "; only one of them decides, so change a priority or put all limits into one policy"
}
