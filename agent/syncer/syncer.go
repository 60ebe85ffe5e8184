// Package syncer keeps a tenant and its host in step: specs flow down to the host, and status flows up.
// It decides when to write; package translate decides what.
package syncer

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"nestling.example/nestling/agent/translate"
)

// Syncer runs one tenant's pods on the host. It calls the tenant's side the guest.
type Syncer struct {
	translate.Tenant
	host, guest kubernetes.Interface
	// guestCache watches the whole tenant, and hostCache the host's cluster-scoped kinds.
	guestCache, hostCache informers.SharedInformerFactory
	broadcaster           record.EventBroadcaster
	recorder              record.EventRecorder
	queues                []*queue

	spaces     *spaces
	namespaces *namespaces
	nodes      *nodes
	pods       *pods
	copies     map[translate.Kind]copier
	events     *events
}

// New returns a syncer that has not started.
func New(tenant translate.Tenant, host, guest kubernetes.Interface) *Syncer {
	s := &Syncer{
		Tenant: tenant, host: host, guest: guest,
		guestCache:  informers.NewSharedInformerFactoryWithOptions(guest, 0, informers.WithTransform(withoutManagedFields)),
		hostCache:   informers.NewSharedInformerFactory(host, 0),
		broadcaster: record.NewBroadcaster(),
	}
	s.recorder = s.broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "vn-agent"})
	s.spaces = &spaces{Syncer: s, open: map[string]*space{}}
	s.pods = newPods(s)
	s.namespaces = newNamespaces(s)
	s.nodes = newNodes(s)
	s.copies = map[translate.Kind]copier{translate.Secret: newSecretCopies(s), translate.ConfigMap: newConfigMapCopies(s)}
	s.events = newEvents(s)
	return s
}

// Run fills the caches, calls ready, and syncs until the context ends.
func (s *Syncer) Run(ctx context.Context, ready func()) {
	s.broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: s.guest.CoreV1().Events("")})
	defer s.broadcaster.Shutdown()
	s.spaces.lifetime = ctx
	factories := []informers.SharedInformerFactory{s.guestCache, s.hostCache, s.namespaces.ledgerCache}
	for _, factory := range factories {
		factory.StartWithContext(ctx)
	}
	for _, factory := range factories {
		factory.WaitForCacheSyncWithContext(ctx)
	}
	ready()
	var running sync.WaitGroup
	for _, q := range s.queues {
		running.Go(func() { q.run(ctx) })
	}
	running.Wait()
}

// watch starts reacting to a host namespace whose caches are full.
func (s *Syncer) watch(space *space) {
	s.pods.watch(space)
	s.events.watch(space)
	for _, copies := range s.copies {
		copies.watch(space)
	}
}
