package policy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
)

// keptOf returns the policies that no longer pick a namespace, cut down to what still applies. Their limits apply until another
// policy with limits picks the namespace, so the built-in limits never replace them. What they enforced applies until any new
// policy picks it.
func keptOf(current, last []infrav1.NestedPolicy) (kept []infrav1.NestedPolicy, keepsLimits bool) {
	kept = slices.DeleteFunc(slices.Clone(last), func(source infrav1.NestedPolicy) bool { return indexOf(current, source.Name) >= 0 })
	keepsLimits = len(kept) > 0 && !slices.ContainsFunc(current, setsLimits) && (len(current) == 0 || slices.ContainsFunc(kept, setsLimits))
	hasNew := slices.ContainsFunc(current, func(source infrav1.NestedPolicy) bool { return indexOf(last, source.Name) < 0 })
	for i := range kept {
		spec := &kept[i].Spec
		if !keepsLimits {
			spec.Limits = infrav1.Limits{}
		}
		if hasNew {
			spec.Enforce = infrav1.Enforcement{}
		}
		// These two waive a protection, which must not outlast the policy.
		if spec.Enforce.NetworkIsolation == infrav1.NetworkIsolationOptional {
			spec.Enforce.NetworkIsolation = ""
		}
		if spec.Enforce.NetworkWait == infrav1.NetworkWaitNever {
			spec.Enforce.NetworkWait = ""
		}
	}
	if !keepsLimits && !slices.ContainsFunc(kept, enforcesAnything) {
		return nil, false
	}
	// A policy of which nothing applies stays listed, so that it does not count as new when it comes back.
	return kept, keepsLimits
}

func enforcesAnything(source infrav1.NestedPolicy) bool {
	return !equality.Semantic.DeepEqual(source.Spec.Enforce, infrav1.Enforcement{})
}

// WhyKept returns nil unless the namespace keeps something of a policy that no longer picks it.
func (p Policy) WhyKept(host *owned.Host, namespace string) error {
	var parts []string
	if p.IsKept {
		parts = append(parts, "the limits of "+p.String())
	}
	for _, source := range p.kept {
		if enforcesAnything(source) {
			parts = append(parts, fmt.Sprintf("what %s enforced", Policy{Name: source.Name}))
		}
	}
	if len(parts) == 0 {
		return nil
	}
	record := recordOf(host, namespace)
	return report.Stalled("PolicyGone", "a policy has been deleted or no longer picks this namespace, so the cluster keeps %s until that "+
		"policy is back or a new one takes its place; the host's admin can release it with `kubectl delete configmap %s -n %s`",
		strings.Join(parts, " and "), record.Name, record.Namespace)
}
