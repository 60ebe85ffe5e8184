package pools

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/sleep/expiry"
)

func lifetimeOf(checkout *infrav1.NestedCheckout) expiry.Lifetime {
	return expiry.Lifetime{Start: checkout.CreationTimestamp.Time, Seconds: checkout.Spec.LifetimeSeconds}
}

// firstEnd returns the earlier of two ends, of which zero stands for never.
func firstEnd(a, b metav1.Time) metav1.Time {
	if a.IsZero() || !b.IsZero() && b.Before(&a) {
		return b
	}
	return a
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
	return expiry.Earlier(fixed, idle)
}

// check refuses an end in the past, and to extend a checkout past the expiry of the cluster that it has.
func (c *checkouts) check(ctx context.Context, checkout, old *infrav1.NestedCheckout) (admit.Verdict, error) {
	path, asked := field.NewPath("spec", "lifetimeSeconds"), checkout.Spec.LifetimeSeconds
	if old == nil || asked == old.Spec.LifetimeSeconds {
		return admit.Verdict{}, nil
	}
	past := admit.FutureEnd(path, asked, "NestedCheckout", c.host.Clock.Since(old.CreationTimestamp.Time))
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
	if !own.EndsBefore(lifetimeOf(checkout)) {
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
