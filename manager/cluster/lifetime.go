package cluster

import (
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/policy"
)

func fixedLifetime(cluster *clusterv1.Cluster, nested *infrav1.NestedCluster) report.Lifetime {
	return report.Lifetime{Start: cluster.CreationTimestamp.Time, Seconds: nested.Spec.Lifecycle.DeleteAfterSeconds}
}

// endingFirst returns the lifetime that decides. A fixed one that is over always does, since each change between the two
// brings a new warning, and so could put the end off for ever.
func endingFirst(fixed, idle report.Lifetime, now time.Time) report.Lifetime {
	if idle.Seconds > 0 && (fixed.Seconds == 0 || now.Before(fixed.End()) && idle.End().Before(fixed.End())) {
		return idle
	}
	return fixed
}

// isStillDue reports whether an expiry that was decided from the cache holds for what the host has now.
func isStillDue(decided, latest *infrav1.NestedCluster, plane *controlplanev1.NestedControlPlane) bool {
	isSame := latest.UID == decided.UID && latest.Generation == decided.Generation
	return isSame && !annotations.HasPaused(latest) && !annotations.HasPaused(plane)
}

func isHeldByPause(cluster *clusterv1.Cluster, nested *infrav1.NestedCluster, plane *controlplanev1.NestedControlPlane) bool {
	return annotations.IsPaused(cluster, cluster) || annotations.HasPaused(nested) || annotations.HasPaused(plane)
}

// demandedLifetime has no seconds unless the policy demands an expiry.
func demandedLifetime(limits policy.Policy, fixed report.Lifetime) report.Lifetime {
	if limits.DeleteAfterSeconds == 0 {
		return report.Lifetime{}
	}
	return fixed
}

// demandedEnd returns when the pods of a cluster that cannot be deleted are stopped, or zero for never.
func demandedEnd(limits policy.Policy, fixed report.Lifetime) time.Time {
	if demandedLifetime(limits, fixed).Seconds == 0 {
		return time.Time{}
	}
	return fixed.End()
}

// checkLifetime refuses a new value whose end has passed.
func checkLifetime(cluster *clusterv1.Cluster, nested, old *infrav1.NestedCluster, now time.Time) field.ErrorList {
	asked := nested.Spec.Lifecycle.DeleteAfterSeconds
	if cluster == nil || cluster.DeletionTimestamp != nil || old != nil && old.Spec.Lifecycle.DeleteAfterSeconds == asked {
		return nil
	}
	path := field.NewPath("spec", "lifecycle", "deleteAfterSeconds")
	return admit.FutureEnd(path, asked, clusterv1.ClusterKind, now.Sub(cluster.CreationTimestamp.Time))
}
