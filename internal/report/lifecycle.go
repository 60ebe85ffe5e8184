package report

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/tenant"
)

// Finalizer holds each of Nestling's resources until what it made is gone.
const Finalizer = tenant.Domain + "/cleanup"

// Lifecycle is what one controller does for one object.
type Lifecycle struct {
	Object Object
	// Cluster is the object's Cluster, or nil if it has none.
	Cluster *clusterv1.Cluster
	// ClusterName, if set, is kept in the label by which Cluster API's tools find a cluster's objects.
	ClusterName string
	// Summary is the condition that sums up the object.
	Summary string
	// Ensure brings about the spec.
	Ensure func(context.Context, *Pass)
	// Cleanup undoes it. The object goes once it returns nil.
	Cleanup func(context.Context) error
	// WhilePaused, if set, is the little that goes on during a pause.
	WhilePaused func(context.Context, *Pass) error
}

// Reconcile runs a lifecycle's next part unless the object is paused, and saves a changed status.
func (r *Reporter) Reconcile(ctx context.Context, l Lifecycle) (reconcile.Result, error) {
	paused, deleting := l.pausedCondition(), l.Object.GetDeletionTimestamp() != nil
	active := paused.Status == metav1.ConditionFalse
	if active && !deleting {
		if err := patch.Edit(ctx, r.host, l.Object, l.adopt, patch.Locked); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	before := l.Object.DeepCopyObject().(client.Object)
	conditions.Set(l.Object, paused)
	pass := &Pass{object: l.Object, clock: r.clock}
	switch {
	case active && deleting:
		err := l.Cleanup(ctx)
		if err == nil {
			r.backoff.Forget(l.Object.GetUID())
			return reconcile.Result{}, patch.RemoveFinalizer(ctx, r.host, l.Object, Finalizer)
		}
		pass.Record(l.Summary, err)
	case active:
		l.Ensure(ctx, pass)
	case l.WhilePaused != nil:
		pass.FailUnlessWaiting(l.WhilePaused(ctx, pass))
	}
	if err := patch.Status(ctx, r.host, before, l.Object); err != nil {
		pass.Fail(fmt.Errorf("save the status: %w", err))
	}
	return r.result(ctx, pass), nil
}

// FailUnlessWaiting is Fail for a step that has no condition in which to say what it waits for.
func (p *Pass) FailUnlessWaiting(err error) {
	if !IsWaiting(err) {
		p.Fail(err)
	}
}

func (l Lifecycle) pausedCondition() metav1.Condition {
	paused := metav1.Condition{Type: clusterv1.PausedCondition, Status: metav1.ConditionTrue, Reason: clusterv1.PausedReason}
	switch {
	case annotations.HasPaused(l.Object):
		paused.Message = "it has the " + clusterv1.PausedAnnotation + " annotation"
	case l.Cluster != nil && annotations.IsPaused(l.Cluster, l.Cluster):
		paused.Message = "its Cluster is paused"
	default:
		paused.Status, paused.Reason = metav1.ConditionFalse, clusterv1.NotPausedReason
	}
	return paused
}

func (l Lifecycle) adopt() {
	controllerutil.AddFinalizer(l.Object, Finalizer)
	if l.ClusterName != "" && len(validation.IsValidLabelValue(l.ClusterName)) == 0 {
		l.Object.SetLabels(labels.Merge(l.Object.GetLabels(), labels.Set{clusterv1.ClusterNameLabel: l.ClusterName}))
	}
}
