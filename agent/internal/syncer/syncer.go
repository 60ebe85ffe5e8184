// Package syncer keeps a tenant and its host in step: specs flow down to the host, and status flows up. It joins the
// agent's controllers, passes them each change of limits, and has the kinds that need only a file.
package syncer

import (
	"context"
	"slices"

	snapshotclient "github.com/kubernetes-csi/external-snapshotter/client/v8/clientset/versioned"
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
	"nestling.example/nestling/agent/internal/endpoints"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/ingresses"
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
	"nestling.example/nestling/agent/internal/visitors"
	"nestling.example/nestling/agent/internal/webhooks"
	"nestling.example/nestling/tenant"
)

// Syncer keeps one tenant in step with the host.
type Syncer struct {
	Namespaces *namespaces.Controller
	Pods       *pods.Controller
	Services   *services.Controller
	Ingresses  *ingresses.Controller
	// Copies are the host objects that show which pods can have visitors.
	Copies visitors.Copies
	// NoteRetain tells the host that a volume is about to be set to Retain.
	NoteRetain func(context.Context, *corev1.PersistentVolume) error

	shared *kinds.Shared
	host   kubernetes.Interface
	// tenantCache watches the whole tenant, and hostCache the host's cluster-scoped kinds.
	tenantCache, hostCache informers.SharedInformerFactory
	broadcaster            record.EventBroadcaster
	live                   liveSettings
}

// Clients are those of the host and of the tenant.
type Clients struct{ Host, Tenant Side }

// Side has the clients of one of them.
type Side struct {
	Kubernetes  kubernetes.Interface
	Snapshots   snapshotclient.Interface
	Gateways    gatewayclient.Interface
	Custom      dynamic.Interface
	Metadata    metadata.Interface
	Definitions crdclient.CustomResourceDefinitionsGetter
}

// New returns a syncer that has not started.
func New(served translate.Tenant, clients Clients) *Syncer {
	host, inTenant := clients.Host.Kubernetes, clients.Tenant.Kubernetes
	tenantCache := informers.NewSharedInformerFactoryWithOptions(inTenant, 0, informers.WithTransform(withoutManagedFields))
	hostCache := informers.NewSharedInformerFactory(host, 0)
	s := &Syncer{host: host, tenantCache: tenantCache, hostCache: hostCache, broadcaster: record.NewBroadcaster()}
	s.live.current.Store(&served)
	meter := quota.NewMeter(served.Quota(), func() bool { return s.Namespaces.AllOpen() })
	shared := &kinds.Shared{
		ID: served.ID, Settings: s.Settings, Clock: clock.RealClock{},
		TenantClient: inTenant, Queues: &queue.Group{}, Meter: meter,
		HostNamespaces: hostcache.NewNamespaces(served.ID, host.CoreV1().Namespaces(), meter),
		Recorder:       s.broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "vn-agent"}),
	}
	s.shared = shared
	core := kinds.NewCore(shared, tenantCache, clients.Tenant.Metadata, host)
	s.Namespaces = namespaces.New(shared, tenantCache, host)

	notes := keep.Notes{ID: served.ID, Cached: core.ConfigMaps.OnHost, Host: host.CoreV1()}
	definitions := crds.Clients{
		Host: clients.Host.Definitions.CustomResourceDefinitions(), Tenant: clients.Tenant.Definitions.CustomResourceDefinitions(),
	}
	taken := snapshots.New(snapshots.Options{
		Claims: core.Claims, Namespaces: s.Namespaces, Notes: notes,
		Host: clients.Host.Snapshots, Tenant: clients.Tenant.Snapshots, Definitions: definitions,
	})
	offered := published.New(published.Options{
		Secrets: core.Secrets, Namespaces: s.Namespaces, Notes: notes,
		Host: clients.Host.Custom, Tenant: clients.Tenant.Custom, Definitions: definitions,
	})
	routed := routes.Controller{Core: core, Host: clients.Host.Gateways, Tenant: clients.Tenant.Gateways, Definitions: definitions}
	routed.Copies = &routes.Copies{}
	s.live.shared, s.live.parts = shared, kinds.NewParts(shared)
	s.live.partsFor = func(limits tenant.Limits) []kinds.Part {
		return append(slices.Concat(offered.Parts(limits), routed.Parts(limits)), taken.Part(limits))
	}

	s.Services = services.New(shared, core, tenantCache, s.Namespaces)
	s.Pods = pods.New(shared, pods.Options{
		Core: core, Namespaces: s.Namespaces, DNS: s.Services,
		Nodes:              nodes.New(shared, tenantCache, hostCache, core.Pods.InTenant),
		ExemptFromWebhooks: webhooks.Start(shared, core, tenantCache).Sync,
	})
	s.NoteRetain = claims.Start(shared, core.Claims, tenantCache, hostCache, s.Namespaces, taken)
	s.Ingresses = ingresses.Start(shared, core, tenantCache, host)
	s.Copies = visitors.Copies{
		Namespaces: shared.HostNamespaces, Pods: core.Pods.OnHost, Services: core.Services.OnHost,
		Ingresses: s.Ingresses.Copies(), Routes: routed.Copies.In,
	}
	endpoints.Start(shared, core, tenantCache, host)
	startBudgets(shared, tenantCache, host)
	startPolicies(shared, core, s.Namespaces.InTenant, host)
	startShared(shared, core, tenantCache)
	startEvents(shared, core, offered, tenantCache.Core().V1().Events().Informer(), host)
	startClasses(shared, tenantCache, hostCache)
	startLegacyTokens(shared, core.Secrets)
	return s
}

// Settings returns the tenant with the limits that hold now.
func (s *Syncer) Settings() translate.Tenant { return *s.live.current.Load() }

// Run fills the caches, calls prepare, and then syncs until the context ends.
func (s *Syncer) Run(ctx context.Context, prepare func()) {
	s.broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: s.shared.TenantClient.CoreV1().Events("")})
	defer s.broadcaster.Shutdown()
	s.tenantCache.StartWithContext(ctx)
	s.hostCache.StartWithContext(ctx)
	s.Namespaces.Start(ctx)
	s.tenantCache.WaitForCacheSyncWithContext(ctx)
	s.hostCache.WaitForCacheSyncWithContext(ctx)
	go s.live.follow(ctx, s.host)
	prepare()
	// They start before any host namespace opens, so that the quota's first count has their copies.
	s.live.startParts(ctx)
	defer s.live.stopParts()
	s.shared.Queues.Run(ctx, func() {
		s.Pods.EnqueueWaiting()
		s.Services.EnqueueAll()
	})
}

func withoutManagedFields(item any) (any, error) {
	if accessor, err := meta.Accessor(item); err == nil {
		accessor.SetManagedFields(nil)
	}
	return item, nil
}
