package access

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
)

// strays revokes the grants whose NestedCredential has gone, each time a control plane becomes available. The manager does that
// before it starts an API server, so this is for one that the host has started by itself, as after a restore of the host.
type strays struct {
	host *owned.Host
	pool *remote.Pool
}

func registerStrays(manager ctrl.Manager, host *owned.Host, pool *remote.Pool) error {
	begins := predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
		return !isActive(update.ObjectOld) && isActive(update.ObjectNew)
	}}
	return ctrl.NewControllerManagedBy(manager).Named("stray-credentials").
		For(&controlplanev1.NestedControlPlane{}, builder.WithPredicates(begins)).Complete(host.InScope(&strays{host, pool}))
}

func isActive(object client.Object) bool {
	plane := object.(*controlplanev1.NestedControlPlane)
	return conditions.IsTrue(plane, clusterv1.AvailableCondition) && !conditions.IsTrue(plane, clusterv1.PausedCondition) &&
		clusters.OwnerTenant(plane).Name != ""
}

func (r *strays) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	plane := &controlplanev1.NestedControlPlane{}
	if err := r.host.Get(ctx, request.NamespacedName, plane); err != nil || !isActive(plane) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	cluster, err := clusters.Living(ctx, r.host, clusters.OwnerTenant(plane))
	if cluster == nil {
		return ctrl.Result{}, err
	}
	if annotations.IsPaused(cluster, plane) {
		return ctrl.Result{RequeueAfter: remote.DriftInterval}, nil
	}
	err = r.pool.Use(ctx, cluster, func(ctx context.Context, connection *remote.Connection) error {
		return r.revoke(ctx, connection.API, cluster)
	})
	if report.IsWaiting(err) {
		// A cluster answers within moments of its start, unless something is wrong with it.
		since := r.host.Clock.Since(conditions.GetLastTransitionTime(plane, clusterv1.AvailableCondition).Time)
		return ctrl.Result{RequeueAfter: min(time.Second+since/2, remote.DriftInterval)}, nil
	}
	return ctrl.Result{}, err
}

func (r *strays) revoke(ctx context.Context, inside client.Client, cluster *clusterv1.Cluster) error {
	accounts, err := grant.List(ctx, inside)
	for _, account := range accounts {
		name, credential := account.Labels[grant.Label], &addonsv1.NestedCredential{}
		readErr := r.host.Live.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: name}, credential)
		if apierrors.IsNotFound(readErr) {
			credential, readErr = nil, nil
		}
		if readErr != nil || !grant.IsStray(&account, clusters.Tenant(cluster), credential) {
			err = errors.Join(err, readErr)
			continue
		}
		if _, err := (grant.Grant{Cluster: inside, Name: name}).Revoke(ctx); err != nil {
			return err
		}
		r.host.Reporter.Record(ctx, cluster, report.Event{
			Reason: "Revoked", Message: "Revoked the access of " + name + ", whose NestedCredential is gone", Related: &account,
		})
	}
	return err
}
