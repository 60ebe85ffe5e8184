package cluster

import (
	"context"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/cluster/internal/endpoint"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/sleep/expiry"
	"nestling.example/nestling/manager/teardown"
)

// A Cluster's deletion that takes longer than this is held up.
const usualDeletion = time.Minute

// Reconcile reads a tenant's resources, and decides whether the tenant is active, counts as paused, or is being deleted.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	nested := &infrav1.NestedCluster{}
	if err := r.host.Get(ctx, request.NamespacedName, nested); err != nil || isManagedElsewhere(nested) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	cluster, owner, err := clusters.OwnerOfPart(ctx, r.host, nested.ObjectMeta, infrav1.NestedClusterKind)
	if err != nil {
		return ctrl.Result{}, err
	}
	t := parts.Tenant{Set: r.host.For(nested, owner), Cluster: cluster, Nested: nested}
	if cluster != nil {
		t.Plane, t.NoPlane = clusters.ControlPlane(ctx, r.host, cluster)
	}
	return r.host.Reporter.Reconcile(ctx, report.Lifecycle{
		Object: nested, Cluster: cluster, Summary: clusterv1.ReadyCondition,
		Ensure:      func(ctx context.Context, pass *report.Pass) { r.whileNotPaused(ctx, pass, t) },
		WhilePaused: func(ctx context.Context, pass *report.Pass) error { return r.asPaused(ctx, pass, t) },
		Cleanup:     func(ctx context.Context) error { return cleanUp(ctx, t) },
	})
}

// isManagedElsewhere honours the annotation managed-by only on a NestedCluster that Nestling has never taken up. On any other it
// would leave the tenant running past its policy.
func isManagedElsewhere(nested *infrav1.NestedCluster) bool {
	return annotations.IsExternallyManaged(nested) && nested.Status.TenantID == "" && !slices.Contains(nested.Finalizers, report.Finalizer)
}

// whileNotPaused still treats a tenant as paused in each state in which its owner could otherwise keep it running past its policy.
func (r *reconciler) whileNotPaused(ctx context.Context, pass *report.Pass, t parts.Tenant) {
	t.Nested.Status.ObservedGeneration = t.Nested.Generation
	switch {
	case t.Cluster == nil:
		pass.FailUnlessWaiting(r.asPaused(ctx, pass, t))
		pass.Record(clusterv1.ReadyCondition, clusters.ErrNoOwner)
	case t.Cluster.DeletionTimestamp != nil:
		if isOnlyStopping(t.Plane) {
			pass.FailUnlessWaiting(vacateEarly(ctx, t))
		} else if r.host.Clock.Since(t.Cluster.DeletionTimestamp.Time) > usualDeletion {
			// A paused part or an owner's finalizer can hold up the deletion for good.
			pass.FailUnlessWaiting(r.asPaused(ctx, pass, t))
		}
		pass.Record(clusterv1.ReadyCondition, report.Waiting("Deleting", "the Cluster is being deleted"))
	default:
		if err := r.asActive(ctx, pass, t); err != nil {
			pass.Record(clusterv1.ReadyCondition, err)
		}
	}
}

// asActive first records on the Cluster what must outlast the NestedCluster: its deletion policy, and a demanded expiry.
func (r *reconciler) asActive(ctx context.Context, pass *report.Pass, t parts.Tenant) error {
	t.Nested.Status.TenantID = string(t.ID())
	if err := teardown.RecordPolicy(ctx, r.host.Client, t.Cluster, t.Nested.Spec.DeletionPolicy); err != nil {
		return err
	}
	limits, err := policy.For(ctx, r.host, t.Nested.Namespace)
	if err != nil {
		return err
	}
	pass.FailUnlessWaiting(expiry.Record(ctx, t.Set, t.Cluster, expiry.Demanded(limits, t.Cluster, t.Nested)))
	isOverdue := awaitDemandedEnd(pass, t, limits)
	// A paused control plane keeps the cluster from being deleted, but not its pods from being stopped.
	if annotations.HasPaused(t.Plane) && !t.Nested.IsDedicated() && isOverdue {
		pass.FailUnlessWaiting(r.asPaused(ctx, pass, t))
		return nil
	}
	return r.reconcile(ctx, pass, t, t.Nested.Status.APIServerIP, false)
}

// asPaused holds a tenant to its policy, and gives it nothing new. It skips one that has never had its API's Service on this
// host, such as one that has just been moved here, since nothing of that tenant can be running.
func (r *reconciler) asPaused(ctx context.Context, pass *report.Pass, t parts.Tenant) error {
	if t.Cluster == nil {
		former, err := formerOwner(ctx, r.host, t.Nested)
		if former == nil {
			return err
		}
		t.Cluster, t.Set = former, r.host.For(t.Nested, clusters.Tenant(former))
		t.Plane, t.NoPlane = clusters.ControlPlane(ctx, r.host, former)
	}
	apiIP, err := endpoint.FindIP(ctx, t)
	if apiIP == "" {
		return err
	}
	t.Nested.Status.APIServerIP = apiIP
	return r.reconcile(ctx, pass, t, apiIP, true)
}

// formerOwner finds a Cluster that its owner has pointed at another NestedCluster.
func formerOwner(ctx context.Context, host client.Reader, nested *infrav1.NestedCluster) (*clusterv1.Cluster, error) {
	var all clusterv1.ClusterList
	err := host.List(ctx, &all, client.InNamespace(nested.Namespace))
	for i := range all.Items {
		if string(clusters.Tenant(&all.Items[i]).ID()) == nested.Status.TenantID {
			return &all.Items[i], nil
		}
	}
	return nil, err
}

// awaitDemandedEnd asks for a pass at the expiry that the policy demands, or reports that this has passed.
func awaitDemandedEnd(pass *report.Pass, t parts.Tenant, limits policy.Policy) (isOverdue bool) {
	demanded := expiry.Demanded(limits, t.Cluster, t.Nested)
	if demanded.IsOver(t.Set.Host.Clock.Now()) {
		return true
	}
	pass.RequeueAt(demanded.End())
	return false
}
