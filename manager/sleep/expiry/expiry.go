// Package expiry deletes a Cluster whose lifetime is over, or that has been idle for too long. A warning always comes first.
//
// Enforce is a step of the NestedCluster's controller, since the warning is in that status, and a list of conditions can have
// only one writer. A Cluster that has lost its NestedCluster has a controller of its own, in orphans.go.
package expiry

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/sleep"
)

// Tenant is a Cluster and its parts, as the cache has them.
type Tenant struct {
	// Set is the NestedCluster's.
	Set     owned.Set
	Cluster *clusterv1.Cluster
	Nested  *infrav1.NestedCluster
	// Plane is empty if there is none.
	Plane   *controlplanev1.NestedControlPlane
	Visited sleep.Visited
}

// Enforce shows in the NestedCluster's status when the Cluster ends, and deletes it at that time.
func Enforce(ctx context.Context, pass *report.Pass, activatorSlices *sleep.ActivatorSlices, t Tenant) error {
	host := t.Set.Host
	var idle Lifetime
	if seconds := t.Nested.Spec.Lifecycle.DeleteAfterIdleSeconds; seconds == 0 {
		conditions.Delete(t.Nested, infrav1.IdleTimeCountedCondition)
	} else {
		var heard listening
		heard.since, heard.gap = activatorSlices.ListeningSince(ctx, t.Set.Cluster, t.Visited)
		var notCounted error
		idle, notCounted = idleLifetime(seconds, t.Plane, t.Visited, heard)
		pass.Record(infrav1.IdleTimeCountedCondition, notCounted)
	}
	lifetime := endingFirst(fixedLifetime(t.Cluster, t.Nested), idle, host.Clock.Now())
	end, isDue := Announce(ctx, host, pass, t.Nested, lifetime)
	t.Nested.Status.ExpirationTime = end
	if !isDue {
		return nil
	}
	if lifetime.IsIdleness {
		if err := sleep.ConfirmIdle(ctx, t.Set, t.Plane); err != nil {
			pass.Record(infrav1.IdleTimeCountedCondition, err)
			return nil
		}
	}
	if isConfirmed, err := confirmDue(ctx, host.Live, t); !isConfirmed {
		return err
	}
	return deleteExpired(ctx, host, t.Cluster, "Deleted the Cluster, as spec.lifecycle asks")
}

// confirmDue reads past the cache, which may not show yet that the lifetime has been raised, or that a part is paused.
func confirmDue(ctx context.Context, live client.Reader, t Tenant) (bool, error) {
	plane, err := clusters.ControlPlane(ctx, live, t.Cluster)
	if err != nil && !report.IsWaiting(err) {
		return false, err
	}
	var latest infrav1.NestedCluster
	if err := live.Get(ctx, client.ObjectKeyFromObject(t.Nested), &latest); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return isStillDue(t.Nested, &latest, plane), nil
}

func isStillDue(decided, latest *infrav1.NestedCluster, plane *controlplanev1.NestedControlPlane) bool {
	isSame := latest.UID == decided.UID && latest.Generation == decided.Generation
	return isSame && !annotations.HasPaused(latest) && !annotations.HasPaused(plane)
}

// deleteExpired fails for a Cluster that has changed since it was read, as one has that was just paused.
func deleteExpired(ctx context.Context, host *owned.Host, cluster *clusterv1.Cluster, message string) error {
	err := host.Delete(ctx, cluster, client.Preconditions{ResourceVersion: &cluster.ResourceVersion})
	if err == nil {
		host.Reporter.Record(ctx, cluster, report.Event{Reason: "Expired", Message: message})
	}
	return client.IgnoreNotFound(err)
}

func fixedLifetime(cluster *clusterv1.Cluster, nested *infrav1.NestedCluster) Lifetime {
	return Lifetime{Start: cluster.CreationTimestamp.Time, Seconds: nested.Spec.Lifecycle.DeleteAfterSeconds}
}

// endingFirst returns the lifetime that decides. A fixed one that is over always does. Each change between the two brings a new
// warning, and so could put the end off for ever.
func endingFirst(fixed, idle Lifetime, now time.Time) Lifetime {
	if fixed.IsOver(now) {
		return fixed
	}
	return Earlier(fixed, idle)
}

// Demanded returns the cluster's fixed lifetime if its policy demands one, and otherwise none. A pause does not extend it:
// once it is over, the pods of a cluster that cannot be deleted are stopped.
func Demanded(limits policy.Policy, cluster *clusterv1.Cluster, nested *infrav1.NestedCluster) Lifetime {
	if limits.DeleteAfterSeconds == 0 {
		return Lifetime{}
	}
	return fixedLifetime(cluster, nested)
}

// CheckLifetime refuses a new deleteAfterSeconds whose end has passed. The Cluster and the old NestedCluster may be nil.
func CheckLifetime(cluster *clusterv1.Cluster, nested, old *infrav1.NestedCluster, now time.Time) field.ErrorList {
	asked := nested.Spec.Lifecycle.DeleteAfterSeconds
	if cluster == nil || cluster.DeletionTimestamp != nil || old != nil && old.Spec.Lifecycle.DeleteAfterSeconds == asked {
		return nil
	}
	path := field.NewPath("spec", "lifecycle", "deleteAfterSeconds")
	return admit.FutureEnd(path, asked, clusterv1.ClusterKind, now.Sub(cluster.CreationTimestamp.Time))
}
