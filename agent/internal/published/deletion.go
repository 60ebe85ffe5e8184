package published

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	admissionapply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	"k8s.io/client-go/dynamic"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

func removeCopy(ctx context.Context, api objects.API[object], host object, policy metav1.DeletionPropagation) error {
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(host.GetUID())), PropagationPolicy: &policy}
	return client.IgnoreNotFound(api.Delete(ctx, host.GetName(), options))
}

// reportRefusedDeletion says why in the status too, since a namespace that is being deleted takes no Event.
func reportRefusedDeletion(ctx context.Context, api dynamic.NamespaceableResourceInterface, source object, why error) error {
	conditions, _, _ := unstructured.NestedSlice(source.Object, "status", "conditions")
	isRefusal := func(condition any) bool {
		fields, _ := condition.(map[string]any)
		return fields["type"] == string(translate.SyncedCondition)
	}
	if i := slices.IndexFunc(conditions, isRefusal); i >= 0 && conditions[i].(map[string]any)["message"] == why.Error() {
		return syncerror.Refused(why)
	}
	conditions = append(slices.DeleteFunc(conditions, isRefusal), map[string]any{
		"type": string(translate.SyncedCondition), "status": "False", "reason": translate.RefusedReason, "message": why.Error(),
		"lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
	})
	updated := source.DeepCopy()
	err := unstructured.SetNestedSlice(updated.Object, conditions, "status", "conditions")
	if err == nil {
		_, err = api.Namespace(source.GetNamespace()).UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	}
	return errors.Join(syncerror.Refused(why), err)
}

func policyName(crd string) string { return "nestling-deletion-" + tenant.Hash(crd) }

// holdPropagation keeps the tenant's garbage collector from removing its finalizers before the agent has recorded them.
// Otherwise an agent that was down for a moment would take --cascade=orphan for a deletion of everything.
func holdPropagation(ctx context.Context, api admissionclient.AdmissionregistrationV1Interface, kind tenant.Resource) error {
	const finalizers = "%s.metadata.?finalizers.orValue([])"
	has := func(object, finalizer string) string { return fmt.Sprintf("%q in "+finalizers, finalizer, object) }
	staysUnless := func(finalizer, recorded string) *admissionapply.ValidationApplyConfiguration {
		return admissionapply.Validation().
			WithMessage("the finalizer " + finalizer + " stays until Nestling's agent has seen it; try again").
			WithExpression(fmt.Sprintf("!(%s) || %s || object.metadata.?annotations[?%q].orValue('') %s",
				has("oldObject", finalizer), has("object", finalizer), propagationAnnotation, recorded))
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
	if _, err := api.ValidatingAdmissionPolicies().Apply(ctx, policy, options); err != nil {
		return err
	}
	binding := admissionapply.ValidatingAdmissionPolicyBinding(name).
		WithSpec(admissionapply.ValidatingAdmissionPolicyBindingSpec().WithPolicyName(name).WithValidationActions(admissionv1.Deny))
	_, err := api.ValidatingAdmissionPolicyBindings().Apply(ctx, binding, options)
	return err
}

func releasePropagation(ctx context.Context, api admissionclient.AdmissionregistrationV1Interface, crd string) error {
	err := api.ValidatingAdmissionPolicyBindings().Delete(ctx, policyName(crd), metav1.DeleteOptions{})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	return client.IgnoreNotFound(api.ValidatingAdmissionPolicies().Delete(ctx, policyName(crd), metav1.DeleteOptions{}))
}
