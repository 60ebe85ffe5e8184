// Package cluster is the NestedCluster controller. It gives a tenant its API endpoint, its vn-agent and
// its host namespaces.
package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlbuilder "sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/fence"
	"nestling.example/nestling/internal/ondemand"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/cluster/internal/hostnames"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/rollout"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/manager/sleep"
	"nestling.example/nestling/manager/sleep/expiry"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

const usualDeletion = time.Minute

type reconciler struct {
	host      *owned.Host
	options   Options
	network   *hostNetwork
	isolation isolation
	catalog   *shares.Catalog
	// routes has the agents' copies.
	routes    *ondemand.Cache
	hostnames *hostnames.Registry
}

// Options are the facts of one installation.
type Options struct {
	// Namespace is the manager's own.
	Namespace  string
	AgentImage string
	// ImageRepository holds the official images, unless a control plane names another.
	ImageRepository string
	Gate            *rollout.Gate
	ActivatorSlices *sleep.ActivatorSlices
	Pool            *remote.Pool
}

// Register adds the controller to a manager.
func Register(ctx context.Context, manager ctrl.Manager, host *owned.Host, options Options) error {
	network, err := newHostNetwork(ctx, manager, host, options.Namespace)
	guard, guardErr := registerIsolation(manager, host)
	catalog, catalogErr := shares.Register(ctx, manager, host)
	routes := ondemand.New(ctx, manager, dropRouteStatus)
	r := &reconciler{host, options, network, guard, catalog, routes, hostnames.NewRegistry(host, routes)}
	err = errors.Join(err, guardErr, catalogErr, manager.Add(network), admit.Register(manager, &infrav1.NestedCluster{}, r.check))
	if err != nil {
		return err
	}
	manager.GetWebhookServer().Register(hostnames.WebhookPath, hostnames.Webhook(r.hostnames))
	builder := ctrl.NewControllerManagedBy(manager).For(&infrav1.NestedCluster{}, clusters.IgnoreUsage)
	for _, kind := range []client.Object{
		&clusterv1.Cluster{}, &controlplanev1.NestedControlPlane{}, &addonsv1.NestedAddon{}, &appsv1.Deployment{},
		&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Service{}, &corev1.ServiceAccount{}, &corev1.Namespace{}, &corev1.Pod{},
		&rbacv1.Role{}, &rbacv1.RoleBinding{}, &rbacv1.ClusterRoleBinding{}, &networkingv1.NetworkPolicy{}, &networkingv1.Ingress{},
		&infrav1.ProviderServiceAccount{}, &policyv1.PodDisruptionBudget{},
	} {
		builder.Watches(kind, clusters.Enqueue(host, infrav1.NestedClusterKind))
	}
	builder.Watches(&corev1.ResourceQuota{}, clusters.EnqueueLater(host, infrav1.NestedClusterKind, quotaDelay))
	// A pass over a stale copy may have left a wrong use in the status.
	afterLag := func(_, _ client.Object) time.Duration { return usageLag }
	builder.Watches(&infrav1.NestedCluster{}, clusters.EnqueueLater(host, infrav1.NestedClusterKind, afterLag))
	enqueueAll := clusters.EnqueueAll(host, &infrav1.NestedClusterList{})
	builder.Watches(&discoveryv1.EndpointSlice{}, enqueueAll)                // Only the host API's is cached.
	builder.Watches(&apiextensionsv1.CustomResourceDefinition{}, enqueueAll) // Only that of snapshots is cached.
	builder.Watches(&networkingv1.ServiceCIDR{}, enqueueAll)
	network.watch(builder, enqueueAll)
	builder.Watches(&infrav1.NestedShare{}, enqueueAll, ctrlbuilder.WithPredicates(predicate.GenerationChangedPredicate{}))
	builder.Watches(&networkingv1.IngressClass{}, enqueueAll).WatchesRawSource(catalog.Sources.Source(enqueueAll))
	builder.WatchesRawSource(r.routes.Source(clusters.Enqueue(host, infrav1.NestedClusterKind)))
	builder.WatchesRawSource(r.hostnames.Refusals(clusters.Enqueue(host, infrav1.NestedClusterKind)))
	guard.watch(builder, enqueueAll)
	options.ActivatorSlices.Watch(builder)
	policy.Watch(builder, host, &infrav1.NestedClusterList{})
	return errors.Join(builder.Complete(host.InScope(r)), registerFairness(manager, host))
}

