// Package addons is the NestedAddon controller. It installs manifests, Helm charts and Secrets into
// clusters, repairs them, and takes them back.
package addons

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

const (
	parallelClusters = 16
	progressInterval = 2 * time.Second
	// After this long, an addon that is being deleted stops waiting for another provider's cluster that does not answer.
	deletionPatience = 10 * time.Minute
	maxStateMessage  = 1000
)

type reconciler struct {
	host                       *owned.Host
	pool                       *remote.Pool
	helmImage, imageRepository string
	// applied has what was observed before each last apply.
	applied *lru.Cache
}

// scope is what one reconcile knows.
type scope struct {
	*reconciler
	addon *addonsv1.NestedAddon
	// source is what the sources hold. rollout is set for a baseline that has them.
	source  *content
	rollout *rollout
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
	s := &scope{reconciler: r, addon: addon}
	lifecycle := report.Lifecycle{Object: addon, Summary: clusterv1.ReadyCondition, Ensure: s.ensure, Cleanup: s.cleanup}
	if ref := addon.Spec.ClusterRef; ref != nil {
		cluster, err := clusters.Living(ctx, r.host, tenant.Cluster{Namespace: addon.Namespace, Name: ref.Name})
		if err != nil {
			return ctrl.Result{}, err
		}
		lifecycle.Cluster, lifecycle.ClusterName = cluster, ref.Name
	}
	return r.host.Reporter.Reconcile(ctx, lifecycle)
}

func (s *scope) ensure(ctx context.Context, pass *report.Pass) {
	pass.RequeueAt(time.Now().Add(remote.DriftInterval))
	err := s.findCycle(ctx)
	if err == nil {
		s.source, err = loadContent(ctx, s.host.Live, s.addon, s.imageRepository)
	}
	var targets []*target
	if err == nil {
		targets, err = s.targets(ctx)
	}
	if settings := s.addon.Spec.Baseline; err == nil && settings != nil {
		s.rollout = newRollout(*settings, s.source.revision, s.addon.Status.Clusters, time.Now())
		pass.Fail(s.removeStrayJobs(ctx, targets))
	}
	if err == nil {
		err = s.visit(ctx, targets)
	} else {
		// Otherwise an addon that depends on this one would go by what it once was.
		for i, state := range s.addon.Status.Clusters {
			s.addon.Status.Clusters[i] = withOutcome(state, err)
		}
	}
	if ref := s.addon.Spec.ClusterRef; err == nil && ref != nil && len(targets) == 0 {
		err = clusters.Missing(ref.Name)
	}
	if err == nil && s.rollout != nil && len(targets) == 0 {
		err = report.Stalled("NoCluster", "no cluster has a NestedPolicy that names it in spec.enforce.addons")
	}
	s.addon.Status.ObservedGeneration = s.addon.Generation
	pass.Record(clusterv1.ReadyCondition, err)

	var contested error
	for _, target := range targets {
		contested = cmp.Or(contested, target.contested)
		if target.progressing && (s.rollout == nil || s.rollout.isInTime(target.state, time.Now())) {
			pass.RequeueAt(time.Now().Add(progressInterval))
		}
	}
	pass.Record(addonsv1.ExclusiveCondition, contested)
}

func (s *scope) cleanup(ctx context.Context) error {
	targets, err := s.targets(ctx)
	if err != nil {
		return err
	}
	return s.visit(ctx, targets)
}

// targets returns the clusters that should have the addon, and those that have it and should not.
func (s *scope) targets(ctx context.Context) ([]*target, error) {
	var all clusterv1.ClusterList
	namespace := s.addon.Namespace
	if s.addon.Spec.Baseline != nil {
		namespace = s.host.Namespace
	}
	if err := s.host.List(ctx, &all, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	var targets []*target
	for i := range all.Items {
		cluster := &all.Items[i]
		name := clusters.NameInAddon(s.addon, cluster)
		last, known := s.addon.StateIn(name)
		selected, policyName, err := s.selects(ctx, s.addon, cluster)
		if err != nil {
			return nil, err
		}
		if last.Name, last.PolicyName = name, policyName; cluster.DeletionTimestamp == nil && (selected || known) {
			wanted := selected && s.addon.DeletionTimestamp == nil
			targets = append(targets, &target{scope: s, cluster: cluster, state: last, selected: selected, wanted: wanted})
		}
	}
	slices.SortFunc(targets, func(a, b *target) int { return cmp.Compare(a.state.Name, b.state.Name) })
	return targets, nil
}

// visit works on all clusters side by side, records each one's state, and returns the first problem.
func (s *scope) visit(ctx context.Context, targets []*target) (first error) {
	var group errgroup.Group
	group.SetLimit(parallelClusters)
	problems := make([]error, len(targets))
	for i, target := range targets {
		group.Go(func() error { problems[i] = target.reconcile(ctx); return nil })
	}
	_ = group.Wait()
	s.addon.Status.Clusters = nil
	var stopped, waiting error
	for i, target := range targets {
		state := withOutcome(target.state, problems[i])
		// As a mere wait, one cluster's failure cannot push the whole addon into backoff.
		problem := report.Waiting(state.State, "cluster %s: %s", state.Name, state.Message)
		switch {
		case problems[i] == nil || state.State == controlplanev1.AsleepReason && target.wanted:
		case state.State == stoppedReason:
			stopped = cmp.Or(stopped, problem)
		case state.State == turnReason:
			waiting = cmp.Or(waiting, problem)
		default:
			first = cmp.Or(first, problem)
		}
		if target.wanted || problems[i] != nil {
			s.addon.Status.Clusters = append(s.addon.Status.Clusters, state)
		}
	}
	return cmp.Or(stopped, first, waiting)
}

func withOutcome(state addonsv1.ClusterState, problem error) addonsv1.ClusterState {
	if problem == nil {
		state.State, state.Message, state.StartTime = addonsv1.ReadyState, "", metav1.Time{}
		return state
	}
	state.State, state.Message = report.Explain(problem)
	state.Message = fmt.Sprintf("%.*s", maxStateMessage, state.Message)
	return state
}

func (t *target) reconcile(ctx context.Context) error {
	if t.addon.Spec.Baseline != nil {
		if !t.wanted && t.state.Revision == "" && t.state.Objects == 0 {
			return nil
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, baselinePatience)
		defer cancel()
	}
	if annotations.IsPaused(t.cluster, t.cluster) {
		return report.Waiting(clusterv1.PausedReason, "the Cluster is paused")
	}
	if err := t.whyAsleep(ctx); err != nil {
		return err
	}
	work := t.uninstall
	if t.wanted {
		work = t.install
	}
	err := t.pool.Use(ctx, t.cluster, func(ctx context.Context, connection *remote.Connection) error {
		t.Connection = connection
		if err := work(ctx); !apierrors.IsNotFound(err) {
			return err
		}
		// An object that is deleted during a pass is drift like any other, and need not show in the status.
		return work(ctx)
	})
	if err != nil && ctx.Err() != nil {
		return report.Waiting(addonsv1.ProgressingState, "the cluster is slow to answer: %v", err)
	}
	deleted := t.addon.DeletionTimestamp
	// A nested cluster may sleep for months. It wakes or is deleted, and either ends the wait.
	isOverdue := deleted != nil && time.Since(deleted.Time) > deletionPatience && !clusters.IsNested(t.cluster)
	leavesAll := deleted != nil && leavesObjects(t.addon) && t.addon.Spec.Builtin != nil
	if !t.wanted && remote.IsUnreachable(err) && (t.state.Objects == 0 || isOverdue || leavesAll) {
		return nil
	}
	return err
}
