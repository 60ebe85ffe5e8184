package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/tenant"
)

const maxListed = 100

// ownersNamespaces passes the changes that can move a namespace from one policy to another.
// A tenant's host namespace has no clusters.
var ownersNamespaces = builder.WithPredicates(predicate.LabelChangedPredicate{},
	predicate.NewPredicateFuncs(func(namespace client.Object) bool { return namespace.GetLabels()[tenant.Label] == "" }))

// Register adds the controller that writes each policy's status, and the one that records each namespace's policies.
func Register(manager ctrl.Manager, host *owned.Host) error {
	r := reconciler{host}
	err := errors.Join(admit.Register(manager, &infrav1.NestedPolicy{}, r.check), registerRecorder(manager, host))
	if err != nil {
		return err
	}
	enqueuePolicy := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, nested client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: nested.(*infrav1.NestedCluster).Status.PolicyName}}}
	})
	enqueueAll := clusters.EnqueueAll(host, &infrav1.NestedPolicyList{})
	return ctrl.NewControllerManagedBy(manager).For(&infrav1.NestedPolicy{}).
		Watches(&infrav1.NestedPolicy{}, enqueueAll, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, enqueueAll, ownersNamespaces).
		Watches(&infrav1.NestedCluster{}, enqueuePolicy, clusters.IgnoreUsage).
		Complete(reconcile.AsReconciler(host, r))
}

// Watch has a controller reconcile the objects of a list's kind whose policy may have changed.
func Watch(controller *builder.Builder, host client.Client, kind client.ObjectList) *builder.Builder {
	return controller.
		Watches(&corev1.ConfigMap{}, clusters.EnqueueInsideByLabel(host, kind, recordLabel), onlyRecords).
		Watches(&infrav1.NestedPolicy{}, clusters.EnqueueAll(host, kind), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, clusters.EnqueueInside(host, kind), builder.WithPredicates(predicate.LabelChangedPredicate{}))
}

// reconciler writes a policy's status.
type reconciler struct{ host *owned.Host }

func (r reconciler) Reconcile(ctx context.Context, policy *infrav1.NestedPolicy) (ctrl.Result, error) {
	var all infrav1.NestedClusterList
	tie, err := r.whyTied(ctx, policy)
	if err := errors.Join(err, r.host.List(ctx, &all, client.UnsafeDisableDeepCopy)); err != nil {
		return ctrl.Result{}, err
	}
	before := baseForPatch(policy)
	setStatus(policy, tie, all.Items)
	// A conflict means that the cache is behind, and its next event brings another pass.
	if err := patch.Status(ctx, r.host, before, policy, patch.Locked); !apierrors.IsConflict(err) {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, nil
}

// baseForPatch returns a copy of a policy. If that has no status yet, its count is one that no policy has, so that the first
// patch also writes a count of zero.
func baseForPatch(policy *infrav1.NestedPolicy) *infrav1.NestedPolicy {
	base := policy.DeepCopy()
	if base.Status.ObservedGeneration == 0 {
		base.Status.Clusters = -1
	}
	return base
}

func (r reconciler) whyTied(ctx context.Context, policy *infrav1.NestedPolicy) (string, error) {
	var (
		all        infrav1.NestedPolicyList
		namespaces corev1.NamespaceList
	)
	err := errors.Join(r.host.List(ctx, &all, client.UnsafeDisableDeepCopy), r.host.List(ctx, &namespaces, client.UnsafeDisableDeepCopy))
	return whyTied(policy, all.Items, namespaces.Items), err
}

func setStatus(policy *infrav1.NestedPolicy, tie string, all []infrav1.NestedCluster) {
	if tie == "" {
		conditions.Delete(policy, infrav1.TiedCondition)
	} else {
		conditions.Set(policy, metav1.Condition{
			Type: infrav1.TiedCondition, Status: metav1.ConditionTrue, Reason: "SamePriority", Message: tie,
		})
	}
	var exceeding []string
	policy.Status.Clusters = 0
	for _, nested := range all {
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
}
