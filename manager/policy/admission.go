package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
)

func (r reconciler) check(ctx context.Context, policy, _ *infrav1.NestedPolicy) (admit.Verdict, error) {
	spec := policy.Spec
	verdict := admit.Verdict{Problems: slices.Concat(
		metav1validation.ValidateLabelSelector(&spec.NamespaceSelector, metav1validation.LabelSelectorValidationOptions{},
			specPath.Child("namespaceSelector")),
		CheckQuota(specPath.Child("limits", "quota"), spec.Limits.Quota),
		CheckPlacement(specPath.Child("enforce", "workloads"), spec.Enforce.Workloads.Placement),
		CheckPlacement(specPath.Child("enforce", "controlPlane"), spec.Enforce.ControlPlane),
		checkProxy(specPath.Child("enforce", "proxy"), spec.Enforce.Proxy),
	)}
	for _, pattern := range Allowing(spec.Limits.Hostnames) {
		if !strings.Contains(pattern, "{cluster}") || !strings.Contains(pattern, "{namespace}") {
			verdict.Warnings = append(verdict.Warnings, fmt.Sprintf(
				"spec.limits.hostnames: without {cluster} and {namespace}, a name under %q goes to whichever tenant asks first", pattern))
		}
	}
	for i, ref := range spec.Enforce.Addons {
		var addon addonsv1.NestedAddon
		err := r.host.Get(ctx, client.ObjectKey{Namespace: string(ref.Namespace), Name: ref.Name}, &addon)
		if err != nil || addon.Spec.Baseline == nil {
			verdict.Warnings = append(verdict.Warnings,
				fmt.Sprintf("spec.enforce.addons[%d]: there is no NestedAddon %s with spec.baseline yet", i, ref))
		}
	}
	if len(spec.Limits.Gateways) > 0 && len(spec.Limits.Hostnames) == 0 {
		verdict.Warnings = append(verdict.Warnings, "spec.limits.gateways: no route is allowed until spec.limits.hostnames has a name")
	}
	tie, err := r.whyTied(ctx, policy)
	if tie != "" {
		verdict.Warnings = append(verdict.Warnings, "spec.priority: "+tie)
	}
	return verdict, err
}
