// Package syncer keeps a tenant and its host in step: specs flow down to the host, and status flows up. It joins the
// agent's controllers, and has the kinds that need only a file. They decide when to write; package translate decides what.
package syncer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	gatewayclient "sigs.k8s.io/gateway-api/pkg/client/clientset/versioned"

	"nestling.example/nestling/agent/internal/claims"
	"nestling.example/nestling/agent/internal/crds"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/keep"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/nodes"
	"nestling.example/nestling/agent/internal/pods"
	"nestling.example/nestling/agent/internal/published"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/quota"
	"nestling.example/nestling/agent/internal/routes"
	"nestling.example/nestling/agent/internal/services"
	"nestling.example/nestling/agent/internal/snapshots"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// Syncer keeps one tenant in step with the host, under one set of limits.
type Syncer struct {
	translate.Tenant
	Pods     *pods.Controller
	Services *services.Controller
	// NoteRetain tells the host that a volume is about to be set to Retain.
	NoteRetain func(context.Context, *corev1.PersistentVolume) error

	clients Clients
	// tenantCache watches the whole tenant, and hostCache the host's cluster-scoped kinds.
	tenantCache, hostCache informers.SharedInformerFactory
	broadcaster            record.EventBroadcaster
	queues                 queue.Group
	namespaces             *namespaces.Controller
	ingresses              *ingresses
	// snapshots is nil on a host that has none.
	snapshots *snapshots.Controller
	routes    *routes.Controller
	published *published.Controller
}

// Clients are those of the host and of the tenant.
type Clients struct{ Host, Tenant Side }

// Side has the clients of one of them.
type Side struct {
	kubernetes.Interface
	Snapshots   snapshots.Client
	Gateways    gatewayclient.Interface
	Custom      dynamic.Interface
	Metadata    metadata.Interface
	Definitions crdclient.CustomResourceDefinitionsGetter
}

// New returns a syncer that has not started.
func New(served translate.Tenant, clients Clients) *Syncer {
	host, tenantClient := clients.Host.Interface, clients.Tenant.Interface
	tenantCache := informers.NewSharedInformerFactoryWithOptions(tenantClient, 0, informers.WithTransform(withoutManagedFields))
	hostCache := informers.NewSharedInformerFactory(host, 0)
	s := &Syncer{Tenant: served, clients: clients, tenantCache: tenantCache, hostCache: hostCache}
	s.broadcaster = record.NewBroadcaster()
	meter := quota.NewMeter(served.Quota(), func() bool { return s.namespaces.AllOpen() })
	shared := &kinds.Shared{
		Settings: func() translate.Tenant { return served }, Clock: clock.RealClock{},
		Tenant: served, ID: served.ID, TenantClient: tenantClient, Queues: &s.queues, Meter: meter,
		HostNamespaces: hostcache.NewNamespaces(served.ID, host.CoreV1().Namespaces(), meter),
		Recorder:       s.broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "vn-agent"}),
	}
	core := kinds.NewCore(shared, tenantCache, clients.Tenant.Metadata, host)

	s.namespaces = namespaces.New(shared, tenantCache, host)
	s.Services = services.New(shared, core.Services, tenantCache, s.namespaces)
	s.Pods = pods.New(shared, pods.Options{
		Core: core, Namespaces: s.namespaces, DNS: s.Services,
		Nodes:              nodes.New(shared, tenantCache, hostCache, core.Pods.InTenant),
		ExemptFromWebhooks: startWebhooks(shared, core, tenantCache).sync,
	})
	notes := keep.Notes{ID: served.ID, Cached: core.ConfigMaps.OnHost, Host: host.CoreV1()}
	if served.Limits.HasSnapshots() {
		s.snapshots = snapshots.New(shared, core.Claims, s.namespaces, notes, clients.Host.Snapshots, clients.Tenant.Snapshots)
	}
	s.NoteRetain = claims.Start(shared, core.Claims, tenantCache, hostCache, s.namespaces, s.snapshots)

	s.ingresses = startIngresses(shared, core, tenantCache, host)
	startCertificates(shared, core.Secrets, s.ingresses.kind.OnHost)
	startEndpoints(shared, core, tenantCache, host)
	startBudgets(shared, tenantCache, host)
	startPolicies(shared, core, s.namespaces.InTenant, host)
	s.routes = routes.New(shared, core, clients.Host.Gateways, clients.Tenant.Gateways)
	s.published = published.New(shared, core.Secrets, s.namespaces, notes, clients.Host.Custom, clients.Tenant.Custom)
	startShared(shared, core, tenantCache)
	startEvents(shared, core, s.published, tenantCache.Core().V1().Events().Informer(), host)
	startClasses(shared, tenantCache, hostCache)
	startLegacyTokens(shared, core.Secrets)
	return s
}

// Successor returns a syncer with other settings, to follow this one once it has stopped. That is how limits change
// and kinds come or go while the agent runs.
func (s *Syncer) Successor(config tenant.Config) *Syncer {
	served := s.Tenant
	served.Config = config
	next := New(served, s.clients)
	next.Pods.TakeOver(s.Pods)
	return next
}

// AdmitNamespace refuses a new namespace that would get none on the host.
func (s *Syncer) AdmitNamespace(name string) error { return s.namespaces.Admit(name) }

// Run fills the caches, calls prepare, and then syncs until the context ends.
func (s *Syncer) Run(ctx context.Context, prepare func()) {
	s.broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: s.clients.Tenant.CoreV1().Events("")})
	defer s.broadcaster.Shutdown()
	s.tenantCache.StartWithContext(ctx)
	s.hostCache.StartWithContext(ctx)
	s.namespaces.Start(ctx)
	s.tenantCache.WaitForCacheSyncWithContext(ctx)
	s.hostCache.WaitForCacheSyncWithContext(ctx)
	prepare()
	s.queues.Run(ctx, func() {
		s.Pods.EnqueueWaiting()
		s.Services.ReviewAll()
		definitions := crds.Clients{
			Host: s.clients.Host.Definitions.CustomResourceDefinitions(), Tenant: s.clients.Tenant.Definitions.CustomResourceDefinitions(),
		}
		go s.routes.Run(ctx, definitions)
		go s.published.Run(ctx, definitions)
		if s.snapshots != nil {
			go s.snapshots.Run(ctx, definitions)
		} else {
			go snapshots.Abandon(ctx, s.clients.Tenant.Snapshots)
		}
	})
}

func withoutManagedFields(item any) (any, error) {
	if accessor, err := meta.Accessor(item); err == nil {
		accessor.SetManagedFields(nil)
	}
	return item, nil
}
