// Package controlplane is the NestedControlPlane controller. It runs a tenant's etcd, API server and
// controller manager as pods in the Cluster's namespace. Each reconcile observes, has package plan decide, saves
// the state, and only then acts.
package controlplane

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/discovery"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/lru"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlbuilder "sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/controlplane/internal/inputs"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/rollout"
	"nestling.example/nestling/manager/sleep"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

// No watch shows a change of the inputs' sources.
const recheckInputs = 30 * time.Second

type reconciler struct {
	host    *owned.Host
	options Options
	recent  recent
}

// recent has the last answers of etcd and of the agents, by a control plane's UID, so that not every reconcile asks them.
// It also has each one's last leaseCheck.
type recent struct{ spaceReports, activities, leaseChecks *lru.Cache }

// Options are the facts of one installation.
type Options struct {
	// Namespace is the manager's own.
	Namespace string
	// ImageRepository holds the official images, unless a spec names another.
	ImageRepository string
	// OwnImage is Nestling's, for backups, restores and the front of dedicated nodes.
	OwnImage   string
	Gate       *rollout.Gate
	Activators *sleep.Activators
	Pool       *remote.Pool
	// Pods reads the log of a Job that has verified a backup.
	Pods corev1client.PodsGetter
	// Discovery tells the host's version.
	Discovery *discovery.DiscoveryClient
}

// Register adds the controller to a manager.
func Register(manager ctrl.Manager, host *owned.Host, options Options) error {
	r := &reconciler{host, options, recent{lru.New(1 << 14), lru.New(1 << 14), lru.New(1 << 14)}}
	if err := errors.Join(
		admit.Register(manager, &controlplanev1.NestedControlPlane{}, r.check),
		admit.Register(manager, &autoscalingv1.Scale{}, r.checkScale),
		admit.Register(manager, &clusterv1.Cluster{}, r.checkMove),
	); err != nil {
		return err
	}
	builder := ctrl.NewControllerManagedBy(manager).For(&controlplanev1.NestedControlPlane{})
	enqueue := clusters.Enqueue(host, controlplanev1.NestedControlPlaneKind)
	for _, kind := range []client.Object{
		&clusterv1.Cluster{}, &appsv1.Deployment{}, &appsv1.StatefulSet{},
		&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Service{}, &corev1.PersistentVolumeClaim{}, &corev1.Pod{},
		&corev1.Namespace{}, &batchv1.Job{}, &batchv1.CronJob{}, &policyv1.PodDisruptionBudget{}, &networkingv1.NetworkPolicy{},
	} {
		builder.Watches(kind, enqueue, ctrlbuilder.WithPredicates(predicate.NewPredicateFuncs(isNoWorkload)))
	}
	builder.Watches(&infrav1.NestedCluster{}, enqueue, clusters.IgnoreUsage)
	builder.Watches(&addonsv1.NestedCredential{}, enqueue, ctrlbuilder.WithPredicates(predicate.AnnotationChangedPredicate{}))
	return policy.Watch(builder, host, &controlplanev1.NestedControlPlaneList{}).Complete(host.InScope(r))
}

// isNoWorkload leaves out what is inside the tenant's own namespaces.
func isNoWorkload(object client.Object) bool {
	return !strings.HasPrefix(object.GetNamespace(), tenant.ID(object.GetLabels()[tenant.Label]).Prefix())
}

// controlPlane is a NestedControlPlane with what stays the same for a whole reconcile. Only its status changes.
type controlPlane struct {
	owned.Set
	options Options
	recent  recent
	plane   *controlplanev1.NestedControlPlane
	cluster *clusterv1.Cluster
	// settings are the spec's, with the manager's defaults and the policy's placement.
	settings controlplanev1.NestedControlPlaneSettings
	policy   policy.Policy
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	plane := &controlplanev1.NestedControlPlane{}
	if err := r.host.Get(ctx, request.NamespacedName, plane); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	cluster, owner, err := clusters.OwnerOfPart(ctx, r.host, plane.ObjectMeta, controlplanev1.NestedControlPlaneKind)
	if err != nil {
		return ctrl.Result{}, err
	}
	limits, err := policy.For(ctx, r.host, plane.Namespace)
	if err != nil {
		return ctrl.Result{}, err
	}
	settings := plane.Spec.NestedControlPlaneSettings
	settings.ImageRepository = cmp.Or(settings.ImageRepository, meta.ImageRepository(r.options.ImageRepository))
	settings.Placement = limits.PlaceControlPlane(settings.Placement)
	c := &controlPlane{r.host.For(plane, owner), r.options, r.recent, plane, cluster, settings, limits}
	return r.host.Reporter.Reconcile(ctx, report.Lifecycle{
		Object: plane, Cluster: cluster, Summary: clusterv1.AvailableCondition,
		Ensure: c.ensure, Cleanup: c.cleanup, WhilePaused: c.narrowWhilePaused,
	})
}

func (c *controlPlane) ensure(ctx context.Context, pass *report.Pass) {
	c.plane.Status.ObservedGeneration = c.plane.Generation
	c.plane.Status.ExternalManagedControlPlane = new(true)
	if err := c.whyNotStartable(); err != nil {
		pass.Record(clusterv1.AvailableCondition, err)
		return
	}
	if err := c.ensureOwnCluster(ctx); err != nil {
		pass.Record(clusterv1.AvailableCondition, err)
		return
	}
	saved, err := c.loadState(ctx)
	if err != nil {
		pass.Sum(clusterv1.AvailableCondition, report.Outcome{Condition: controlplanev1.CertificatesAvailableCondition, Problem: err})
		return
	}
	copies, err := inputs.Copy(ctx, c.Set, c.plane.Spec, saved.state)
	if len(copies.Wanted) > 0 {
		pass.RequeueAt(c.Host.Clock.Now().Add(recheckInputs))
	}
	if err != nil {
		pass.Record(controlplanev1.InputsAvailableCondition, err)
		return
	}
	pass.Record(controlplanev1.InputsAvailableCondition, copies.Problem)
	seen, err := c.observe(ctx, saved.state, copies)
	if err != nil {
		pass.Fail(err)
		return
	}
	next := plan.Decide(saved.state, seen)
	next.State.HasGrants = next.State.HasGrants || hasGrants(ctx, c.Host.Client, c.Cluster)
	if err := c.saveState(ctx, saved, next.State); err != nil {
		pass.Record(clusterv1.AvailableCondition, err)
		return
	}
	(&actor{c, pass, copies, seen, next}).act(ctx)
}

// whyNotStartable returns nil if keys and volumes may be made for the Cluster.
func (c *controlPlane) whyNotStartable() error {
	switch {
	case c.cluster == nil:
		return clusters.ErrNoOwner
	case c.cluster.DeletionTimestamp != nil:
		return report.Waiting("Deleting", "the Cluster is being deleted")
	case !teardown.IsHeld(c.cluster):
		return report.Waiting("WaitingForFinalizer", "waiting for the Cluster to get the finalizer %s", report.Finalizer)
	}
	return nil
}

// editPlane patches a copy of the NestedControlPlane, since the answer would overwrite the status gathered so far.
func (c *controlPlane) editPlane(ctx context.Context, change func(*controlplanev1.NestedControlPlane)) error {
	plane := c.plane.DeepCopy()
	return patch.Edit(ctx, c.Host, plane, func() { change(plane) })
}
