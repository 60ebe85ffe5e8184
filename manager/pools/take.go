package pools

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/sleep"
	"nestling.example/nestling/manager/sleep/expiry"
)

// choice is what a checkout does with a pool's spares.
type choice struct {
	// ready are tried in order, and the first that no other checkout has taken is this one's.
	ready []spare
	// asleep are woken if it gets none of those.
	asleep []spare
	// tooOld, if set, is deleted. The pool replaces it with a cluster that is younger than the checkout, and so lasts.
	tooOld *clusterv1.Cluster
}

// choose takes the spares oldest first.
func choose(asked expiry.Lifetime, pool *infrav1.NestedPool, spares []spare) (chosen choice) {
	anyLasts := false
	for _, s := range spares {
		own := expiry.Lifetime{Start: s.cluster.CreationTimestamp.Time, Seconds: pool.Spec.Template.Cluster.Lifecycle.DeleteAfterSeconds}
		if own.EndsBefore(asked) {
			continue
		}
		anyLasts = true
		switch {
		case !s.isWanted(pool):
		case s.canWake():
			chosen.asleep = append(chosen.asleep, s)
		case s.whyUnready() == nil:
			chosen.ready = append(chosen.ready, s)
		}
	}
	// A pool that is not full is making a younger one anyway.
	if !anyLasts && len(spares) > 0 && len(spares) >= int(pool.Spec.Size) {
		chosen.tooOld = spares[0].cluster
	}
	return chosen
}

// take gives a checkout one of its pool's clusters, or says what it waits for.
func (c *checkouts) take(ctx context.Context, checkout *infrav1.NestedCheckout) (*clusterv1.Cluster, error) {
	pool, err := c.admittingPool(ctx, checkout)
	if err != nil {
		return nil, err
	}
	// The two would want the same Secret, which a cluster that is starting does not have yet.
	if err := c.host.Get(ctx, client.ObjectKeyFromObject(checkout), &clusterv1.Cluster{}); err == nil {
		return nil, report.Waiting("NameTaken", "there is a cluster %q in this namespace; use another name", checkout.Name)
	} else if !apierrors.IsNotFound(err) {
		return nil, err
	}
	if err := refuseLifetime(lifetimeOf(checkout), pool); err != nil {
		return nil, err
	}
	waiting, err := waitingIn(ctx, c.host.Live, pool)
	if err != nil {
		return nil, err
	}
	chosen := choose(lifetimeOf(checkout), pool, inspect(ctx, c.host, waiting))
	for _, s := range chosen.ready {
		if err := sleep.WakeForCheckout(ctx, c.host, s.plane, checkout.UID); err != nil {
			return nil, err
		}
		err := patch.Edit(ctx, c.host, s.cluster, func() { handOver(s.cluster, pool, checkout) }, patch.Locked)
		// Only a conflict proves that the write has not happened.
		if !apierrors.IsConflict(err) {
			return s.cluster, err
		}
	}
	why := cmp.Or(conditions.GetMessage(pool, clusterv1.ReadyCondition), "its size is 0, or it is making another")
	for _, s := range chosen.asleep {
		why = "its clusters sleep, and are being woken"
		if err := sleep.WakeForCheckout(ctx, c.host, s.plane, checkout.UID); err != nil {
			return nil, err
		}
	}
	if chosen.tooOld != nil {
		why = "those that it has would expire too early"
		if err := discard(ctx, c.host, *chosen.tooOld); err != nil {
			return nil, err
		}
	}
	return nil, report.Waiting("WaitingForPool", "waiting for the pool %s to have a cluster ready: %s", poolOf(checkout), why)
}

func handOver(cluster *clusterv1.Cluster, pool *infrav1.NestedPool, checkout *infrav1.NestedCheckout) {
	cluster.Labels[clusters.CheckoutLabel] = string(checkout.UID)
	cluster.Annotations[holderAnnotation] = client.ObjectKeyFromObject(checkout).String()
	isPool := func(owner metav1.OwnerReference) bool { return owner.UID == pool.UID }
	cluster.OwnerReferences = slices.DeleteFunc(cluster.OwnerReferences, isPool)
}

// admittingPool does not tell a stranger whether a pool exists.
func (c *checkouts) admittingPool(ctx context.Context, checkout *infrav1.NestedCheckout) (*infrav1.NestedPool, error) {
	home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: checkout.Namespace}}
	if _, err := c.host.Find(ctx, home); err != nil {
		return nil, err
	}
	pool := &infrav1.NestedPool{}
	if err := c.host.Live.Get(ctx, poolOf(checkout), pool); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if !admits(pool, home) {
		return nil, report.Waiting(infrav1.NoPoolReason,
			"there is no NestedPool %s, or its checkoutNamespaceSelector leaves out this namespace", poolOf(checkout))
	}
	return pool, nil
}

// admits reports whether checkouts in a namespace may use a pool, which is empty if there is none.
func admits(pool *infrav1.NestedPool, namespace *corev1.Namespace) bool {
	others, invalid := metav1.LabelSelectorAsSelector(pool.Spec.CheckoutNamespaceSelector)
	isPicked := pool.Namespace == namespace.Name || invalid == nil && others.Matches(labels.Set(namespace.Labels))
	return isPicked && pool.UID != "" && pool.DeletionTimestamp == nil
}
