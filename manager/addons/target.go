package addons

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/addons/internal/chart"
	"nestling.example/nestling/manager/addons/internal/content"
	"nestling.example/nestling/manager/addons/internal/inventory"
	"nestling.example/nestling/manager/addons/internal/neighbours"
	"nestling.example/nestling/manager/addons/internal/prune"
)

const (
	// baselinePatience is how long one cluster may keep a baseline from the others.
	baselinePatience = time.Minute
	// After this long, an addon that is being deleted stops waiting for another provider's cluster that does not answer.
	deletionPatience = 10 * time.Minute
)

// target is one addon in one cluster.
type target struct {
	addon   *addonsv1.NestedAddon
	cluster *clusterv1.Cluster
	// selected is true for a cluster that the addon picks, even if the addon is being deleted.
	selected bool

	// These are the outcome of a visit. contested is set if another addon wants one of the same objects.
	state              addonsv1.ClusterState
	problem, contested error
}

// isWanted is false for a cluster from which the addon is to be removed.
func (t *target) isWanted() bool { return t.selected && t.addon.DeletionTimestamp == nil }

func (t *target) jobName() string { return chart.JobName(t.addon.Name, t.state.Name) }

// mayGiveUp reports whether a removal need not wait for a cluster that does not answer.
func (t *target) mayGiveUp(now time.Time) bool {
	deleted := t.addon.DeletionTimestamp
	// A nested cluster may sleep for months. It wakes or is deleted, and either ends the wait.
	isOverdue := deleted != nil && now.Sub(deleted.Time) > deletionPatience && !clusters.IsNested(t.cluster)
	leavesAll := deleted != nil && leavesObjects(t.addon) && t.addon.Spec.Builtin != nil
	return !t.isWanted() && (t.state.Objects == 0 || isOverdue || leavesAll)
}

// visit installs the addon in a cluster, or removes it. turns is nil unless it is a baseline.
func (r *reconciler) visit(ctx context.Context, t *target, source *content.Content, turns *rollout) error {
	if t.addon.Spec.Baseline != nil {
		if !t.isWanted() && t.state.Revision == "" && t.state.Objects == 0 {
			return nil
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, baselinePatience)
		defer cancel()
	}
	if err := r.whyStopped(ctx, t); err != nil {
		return err
	}
	work := func(ctx context.Context, connection *remote.Connection) error {
		pruner := r.newPruner(t.cluster, connection, inventory.OwnerOf(t.addon), t.jobName())
		defer func() { t.state.Objects = ptr.Deref(pruner.Inventory.Size(), t.state.Objects) }()
		if t.isWanted() {
			return r.install(ctx, t, pruner, source, turns)
		}
		return r.uninstall(ctx, t, pruner)
	}
	err := r.pool.Use(ctx, t.cluster, func(ctx context.Context, connection *remote.Connection) error {
		if err := work(ctx, connection); !apierrors.IsNotFound(err) {
			return err
		}
		// An object that is deleted during a pass is drift like any other, and need not show in the status.
		return work(ctx, connection)
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return report.Waiting(addonsv1.ProgressingState, "the cluster is slow to answer: %v", err)
	case remote.IsUnreachable(err) && t.mayGiveUp(r.host.Clock.Now()):
		return nil
	}
	return err
}

// whyStopped returns nil unless the cluster is paused. For a baseline it also names a cluster that is stopped on purpose, so that
// the rollout does not count it as broken.
func (r *reconciler) whyStopped(ctx context.Context, t *target) error {
	if annotations.IsPaused(t.cluster, t.cluster) {
		return report.Waiting(clusterv1.PausedReason, "the Cluster is paused")
	}
	plane, _ := clusters.ControlPlane(ctx, r.host, t.cluster)
	if mode := plane.Status.Mode; t.addon.Spec.Baseline != nil && mode != "" && mode != controlplanev1.ModeRunning {
		return report.Waiting(controlplanev1.AsleepReason, "the cluster is stopped, and catches up when it runs again")
	}
	return nil
}

// newPruner returns one whose inventory is yet to be loaded, and whose Change keeps all data.
func (r *reconciler) newPruner(cluster *clusterv1.Cluster, inside *remote.Connection, owner inventory.Owner, jobName string) prune.Pruner {
	return prune.Pruner{
		Cluster: inside, ClusterName: cluster.Name, Inventory: inventory.New(inside.API, owner), Reporter: r.host.Reporter,
		Neighbours: neighbours.Neighbours{Host: r.host, Cluster: cluster, Self: owner, ImageRepository: r.imageRepository},
		Job:        chart.Job{Host: r.host, Cluster: cluster, Connection: inside, Owner: owner, Name: jobName, Image: r.helmImage},
	}
}

func (r *reconciler) uninstall(ctx context.Context, t *target, pruner prune.Pruner) error {
	held, departures := pruner.Inventory, prune.Departures{Host: r.host, Cluster: t.cluster}
	if _, err := held.Load(ctx); err != nil {
		return err
	}
	if leavesObjects(t.addon) {
		if err := departures.Withdraw(ctx, held.Owner.ID); err != nil {
			return err
		}
		return held.Delete(ctx, pruner.Cluster.API)
	}
	pruner.Change = prune.Change{Selected: t.selected, Deleted: t.addon.DeletionTimestamp != nil}
	if pruner.Change.Deleted {
		// The cache could show the addon's deletion before the namespace's.
		var home corev1.Namespace
		if err := r.host.Live.Get(ctx, client.ObjectKey{Name: t.addon.Namespace}, &home); err != nil {
			return err
		}
		pruner.Change.WithNamespace = home.DeletionTimestamp != nil
	}
	if err := pruner.Prune(ctx, nil); err != nil {
		return err
	}
	if err := departures.Record(ctx, pruner.Cluster.API, held, t.addon.Spec.Prune == addonsv1.PruneDisabled); err != nil {
		return err
	}
	return held.Delete(ctx, pruner.Cluster.API)
}
