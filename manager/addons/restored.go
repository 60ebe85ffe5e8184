package addons

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/addons/internal/chart"
	"nestling.example/nestling/manager/addons/internal/inventory"
	"nestling.example/nestling/manager/addons/internal/neighbours"
	"nestling.example/nestling/manager/addons/internal/prune"
)

// departed removes, each time a control plane starts, the addons that have left it and that a restore has brought back.
type departed struct{ addons *reconciler }

func registerDeparted(manager ctrl.Manager, addons *reconciler) error {
	r := departed{addons}
	isRecord := predicate.NewPredicateFuncs(func(record client.Object) bool { return record.GetLabels()[prune.DepartureLabel] != "" })
	restarts := predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
		before, after := update.ObjectOld.(*controlplanev1.NestedControlPlane), update.ObjectNew.(*controlplanev1.NestedControlPlane)
		return isAvailable(before) != isAvailable(after) || !before.Status.LastRestoreTime.Equal(&after.Status.LastRestoreTime)
	}}
	return ctrl.NewControllerManagedBy(manager).Named("departed-addons").For(&corev1.ConfigMap{}, builder.WithPredicates(isRecord)).
		Watches(&controlplanev1.NestedControlPlane{}, handler.EnqueueRequestsFromMapFunc(r.recordsOf), builder.WithPredicates(restarts)).
		Complete(addons.host.InScope(r))
}

func isAvailable(plane *controlplanev1.NestedControlPlane) bool {
	return conditions.IsTrue(plane, clusterv1.AvailableCondition)
}

func (r departed) recordsOf(ctx context.Context, plane client.Object) (requests []reconcile.Request) {
	var records corev1.ConfigMapList
	marks := client.MatchingLabels{prune.DepartureLabel: "true", clusterv1.ClusterNameLabel: clusters.OwnerTenant(plane).Name}
	_ = r.addons.host.List(ctx, &records, client.InNamespace(plane.GetNamespace()), marks) // It reads the cache.
	for _, record := range records.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&record)})
	}
	return requests
}

func (r departed) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	host, record := r.addons.host, &corev1.ConfigMap{}
	if err := host.Get(ctx, request.NamespacedName, record); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	cluster, err := clusters.Living(ctx, host, clusters.OwnerTenant(record))
	if cluster == nil || !metav1.IsControlledBy(record, cluster) {
		return ctrl.Result{}, err
	}
	if plane, _ := clusters.ControlPlane(ctx, host, cluster); !isAvailable(plane) {
		return ctrl.Result{}, nil
	}
	if annotations.IsPaused(cluster, cluster) {
		return ctrl.Result{RequeueAfter: remote.DriftInterval}, nil
	}
	left, err := prune.ReadDeparture(record)
	if err != nil {
		return ctrl.Result{}, reconcile.TerminalError(err)
	}
	err = r.remove(ctx, cluster, left)
	if err == nil {
		return ctrl.Result{}, nil
	}
	reason, message := report.Explain(err)
	if reason == addonsv1.ProgressingState || remote.IsYetToAnswer(err) {
		return ctrl.Result{RequeueAfter: progressInterval}, nil
	}
	host.Reporter.Record(ctx, cluster, report.Event{
		Reason: "AddonNotRemoved", IsWarning: true, Related: record,
		Message: "A restore has brought back the addon " + left.Addon + ", and it cannot be removed yet: " + message,
	})
	if report.IsWaiting(err) {
		return ctrl.Result{RequeueAfter: remote.DriftInterval}, nil
	}
	return ctrl.Result{}, err
}

// remove does nothing if the cluster lacks the addon's inventory, or has been given an addon of that name again.
func (r departed) remove(ctx context.Context, cluster *clusterv1.Cluster, left prune.Departure) error {
	owner := inventory.Owner{ID: left.Addon, Object: cluster}
	if others := (neighbours.Neighbours{Host: r.addons.host, Cluster: cluster, Self: owner}); !others.IsAbandoned(ctx, owner.ID) {
		return nil
	}
	return r.addons.pool.Use(ctx, cluster, func(ctx context.Context, connection *remote.Connection) error {
		// The suffix sets Helm's Job apart from that of a new addon of this name.
		pruner := r.addons.newPruner(cluster, connection, owner, chart.JobName(owner.ID, cluster.Name+"/departed"))
		if _, err := pruner.Inventory.Load(ctx); err != nil {
			return err
		}
		if err := pruner.Repeat(ctx, left); err != nil {
			return err
		}
		return pruner.Inventory.Delete(ctx, connection.API)
	})
}
