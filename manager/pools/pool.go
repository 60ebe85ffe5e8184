// Package pools has the controllers of NestedPool and NestedCheckout. A cluster that waits is owned by its pool. One write,
// with a precondition, takes it from the pool and marks it for a checkout, so no cluster is ever given out twice.
package pools

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// templateAnnotation is a hash of the template that a Cluster comes from.
const templateAnnotation = tenant.Domain + "/template"

type pools struct {
	host            *owned.Host
	discovery       *discovery.DiscoveryClient
	imageRepository string
}

// Register adds both controllers to a manager.
func Register(manager ctrl.Manager, host *owned.Host, served *discovery.DiscoveryClient, imageRepository string) error {
	p, c := &pools{host, served, imageRepository}, &checkouts{host}
	enqueuePools := clusters.EnqueueAll(host, &infrav1.NestedPoolList{})
	enqueueHolder := handler.EnqueueRequestsFromMapFunc(c.holderOf)
	return errors.Join(
		admit.Register(manager, &infrav1.NestedPool{}, p.check),
		admit.Register(manager, &infrav1.NestedCheckout{}, c.check),
		ctrl.NewControllerManagedBy(manager).For(&infrav1.NestedPool{}).Owns(&clusterv1.Cluster{}).
			Watches(&infrav1.NestedCluster{}, enqueuePools, clusters.IgnoreUsage).
			Watches(&controlplanev1.NestedControlPlane{}, enqueuePools).
			Watches(&addonsv1.NestedAddon{}, enqueuePools).Complete(host.InScope(p)),
		ctrl.NewControllerManagedBy(manager).For(&infrav1.NestedCheckout{}).Owns(&corev1.Secret{}).
			Watches(&infrav1.NestedPool{}, handler.EnqueueRequestsFromMapFunc(c.waitingFor)).
			Watches(&clusterv1.Cluster{}, enqueueHolder).Watches(&corev1.Secret{}, enqueueHolder).Complete(host.InScope(c)))
}

func (p *pools) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	pool := &infrav1.NestedPool{}
	if err := p.host.Get(ctx, request.NamespacedName, pool); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return p.host.Reporter.Reconcile(ctx, report.Lifecycle{
		Object: pool, Summary: clusterv1.ReadyCondition,
		Ensure: func(ctx context.Context, pass *report.Pass) {
			pool.Status.ObservedGeneration = pool.Generation
			pass.Record(clusterv1.ReadyCondition, p.fill(ctx, pool))
		},
		Cleanup: func(ctx context.Context) error {
			waiting, err := waitingIn(ctx, p.host.Live, pool)
			return errors.Join(err, discard(ctx, p.host, waiting...))
		},
	})
}

// fill deletes the spares that the pool does not want, and makes those that it lacks. It returns nil if all are ready.
func (p *pools) fill(ctx context.Context, pool *infrav1.NestedPool) error {
	size := int(pool.Spec.Size)
	waiting, err := waitingIn(ctx, p.host, pool)
	if len(waiting) != size {
		waiting, err = waitingIn(ctx, p.host.Live, pool) // The cache may lack what the last pass has done.
	}
	if err != nil {
		return err
	}
	kept, surplus := sortOut(pool, inspect(ctx, p.host, waiting))
	undeleted := discard(ctx, p.host, surplus...)
	unready := slices.DeleteFunc(slices.Clone(kept), func(s spare) bool { return s.whyUnready() == nil })
	pool.Status.ReadyClusters = new(int32(len(kept) - len(unready)))
	for _, s := range unready {
		err = errors.Join(err, p.complete(ctx, pool, s.cluster))
	}
	for count := len(kept); count < size && err == nil; count++ {
		err = p.add(ctx, pool)
	}
	switch {
	case err != nil:
		return err
	case undeleted != nil:
		return undeleted
	case len(unready) > 0:
		return report.Waiting("Filling", "the cluster %s is not ready: %v", unready[0].cluster.Name, unready[0].whyUnready())
	case len(kept) < size:
		return report.Waiting("Filling", "a new cluster is starting")
	}
	return nil
}

// sortOut keeps the first spares that the pool wants, up to its size.
func sortOut(pool *infrav1.NestedPool, spares []spare) (kept []spare, surplus []clusterv1.Cluster) {
	for _, s := range spares {
		if s.isWanted(pool) && len(kept) < int(pool.Spec.Size) {
			kept = append(kept, s)
		} else {
			surplus = append(surplus, *s.cluster)
		}
	}
	return kept, surplus
}
