package pools

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/sleep/expiry"
)

func lifetimeOf(checkout *infrav1.NestedCheckout) expiry.Lifetime {
	return expiry.Lifetime{Start: checkout.CreationTimestamp.Time, Seconds: checkout.Spec.LifetimeSeconds}
}

// lastsFor reports whether a cluster that expires so many seconds after its creation lasts as long as a checkout asks.
func lastsFor(asked expiry.Lifetime, cluster *clusterv1.Cluster, seconds int32) bool {
	own := expiry.Lifetime{Start: cluster.CreationTimestamp.Time, Seconds: seconds}
	return asked.Seconds == 0 || own.Seconds == 0 || !own.End().Before(asked.End())
}

// refuseLifetime returns nil if a new cluster of the pool would last as long as a checkout asks.
func refuseLifetime(asked expiry.Lifetime, pool *infrav1.NestedPool) error {
	const tooLong = "spec.lifetimeSeconds is %d, but the pool's clusters expire after %d%s; ask for less"
	lifecycle := pool.Spec.Template.Cluster.Lifecycle
	if most := lifecycle.DeleteAfterSeconds; most != 0 && asked.Seconds > most {
		return report.Waiting("LifetimeTooLong", tooLong, asked.Seconds, most, "")
	}
	// The idle time counts from the checkout at the earliest.
	if most := lifecycle.DeleteAfterIdleSeconds; most != 0 && asked.Seconds > most {
		return report.Waiting("LifetimeTooLong", tooLong, asked.Seconds, most, " idle seconds")
	}
	return nil
}

// earliestEnd returns the lifetime that ends a cluster first if nobody uses it again. It has no seconds if there is none.
func earliestEnd(lifecycle infrav1.Lifecycle, created, checkedOut, used time.Time) expiry.Lifetime {
	fixed := expiry.Lifetime{Start: created, Seconds: lifecycle.DeleteAfterSeconds}
	idle := expiry.Lifetime{Start: checkedOut, Seconds: lifecycle.DeleteAfterIdleSeconds, IsIdleness: true}
	if used.After(checkedOut) {
		idle.Start = used
	}
	if idle.Seconds != 0 && (fixed.Seconds == 0 || idle.End().Before(fixed.End())) {
		return idle
	}
	return fixed
}

// spareToRenew returns the oldest cluster of a full pool if all of them would expire before a checkout does, and otherwise nil.
// The one that replaces it is younger than the checkout, and so lasts.
func spareToRenew(asked expiry.Lifetime, pool *infrav1.NestedPool, spares []clusterv1.Cluster) *clusterv1.Cluster {
	lasts := func(spare clusterv1.Cluster) bool {
		return lastsFor(asked, &spare, pool.Spec.Template.Cluster.Lifecycle.DeleteAfterSeconds)
	}
	if len(spares) == 0 || len(spares) < int(pool.Spec.Size) || slices.ContainsFunc(spares, lasts) {
		return nil
	}
	return &spares[0]
}

// check refuses an end in the past, and to extend a checkout past the expiry of the cluster that it has.
func (c *checkouts) check(ctx context.Context, checkout, old *infrav1.NestedCheckout) (admit.Verdict, error) {
	path, asked := field.NewPath("spec", "lifetimeSeconds"), checkout.Spec.LifetimeSeconds
	if old == nil || asked == old.Spec.LifetimeSeconds {
		return admit.Verdict{}, nil
	}
	past := admit.FutureEnd(path, asked, "NestedCheckout", time.Since(old.CreationTimestamp.Time))
	if len(past) > 0 || asked < old.Spec.LifetimeSeconds {
		return admit.Verdict{Problems: past}, nil
	}
	cluster, err := c.clusterOf(ctx, old)
	if cluster == nil {
		return admit.Verdict{}, err
	}
	nested, err := clusters.Infrastructure(ctx, c.host, cluster)
	if err != nil && !report.IsWaiting(err) {
		return admit.Verdict{}, err
	}
	plane, _ := clusters.ControlPlane(ctx, c.host, cluster) // Without it, no use is known.
	used := plane.Status.LastActivity.Time.Time
	own := earliestEnd(nested.Spec.Lifecycle, cluster.CreationTimestamp.Time, old.CreationTimestamp.Time, used)
	if own.Seconds == 0 || !own.End().Before(lifetimeOf(checkout).End()) {
		return admit.Verdict{}, nil
	}
	when := own.End().UTC().Format(time.RFC3339)
	if own.IsIdleness {
		when += " unless it is used"
	}
	why := fmt.Sprintf("its cluster expires at %s; ask for at most %.0f, or create another checkout",
		when, own.End().Sub(old.CreationTimestamp.Time).Seconds())
	return admit.Verdict{Problems: field.ErrorList{field.Invalid(path, asked, why)}}, nil
}
