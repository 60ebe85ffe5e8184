// Package cluster is the NestedCluster controller. It gives a tenant its API endpoint, its vn-agent and its host namespaces.
//
// A pass begins in lifecycle.go, which decides whether the tenant counts as paused. reconcile.go has the order of the steps. Each
// step is a package under internal/, which takes values and returns what the next one needs. steps.go and status.go turn their
// results into the status; only isolation.ReportNetwork and expiry.Enforce write to it themselves.
package cluster

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/ondemand"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/manager/cluster/internal/apiservers"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/fairness"
	"nestling.example/nestling/manager/cluster/internal/hostnames"
	"nestling.example/nestling/manager/cluster/internal/hostnet"
	"nestling.example/nestling/manager/cluster/internal/isolation"
	"nestling.example/nestling/manager/cluster/internal/namespaces"
	"nestling.example/nestling/manager/cluster/internal/network"
	"nestling.example/nestling/manager/netprobe"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/rollout"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/manager/sleep"
	"nestling.example/nestling/tenant"
)

// usageLag spaces the status writes of a tenant whose pods come and go.
const usageLag = 3 * time.Second

// Options are the facts of one installation.
type Options struct {
	AgentImage string
	// ImageRepository holds the official images, unless a control plane names another.
	ImageRepository string
	Catalog         *shares.Catalog
	Gate            *rollout.Gate
	ActivatorSlices *sleep.ActivatorSlices
	Pool            *remote.Pool
}

// reconciler has what the steps depend on. It keeps nothing of one reconcile.
type reconciler struct {
	host            *owned.Host
	configs         effective.Reader
	apiServers      *apiservers.Prober
	hostNetwork     *hostnet.Watcher
	fences          network.Planner
	isolation       isolation.Policies
	hostnames       *hostnames.Registry
	stopper         *namespaces.Stopper
	gate            *rollout.Gate
	activatorSlices *sleep.ActivatorSlices
	tenants         *remote.Pool
}

// Register adds the controller to a manager, with its webhooks and the small controllers that serve all tenants: those of the
// admission policies and of fairness.
func Register(ctx context.Context, manager ctrl.Manager, host *owned.Host, options Options) error {
	hostNetwork, networkErr := hostnet.New(ctx, host)
	policies, isolationErr := isolation.Register(manager, host)
	if err := errors.Join(networkErr, isolationErr, manager.Add(hostNetwork), fairness.Register(manager, host)); err != nil {
		return err
	}
	routes := ondemand.New(ctx, manager, dropRouteStatus)
	names := hostnames.NewRegistry(host, routes)
	manager.GetWebhookServer().Register(hostnames.WebhookPath, hostnames.Webhook(names))
	if err := admit.Register(manager, &infrav1.NestedCluster{}, checker{host, names}.check); err != nil {
		return err
	}
	installation := effective.Installation{
		Namespace: host.OwnNamespace, AgentImage: options.AgentImage, ImageRepository: options.ImageRepository,
	}
	r := &reconciler{
		host:            host,
		configs:         effective.Reader{Installation: installation, Catalog: options.Catalog, Hostnames: names, Isolation: policies},
		apiServers:      apiservers.NewProber(ctx),
		hostNetwork:     hostNetwork,
		fences:          network.NewPlanner(ctx, manager, hostNetwork, routes),
		isolation:       policies,
		hostnames:       names,
		stopper:         namespaces.NewStopper(),
		gate:            options.Gate,
		activatorSlices: options.ActivatorSlices,
		tenants:         options.Pool,
	}
	controller := ctrl.NewControllerManagedBy(manager).For(&infrav1.NestedCluster{}, clusters.IgnoreUsage)
	r.watchTenants(controller)
	r.watchHost(controller)
	return controller.Complete(host.InScope(r))
}

// watchTenants adds the watches whose events concern one tenant.
func (r *reconciler) watchTenants(controller *builder.Builder) {
	enqueue := clusters.Enqueue(r.host, infrav1.NestedClusterKind)
	for _, kind := range []client.Object{
		&clusterv1.Cluster{}, &controlplanev1.NestedControlPlane{}, &addonsv1.NestedAddon{}, &appsv1.Deployment{},
		&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Service{}, &corev1.ServiceAccount{}, &corev1.Namespace{}, &corev1.Pod{},
		&rbacv1.Role{}, &rbacv1.RoleBinding{}, &rbacv1.ClusterRoleBinding{}, &networkingv1.NetworkPolicy{}, &networkingv1.Ingress{},
		&infrav1.ProviderServiceAccount{}, &policyv1.PodDisruptionBudget{},
	} {
		controller.Watches(kind, enqueue)
	}
	controller.Watches(&corev1.ResourceQuota{}, clusters.EnqueueLater(r.host, infrav1.NestedClusterKind, quotaDelay))
	// A pass over a stale copy may have left a wrong use in the status.
	afterLag := func(_, _ client.Object) time.Duration { return usageLag }
	controller.Watches(&infrav1.NestedCluster{}, clusters.EnqueueLater(r.host, infrav1.NestedClusterKind, afterLag))
	controller.WatchesRawSource(r.hostnames.Refusals(enqueue))
	controller.WatchesRawSource(r.apiServers.Started(enqueue))
	r.fences.Watch(controller, enqueue)
	r.activatorSlices.Watch(controller)
}

// watchHost adds the watches whose events concern many tenants.
func (r *reconciler) watchHost(controller *builder.Builder) {
	enqueueAll := clusters.EnqueueAll(r.host, &infrav1.NestedClusterList{})
	controller.Watches(&discoveryv1.EndpointSlice{}, enqueueAll)                // Only the host API's is cached.
	controller.Watches(&apiextensionsv1.CustomResourceDefinition{}, enqueueAll) // Only that of snapshots is cached.
	controller.Watches(&networkingv1.ServiceCIDR{}, enqueueAll)
	controller.Watches(&networkingv1.IngressClass{}, enqueueAll)
	controller.Watches(&corev1.ConfigMap{}, enqueueAll, netprobe.Changes(r.host.OwnNamespace))
	controller.Watches(&infrav1.NestedShare{}, enqueueAll, builder.WithPredicates(predicate.GenerationChangedPredicate{}))
	controller.WatchesRawSource(r.configs.Catalog.Sources.Source(enqueueAll))
	r.hostNetwork.Watch(controller, enqueueAll)
	r.isolation.Watch(controller, enqueueAll)
	policy.Watch(controller, r.host, &infrav1.NestedClusterList{})
}

// quotaDelay is how long a change to a namespace's quota may wait. The first count is what a new namespace waits for.
func quotaDelay(before, after client.Object) time.Duration {
	old, current := before.(*corev1.ResourceQuota), after.(*corev1.ResourceQuota)
	if len(old.Status.Used) == 0 || !quota.Equals(old.Spec.Hard, current.Spec.Hard) {
		return 0
	}
	return usageLag
}

// dropRouteStatus also gets ReferenceGrants, which have none.
func dropRouteStatus(object client.Object) {
	if status := tenant.RouteOf(object).Status; status != nil {
		*status = gatewayv1.RouteStatus{}
	}
}
