// Package addons is the NestedAddon controller. It installs manifests, Helm charts and Secrets into clusters, repairs them, and
// takes them back. controller.go finds an addon's clusters, target.go visits one, and install.go has the steps there.
package addons

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/lru"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/addons/internal/apply"
	"nestling.example/nestling/manager/addons/internal/chart"
	"nestling.example/nestling/manager/addons/internal/content"
	"nestling.example/nestling/manager/addons/internal/neighbours"
	"nestling.example/nestling/tenant"
)

const (
	parallelClusters = 16
	// No watch shows progress in a cluster. Most of it is made in the first seconds, so the first looks are quick ones.
	quickLooks, quickInterval, progressInterval = 30, 300 * time.Millisecond, 2 * time.Second
)

type reconciler struct {
	host                       *owned.Host
	pool                       *remote.Pool
	helmImage, imageRepository string
	// applied has what each last apply has left.
	applied *lru.Cache
	// looks counts, by an addon's UID, the passes in a row that have had to wait.
	looks workqueue.TypedRateLimiter[types.UID]
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	addon := &addonsv1.NestedAddon{}
	if err := r.host.Get(ctx, request.NamespacedName, addon); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	// A stale status would give too many clusters their turn.
	if addon.Spec.Baseline != nil {
		addon = &addonsv1.NestedAddon{}
		if err := r.host.Live.Get(ctx, request.NamespacedName, addon); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
	}
	if err := recordOrphaning(ctx, r.host, addon); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	lifecycle := report.Lifecycle{
		Object: addon, Summary: clusterv1.ReadyCondition,
		Ensure:  func(ctx context.Context, pass *report.Pass) { r.ensure(ctx, pass, addon) },
		Cleanup: func(ctx context.Context) error { return r.cleanup(ctx, addon) },
	}
	if ref := addon.Spec.ClusterRef; ref != nil {
		cluster, err := clusters.Living(ctx, r.host, tenant.Cluster{Namespace: addon.Namespace, Name: ref.Name})
		if err != nil {
			return ctrl.Result{}, err
		}
		lifecycle.Cluster, lifecycle.ClusterName = cluster, ref.Name
	}
	return r.host.Reporter.Reconcile(ctx, lifecycle)
}

func (r *reconciler) ensure(ctx context.Context, pass *report.Pass, addon *addonsv1.NestedAddon) {
	pass.RequeueAt(r.host.Clock.Now().Add(remote.DriftInterval))
	addon.Status.ObservedGeneration = addon.Generation
	source, targets, err := r.prepare(ctx, addon)
	if err != nil {
		// Otherwise an addon that depends on this one would still see it as ready.
		for i, state := range addon.Status.Clusters {
			addon.Status.Clusters[i] = withOutcome(state, err)
		}
		pass.Record(clusterv1.ReadyCondition, err)
		pass.Record(addonsv1.ExclusiveCondition, nil)
		return
	}
	var turns *rollout
	if settings := addon.Spec.Baseline; settings != nil {
		turns = newRollout(*settings, source.Revision, addon.Status.Clusters, r.host.Clock.Now())
		var jobs []string
		for _, t := range targets {
			jobs = append(jobs, t.jobName())
		}
		pass.Fail(chart.RemoveJobsExcept(ctx, r.host, addon, jobs))
	}
	r.visitAll(ctx, targets, source, turns)
	addon.Status.Clusters, err = summarize(targets)
	if len(targets) == 0 {
		err = whyNoCluster(addon)
	}
	pass.Record(clusterv1.ReadyCondition, err)

	var contested error
	for _, t := range targets {
		if contested == nil {
			contested = t.contested
		}
	}
	pass.Record(addonsv1.ExclusiveCondition, contested)
	pass.RequeueAt(r.nextLook(ctx, addon, targets, turns))
}

// nextLook returns when to look again at an addon that waits for a cluster, or zero if the next drift check will do.
func (r *reconciler) nextLook(ctx context.Context, addon *addonsv1.NestedAddon, targets []*target, turns *rollout) time.Time {
	now := r.host.Clock.Now()
	progresses := slices.ContainsFunc(targets, func(t *target) bool {
		return apply.IsInProgress(t.problem) && (turns == nil || turns.isInTime(t.state, now))
	})
	connects := slices.ContainsFunc(targets, func(t *target) bool {
		if !remote.IsYetToAnswer(t.problem) {
			return false
		}
		plane, _ := clusters.ControlPlane(ctx, r.host, t.cluster)
		return plane.Status.Mode == controlplanev1.ModeRunning
	})
	if !progresses && !connects {
		r.looks.Forget(addon.UID)
		return time.Time{}
	}
	if delay := r.looks.When(addon.UID); progresses || delay == quickInterval {
		return now.Add(delay)
	}
	return time.Time{}
}

func (r *reconciler) prepare(ctx context.Context, addon *addonsv1.NestedAddon) (*content.Content, []*target, error) {
	if err := neighbours.RefuseCycle(ctx, r.host, addon); err != nil {
		return nil, nil, err
	}
	source, err := content.Load(ctx, r.host.Live, addon, r.imageRepository)
	if err != nil {
		return nil, nil, err
	}
	targets, err := r.targets(ctx, addon)
	return source, targets, err
}

func (r *reconciler) cleanup(ctx context.Context, addon *addonsv1.NestedAddon) error {
	targets, err := r.targets(ctx, addon)
	if err != nil {
		return err
	}
	r.visitAll(ctx, targets, nil, nil)
	addon.Status.Clusters, err = summarize(targets)
	return err
}

// targets returns the clusters that should have the addon, and those that have it and should not.
func (r *reconciler) targets(ctx context.Context, addon *addonsv1.NestedAddon) ([]*target, error) {
	var all clusterv1.ClusterList
	namespace := addon.Namespace
	if addon.Spec.Baseline != nil {
		namespace = r.host.Namespace
	}
	if err := r.host.List(ctx, &all, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	var targets []*target
	for _, cluster := range all.Items {
		selected, policyName, err := neighbours.Selects(ctx, r.host, addon, &cluster)
		if err != nil {
			return nil, err
		}
		name := clusters.NameInAddon(addon, &cluster)
		state, known := addon.StateIn(name)
		state.Name, state.PolicyName = name, policyName
		if cluster.DeletionTimestamp == nil && (selected || known) {
			targets = append(targets, &target{addon: addon, cluster: &cluster, selected: selected, state: state})
		}
	}
	slices.SortFunc(targets, func(a, b *target) int { return cmp.Compare(a.state.Name, b.state.Name) })
	return targets, nil
}

// visitAll works on the clusters side by side, and leaves each one's outcome in its target.
func (r *reconciler) visitAll(ctx context.Context, targets []*target, source *content.Content, turns *rollout) {
	var group errgroup.Group
	group.SetLimit(parallelClusters)
	for _, t := range targets {
		group.Go(func() error {
			t.problem = r.visit(ctx, t, source, turns)
			return nil
		})
	}
	_ = group.Wait()
}
