package published

import (
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	admissionapply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/tenant"
)

func policyName(crd string) string { return "nestling-deletion-" + tenant.Hash(crd) }

// holdPropagation keeps the tenant's garbage collector from removing its finalizers before the agent has recorded them.
// Otherwise an agent that was down for a moment would take --cascade=orphan for a deletion of everything.
func holdPropagation(ctx context.Context, inTenant admissionclient.AdmissionregistrationV1Interface, kind tenant.Resource) error {
	const finalizers = "%s.metadata.?finalizers.orValue([])"
	has := func(object, finalizer string) string { return fmt.Sprintf("%q in "+finalizers, finalizer, object) }
	staysUnless := func(finalizer, recorded string) *admissionapply.ValidationApplyConfiguration {
		return admissionapply.Validation().
			WithMessage("the finalizer " + finalizer + " stays until Nestling's agent has seen it; try again").
			WithExpression(fmt.Sprintf("!(%s) || %s || object.metadata.?annotations[?%q].orValue('') %s",
				has("oldObject", finalizer), has("object", finalizer), copier.PropagationAnnotation, recorded))
	}
	updates := admissionapply.NamedRuleWithOperations().WithOperations(admissionv1.Update).
		WithAPIGroups(kind.Group).WithAPIVersions("*").WithResources(kind.Plural)
	isHeld := admissionapply.MatchCondition().WithName("held-by-the-agent").
		WithExpression("has(oldObject.metadata.deletionTimestamp) && " + has("object", objects.HostFinalizer))
	name, options := policyName(kind.Name()), metav1.ApplyOptions{FieldManager: fieldManager, Force: true}
	policy := admissionapply.ValidatingAdmissionPolicy(name).WithSpec(admissionapply.ValidatingAdmissionPolicySpec().
		WithMatchConstraints(admissionapply.MatchResources().WithResourceRules(updates)).WithMatchConditions(isHeld).
		WithValidations(staysUnless(metav1.FinalizerOrphanDependents, "== 'Orphan'"),
			staysUnless(metav1.FinalizerDeleteDependents, "!= ''")))
	if _, err := inTenant.ValidatingAdmissionPolicies().Apply(ctx, policy, options); err != nil {
		return err
	}
	binding := admissionapply.ValidatingAdmissionPolicyBinding(name).
		WithSpec(admissionapply.ValidatingAdmissionPolicyBindingSpec().WithPolicyName(name).WithValidationActions(admissionv1.Deny))
	_, err := inTenant.ValidatingAdmissionPolicyBindings().Apply(ctx, binding, options)
	return err
}

func releasePropagation(ctx context.Context, inTenant admissionclient.AdmissionregistrationV1Interface, crd string) error {
	err := inTenant.ValidatingAdmissionPolicyBindings().Delete(ctx, policyName(crd), metav1.DeleteOptions{})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	return client.IgnoreNotFound(inTenant.ValidatingAdmissionPolicies().Delete(ctx, policyName(crd), metav1.DeleteOptions{}))
}
