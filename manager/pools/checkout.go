package pools

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/sleep/expiry"
	"nestling.example/nestling/tenant"
)

// holderAnnotation has the namespace and name of a Cluster's checkout.
const holderAnnotation = tenant.Domain + "/checked-out-by"

type checkouts struct{ host *owned.Host }

func poolOf(checkout *infrav1.NestedCheckout) client.ObjectKey {
	ref := checkout.Spec.PoolRef
	return client.ObjectKey{Namespace: cmp.Or(string(ref.Namespace), checkout.Namespace), Name: ref.Name}
}

// waitingFor returns the checkouts that wait for a pool, oldest first.
func (c *checkouts) waitingFor(ctx context.Context, pool client.Object) (requests []ctrl.Request) {
	var all infrav1.NestedCheckoutList
	_ = c.host.List(ctx, &all) // Those that wait also look again by themselves.
	slices.SortFunc(all.Items, func(a, b infrav1.NestedCheckout) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, checkout := range all.Items {
		if checkout.Status.ClusterName == "" && poolOf(&checkout) == client.ObjectKeyFromObject(pool) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&checkout)})
		}
	}
	return requests
}

// holderOf returns the checkout that has a Cluster, or the Cluster of a Secret.
func (c *checkouts) holderOf(ctx context.Context, object client.Object) []ctrl.Request {
	cluster, isCluster := object.(*clusterv1.Cluster)
	if !isCluster {
		cluster = &clusterv1.Cluster{}
		key := client.ObjectKey{Namespace: object.GetNamespace(), Name: object.GetLabels()[clusterv1.ClusterNameLabel]}
		_ = c.host.Get(ctx, key, cluster) // Most Secrets have none.
	}
	if namespace, name, isHeld := strings.Cut(cluster.Annotations[holderAnnotation], "/"); isHeld {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}}
	}
	return nil
}

func (c *checkouts) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	// From a stale copy, a checkout whose cluster has gone could get a second one.
	checkout := &infrav1.NestedCheckout{}
	if err := c.host.Live.Get(ctx, request.NamespacedName, checkout); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return c.host.Reporter.Reconcile(ctx, report.Lifecycle{
		Object: checkout, Summary: clusterv1.ReadyCondition,
		Ensure: func(ctx context.Context, pass *report.Pass) {
			end, isDue := expiry.Announce(ctx, c.host, pass, checkout, lifetimeOf(checkout))
			checkout.Status.ObservedGeneration, checkout.Status.ExpirationTime = checkout.Generation, end
			if isDue {
				pass.Fail(c.host.Delete(ctx, checkout, client.Preconditions{ResourceVersion: &checkout.ResourceVersion}))
				return
			}
			pass.Record(clusterv1.ReadyCondition, c.ensure(ctx, checkout))
		},
		Cleanup: func(ctx context.Context) error {
			cluster, err := c.clusterOf(ctx, checkout)
			if cluster == nil || cluster.DeletionTimestamp != nil {
				return err
			}
			return discard(ctx, c.host, *cluster)
		},
	})
}

// clusterOf returns nil if the checkout has none.
func (c *checkouts) clusterOf(ctx context.Context, checkout *infrav1.NestedCheckout) (*clusterv1.Cluster, error) {
	var held clusterv1.ClusterList
	mark := client.MatchingLabels{clusters.CheckoutLabel: string(checkout.UID)}
	err := c.host.Live.List(ctx, &held, client.InNamespace(poolOf(checkout).Namespace), mark)
	if len(held.Items) == 0 {
		return nil, err
	}
	return &held.Items[0], nil
}

func (c *checkouts) ensure(ctx context.Context, checkout *infrav1.NestedCheckout) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: checkout.Namespace, Name: kubeconfig.SecretName(checkout.Name)}}
	if found, err := c.host.Find(ctx, secret); err != nil {
		return err
	} else if found && !metav1.IsControlledBy(secret, checkout) {
		return report.Waiting("NameTaken", "the Secret %q exists and is not this checkout's; use another name", secret.Name)
	}
	cluster, err := c.clusterOf(ctx, checkout)
	if err == nil && cluster == nil && checkout.Status.ClusterName == "" {
		cluster, err = c.take(ctx, checkout)
	}
	switch {
	case err != nil:
		return err
	case cluster == nil || cluster.DeletionTimestamp != nil:
		return report.Stalled("ClusterDeleted", "its cluster has been deleted; create another checkout")
	}
	checkout.Status.ClusterName = meta.ObjectName(cluster.Name)
	nested, _ := clusters.Infrastructure(ctx, c.host, cluster)
	checkout.Status.ExpirationTime = firstEnd(checkout.Status.ExpirationTime, nested.Status.ExpirationTime)
	return c.copyKubeconfig(ctx, checkout, cluster, secret)
}

// copyKubeconfig prefers the exposed address.
func (c *checkouts) copyKubeconfig(ctx context.Context, checkout client.Object, cluster *clusterv1.Cluster, to *corev1.Secret) error {
	var content []byte
	for _, name := range []string{kubeconfig.SecretName(cluster.Name), kubeconfig.ExternalSecretName(cluster.Name)} {
		var source corev1.Secret
		if err := c.host.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: name}, &source); client.IgnoreNotFound(err) != nil {
			return err
		}
		if clusters.Tenant(cluster).ID().Owns(&source) {
			content = source.Data[kubeconfig.SecretKey]
		}
	}
	switch {
	case content == nil:
		return report.Waiting("WaitingForKubeconfig", "waiting for the cluster %s to have a kubeconfig", cluster.Name)
	case slices.Equal(to.Data[kubeconfig.SecretKey], content):
		return nil
	}
	to.Data = map[string][]byte{kubeconfig.SecretKey: content}
	if to.UID != "" {
		return c.host.Update(ctx, to)
	}
	to.Labels = maps.Clone(owned.Managed)
	if err := own(c.host, checkout, to); err != nil {
		return err
	}
	return c.host.Create(ctx, to)
}
