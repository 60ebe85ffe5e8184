package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

const maxListed = 100

// ownersNamespaces passes the changes that can move a namespace from one policy to another. A tenant's own has no clusters.
var ownersNamespaces = builder.WithPredicates(predicate.LabelChangedPredicate{},
	predicate.NewPredicateFuncs(func(namespace client.Object) bool { return namespace.GetLabels()[tenant.Label] == "" }))

// Register adds the controller that writes each policy's status, and the one that records each namespace's policies.
func Register(manager ctrl.Manager, host *owned.Host) error {
	err := errors.Join(admit.Register(manager, &infrav1.NestedPolicy{}, tally{host}.check), registerRecorder(manager, host))
	if err != nil {
		return err
	}
	wakePolicy := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, nested client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: nested.(*infrav1.NestedCluster).Status.PolicyName}}}
	})
	enqueueAll := clusters.EnqueueAll(host, &infrav1.NestedPolicyList{})
	return ctrl.NewControllerManagedBy(manager).For(&infrav1.NestedPolicy{}).
		Watches(&infrav1.NestedPolicy{}, enqueueAll, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, enqueueAll, ownersNamespaces).
		Watches(&infrav1.NestedCluster{}, wakePolicy, clusters.IgnoreUsage).
		Complete(reconcile.AsReconciler(host, tally{host}))
}

// Watch wakes a controller for the objects of a list's kind whose policy may have changed.
func Watch(controller *builder.Builder, host client.Client, kind client.ObjectList) *builder.Builder {
	return controller.
		Watches(&corev1.ConfigMap{}, clusters.EnqueueInsideByLabel(host, kind, recordLabel), onlyRecords).
		Watches(&infrav1.NestedPolicy{}, clusters.EnqueueAll(host, kind), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, clusters.EnqueueInside(host, kind), builder.WithPredicates(predicate.LabelChangedPredicate{}))
}

func (t tally) check(ctx context.Context, policy, _ *infrav1.NestedPolicy) (admit.Verdict, error) {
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
		if t.Get(ctx, client.ObjectKey{Namespace: string(ref.Namespace), Name: ref.Name}, &addon) != nil || addon.Spec.Baseline == nil {
			verdict.Warnings = append(verdict.Warnings,
				fmt.Sprintf("spec.enforce.addons[%d]: there is no NestedAddon %s with spec.baseline yet", i, ref))
		}
	}
	if len(spec.Limits.Gateways) > 0 && len(spec.Limits.Hostnames) == 0 {
		verdict.Warnings = append(verdict.Warnings, "spec.limits.gateways: no route is allowed until spec.limits.hostnames has a name")
	}
	tie, err := t.whyTied(ctx, policy)
	if tie != "" {
		verdict.Warnings = append(verdict.Warnings, "spec.priority: "+tie)
	}
	return verdict, err
}

type tally struct{ client.Client }

func (t tally) whyTied(ctx context.Context, policy *infrav1.NestedPolicy) (string, error) {
	var (
		all        infrav1.NestedPolicyList
		namespaces corev1.NamespaceList
	)
	err := errors.Join(t.List(ctx, &all, client.UnsafeDisableDeepCopy), t.List(ctx, &namespaces, client.UnsafeDisableDeepCopy))
	return whyTied(policy, all.Items, namespaces.Items), err
}

func (t tally) Reconcile(ctx context.Context, policy *infrav1.NestedPolicy) (ctrl.Result, error) {
	var all infrav1.NestedClusterList
	tie, err := t.whyTied(ctx, policy)
	if err := errors.Join(err, t.List(ctx, &all, client.UnsafeDisableDeepCopy)); err != nil {
		return ctrl.Result{}, err
	}
	before := policy.DeepCopy()
	if tie == "" {
		conditions.Delete(policy, infrav1.TiedCondition)
	} else {
		conditions.Set(policy, metav1.Condition{
			Type: infrav1.TiedCondition, Status: metav1.ConditionTrue, Reason: "SamePriority", Message: tie,
		})
	}
	var exceeding []string
	policy.Status.Clusters = 0
	for _, nested := range all.Items {
		if nested.Status.PolicyName != policy.Name {
			continue
		}
		policy.Status.Clusters++
		// A paused cluster gets no new baseline, and its control plane stays where it is.
		if conditions.IsTrue(&nested, clusterv1.PausedCondition) || conditions.IsFalse(&nested, infrav1.WithinPolicyCondition) {
			exceeding = append(exceeding, client.ObjectKey(clusters.OwnerTenant(&nested)).String())
		}
	}
	slices.Sort(exceeding)
	satisfied := metav1.Condition{Type: infrav1.SatisfiedCondition, Status: metav1.ConditionTrue, Reason: infrav1.SatisfiedCondition}
	if len(exceeding) > 0 {
		satisfied.Status, satisfied.Reason = metav1.ConditionFalse, "Exceeded"
		satisfied.Message = fmt.Sprintf("%d of its clusters exceed it, are paused or keep a policy that has gone, the first being %s",
			len(exceeding), exceeding[0])
	}
	conditions.Set(policy, satisfied)
	policy.Status.ObservedGeneration, policy.Status.ExceededBy = policy.Generation, exceeding[:min(len(exceeding), maxListed)]
	if equality.Semantic.DeepEqual(before.Status, policy.Status) {
		return ctrl.Result{}, nil
	}
	// After a conflict, the change that the cache lacks brings another pass.
	if err := t.Status().Update(ctx, policy); !apierrors.IsConflict(err) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return ctrl.Result{}, nil
}
