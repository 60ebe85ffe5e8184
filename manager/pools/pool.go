// Package pools has the controllers of NestedPool and NestedCheckout. A cluster that waits is owned by its pool. One write,
// with a precondition, takes it from the pool and marks it for a checkout, so no cluster is ever given out twice.
package pools

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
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

const (
	// templateAnnotation is a hash of the template that a Cluster comes from.
	templateAnnotation = tenant.Domain + "/template"
)

type pools struct {
	host            *owned.Host
	discovery       *discovery.DiscoveryClient
	imageRepository string
}

// Register adds both controllers to a manager.
func Register(manager ctrl.Manager, host *owned.Host, served *discovery.DiscoveryClient, imageRepository string) error {
	p, c := &pools{host, served, imageRepository}, &checkouts{host}
	wakePools := clusters.EnqueueAll(host, &infrav1.NestedPoolList{})
	wakeHolder := handler.EnqueueRequestsFromMapFunc(c.holderOf)
	return errors.Join(
		admit.Register(manager, &infrav1.NestedPool{}, p.check),
		admit.Register(manager, &infrav1.NestedCheckout{}, c.check),
		ctrl.NewControllerManagedBy(manager).For(&infrav1.NestedPool{}).Owns(&clusterv1.Cluster{}).
			Watches(&infrav1.NestedCluster{}, wakePools, clusters.IgnoreUsage).Watches(&controlplanev1.NestedControlPlane{}, wakePools).
			Watches(&addonsv1.NestedAddon{}, wakePools).Complete(host.InScope(p)),
		ctrl.NewControllerManagedBy(manager).For(&infrav1.NestedCheckout{}).Owns(&corev1.Secret{}).
			Watches(&infrav1.NestedPool{}, handler.EnqueueRequestsFromMapFunc(c.waitingFor)).
			Watches(&clusterv1.Cluster{}, wakeHolder).Watches(&corev1.Secret{}, wakeHolder).Complete(host.InScope(c)))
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
			spares, err := sparesOf(ctx, p.host.Live, pool)
			return errors.Join(err, discard(ctx, p.host, spares...))
		},
	})
}

// sparesOf returns the clusters that wait in a pool, oldest first.
func sparesOf(ctx context.Context, host client.Reader, pool *infrav1.NestedPool) ([]clusterv1.Cluster, error) {
	var all clusterv1.ClusterList
	err := host.List(ctx, &all, client.InNamespace(pool.Namespace), client.MatchingLabels{clusters.PoolLabel: pool.Name})
	slices.SortFunc(all.Items, func(a, b clusterv1.Cluster) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return slices.DeleteFunc(all.Items, func(cluster clusterv1.Cluster) bool { return !isSpare(&cluster, pool) }), err
}

func isSpare(cluster *clusterv1.Cluster, pool *infrav1.NestedPool) bool {
	return metav1.IsControlledBy(cluster, pool) && cluster.Labels[clusters.CheckoutLabel] == "" && cluster.DeletionTimestamp == nil
}

// isSurplus reports whether a pool that has kept so many older clusters deletes one that has this problem.
func isSurplus(spare *clusterv1.Cluster, pool *infrav1.NestedPool, kept int, problem error) bool {
	return spare.Annotations[templateAnnotation] != templateHash(pool) || kept == int(pool.Spec.Size) || errors.Is(problem, errSpent)
}

// fill returns nil if the pool is full.
func (p *pools) fill(ctx context.Context, pool *infrav1.NestedPool) error {
	size := int(pool.Spec.Size)
	spares, err := sparesOf(ctx, p.host, pool)
	if len(spares) != size {
		spares, err = sparesOf(ctx, p.host.Live, pool) // The cache may lack what the last pass has done.
	}
	if err != nil {
		return err
	}
	var (
		kept, ready int
		cause       error
	)
	for _, spare := range spares {
		problem := whyUnready(ctx, p.host, &spare)
		if isSurplus(&spare, pool, kept, problem) {
			cause = cmp.Or(cause, discard(ctx, p.host, spare))
			continue
		}
		kept++
		if problem == nil {
			ready++
		} else {
			cause = cmp.Or(cause, report.Waiting("Filling", "the cluster %s is not ready: %v", spare.Name, problem))
			err = errors.Join(err, p.complete(ctx, pool, &spare))
		}
	}
	pool.Status.ReadyClusters = new(int32(ready))
	for ; kept < size && err == nil; kept++ {
		err, cause = p.add(ctx, pool), cmp.Or(cause, report.Waiting("Filling", "a new cluster is starting"))
	}
	return cmp.Or(err, cause)
}

// discard fails for a cluster that has changed, as one has that was just checked out.
func discard(ctx context.Context, host *owned.Host, all ...clusterv1.Cluster) (err error) {
	for _, cluster := range all {
		if held := refusePaused(ctx, host.Live, &cluster); held != nil {
			err = cmp.Or(err, held)
			continue
		}
		unchanged := client.Preconditions{ResourceVersion: &cluster.ResourceVersion}
		err = cmp.Or(client.IgnoreNotFound(host.Delete(ctx, &cluster, unchanged)), err)
	}
	return err
}

// refusePaused returns nil unless a cluster or one of its parts is paused. A part that is missing pauses nothing.
func refusePaused(ctx context.Context, host client.Reader, cluster *clusterv1.Cluster) error {
	nested, nestedErr := clusters.Infrastructure(ctx, host, cluster)
	plane, planeErr := clusters.ControlPlane(ctx, host, cluster)
	if annotations.IsPaused(cluster, cluster) || annotations.HasPaused(nested) || annotations.HasPaused(plane) {
		return report.Waiting("ClusterPaused", "the cluster %s is to be deleted, but it or one of its parts is paused", cluster.Name)
	}
	return errors.Join(slices.DeleteFunc([]error{nestedErr, planeErr}, report.IsWaiting)...)
}