// scope is what one reconcile knows.
type scope struct {
	owned.Set
	nested    *infrav1.NestedCluster
	cluster   *clusterv1.Cluster
	pass      *report.Pass
	options   Options
	network   networkView
	isolation isolation
	catalog   *shares.Catalog
	routes    *ondemand.Cache
	hostnames *hostnames.Registry

	// plane is empty while noPlane says why.
	plane     *controlplanev1.NestedControlPlane
	noPlane   error
	policy    policy.Policy
	limits    tenant.Limits
	offer     shares.Offer
	providers []infrav1.ProviderServiceAccount
	visited   sleep.Visited
	// saved is the agent's last config, or nil.
	saved *tenant.Config
	// service is the API's, exposed the one that the outside dials, and fence the tenant's, once they have been applied.
	service, exposed *corev1.Service
	fence            *fence.Fence
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	nested := &infrav1.NestedCluster{}
	if err := r.host.Get(ctx, request.NamespacedName, nested); err != nil || isAnothers(nested) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	cluster, owner, err := clusters.OwnerOfPart(ctx, r.host, nested.ObjectMeta, infrav1.NestedClusterKind)
	if err != nil {
		return ctrl.Result{}, err
	}
	s := &scope{
		Set: r.host.For(nested, owner), nested: nested, cluster: cluster,
		options: r.options, network: r.network.view(ctx), isolation: r.isolation, catalog: r.catalog, routes: r.routes,
		hostnames: r.hostnames,
	}
	return r.host.Reporter.Reconcile(ctx, report.Lifecycle{
		Object: nested, Cluster: cluster, Summary: clusterv1.ReadyCondition,
		Ensure: s.ensure, Cleanup: s.cleanup, WhilePaused: s.whilePaused,
	})
}

// isAnothers honours the annotation managed-by only on a NestedCluster that Nestling has never taken up. On any other it
// would leave the tenant running past its policy.
func isAnothers(nested *infrav1.NestedCluster) bool {
	return annotations.IsExternallyManaged(nested) && nested.Status.TenantID == "" && !slices.Contains(nested.Finalizers, report.Finalizer)
}

func (s *scope) whilePaused(ctx context.Context, pass *report.Pass) error {
	s.pass = pass
	return s.narrowWhilePaused(ctx)
}

func (s *scope) ensure(ctx context.Context, pass *report.Pass) {
	s.pass = pass
	s.nested.Status.ObservedGeneration = s.nested.Generation
	switch {
	case s.cluster == nil:
		pass.FailUnlessWaiting(s.narrowWhilePaused(ctx))
		pass.Record(clusterv1.ReadyCondition, clusters.ErrNoOwner)
	case s.cluster.DeletionTimestamp != nil:
		// A paused part or an owner's finalizer can hold up the deletion for good.
		if time.Since(s.cluster.DeletionTimestamp.Time) > usualDeletion {
			pass.FailUnlessWaiting(s.narrowWhilePaused(ctx))
		}
		pass.Record(clusterv1.ReadyCondition, report.Waiting("Deleting", "the Cluster is being deleted"))
	default:
		s.nested.Status.TenantID = string(s.Cluster.ID())
		s.plane, s.noPlane = clusters.ControlPlane(ctx, s.Host, s.cluster)
		err := teardown.RecordPolicy(ctx, s.Host.Client, s.cluster, s.nested.Spec.DeletionPolicy)
		if err == nil {
			err = s.learnLimits(ctx, s.Set)
		}
		if err != nil {
			pass.Record(clusterv1.ReadyCondition, err)
			return
		}
		pass.FailUnlessWaiting(expiry.Record(ctx, s.Set, s.cluster, expiry.Demanded(s.policy, s.cluster, s.nested)))
		if annotations.HasPaused(s.plane) && !s.nested.IsDedicated() && s.isOverdue() {
			pass.FailUnlessWaiting(s.narrowWhilePaused(ctx))
			return
		}
		if sleep.NeedsVisited(s.nested, s.plane, s.Host.Clock.Now()) {
			s.visited.Services, s.visited.Unknown = s.visitedServices(ctx)
		}
		parts := expiry.Tenant{Set: s.Set, Cluster: s.cluster, Nested: s.nested, Plane: s.plane, Visited: s.visited}
		pass.Fail(expiry.Enforce(ctx, pass, s.options.ActivatorSlices, parts))
		reportIsolation(s.nested, s.network.probe, s.policy.Enforce.NetworkIsolation)
		if s.nested.IsDedicated() {
			s.ensureDedicated(ctx)
		} else {
			s.ensureOnHost(ctx)
		}
		pass.Record(infrav1.WithinPolicyCondition, s.withinPolicy(ctx))
	}
}

func (s *scope) ensureOnHost(ctx context.Context) {
	s.pass.Run(ctx, clusterv1.ReadyCondition,
		report.Step{Condition: infrav1.EndpointReadyCondition, Run: s.ensureEndpoint},
		report.Step{Condition: infrav1.ExposedCondition, Run: s.ensureExposure},
		report.Step{Condition: infrav1.AgentAvailableCondition, Run: s.ensureAgent},
		report.Step{Condition: infrav1.DNSAvailableCondition, Run: s.ensureDNS},
		report.Step{Condition: infrav1.NamespacesReadyCondition, Run: s.ensureNamespaces},
	)
	s.reportShares(ctx)
	s.pass.FailUnlessWaiting(s.holdToLimits(ctx))
}
