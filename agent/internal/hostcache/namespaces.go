// Package hostcache is the agent's view of its host namespaces. The agent may not watch the host as a whole, so
// each kind costs a watch in each namespace where the tenant uses it.
package hostcache

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"nestling.example/nestling/agent/internal/callbacks"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/quota"
	"nestling.example/nestling/tenant"
)

const retryFill = 100 * time.Millisecond

// Namespace is the host namespace that stands for one tenant namespace.
type Namespace struct {
	// Name is the tenant's name for it.
	Name, HostName string
	// Owner is the host namespace, as the controller of its pods. A drain takes only pods that have one,
	// and losing this one takes nothing that would not go anyway.
	Owner metav1.OwnerReference

	uid      types.UID
	lifetime context.Context
	stop     context.CancelFunc
	isOpen   atomic.Bool
	// feeds has a *feed[T] for each *Cache[T] that is watching here.
	feeds sync.Map
}

// Key returns the key of the tenant's object with this name.
func (n *Namespace) Key(name string) queue.Key { return queue.Key{Namespace: n.Name, Name: name} }

// kindCache is a Cache of any kind.
type kindCache interface {
	fill(context.Context, *Namespace) error
	recount(*Namespace)
	replay(*Namespace)
}

// Namespaces holds one Namespace for each that the manager has granted.
type Namespaces struct {
	id     tenant.ID
	host   typedcorev1.NamespaceInterface
	meter  *quota.Meter
	caches callbacks.List[kindCache]
	opened callbacks.List[func(*Namespace)]

	mutex  sync.RWMutex
	byName map[string]*Namespace
}

// NewNamespaces returns an empty set.
func NewNamespaces(id tenant.ID, host typedcorev1.NamespaceInterface, meter *quota.Meter) *Namespaces {
	return &Namespaces{id: id, host: host, meter: meter, byName: map[string]*Namespace{}}
}

// OnOpen calls back for each namespace once its caches are full.
func (s *Namespaces) OnOpen(opened func(*Namespace)) (remove func()) { return s.opened.Add(opened) }

// Get returns the one for a tenant's namespace, or nil while its caches are not full.
func (s *Namespaces) Get(namespace string) *Namespace {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if hostNS := s.byName[namespace]; hostNS != nil && hostNS.isOpen.Load() {
		return hostNS
	}
	return nil
}

// All returns those whose caches are full.
func (s *Namespaces) All() []*Namespace {
	return slices.DeleteFunc(s.openOrOpening(), func(hostNS *Namespace) bool { return !hostNS.isOpen.Load() })
}

func (s *Namespaces) openOrOpening() []*Namespace {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return slices.Collect(maps.Values(s.byName))
}

// Open starts the caches for the tenant's namespace, in place of those of an earlier one of its name.
func (s *Namespaces) Open(lifetime context.Context, source *corev1.Namespace) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if current := s.byName[source.Name]; current != nil {
		if current.uid == source.UID {
			return
		}
		current.stop()
	}
	hostNS := &Namespace{Name: source.Name, HostName: s.id.HostNamespace(source.Name), uid: source.UID}
	hostNS.lifetime, hostNS.stop = context.WithCancel(lifetime)
	s.byName[source.Name] = hostNS
	s.meter.Forget(hostNS.HostName)
	go s.start(hostNS)
}

// Close stops the caches for a tenant's namespace.
func (s *Namespaces) Close(namespace string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if current := s.byName[namespace]; current != nil {
		current.stop()
		delete(s.byName, namespace)
	}
}

func (s *Namespaces) start(hostNS *Namespace) {
	// This also waits until the host knows of the agent's new rights, before which reflectors would back off.
	err := wait.PollUntilContextCancel(hostNS.lifetime, retryFill, true, func(context.Context) (bool, error) {
		return s.tryToOpen(hostNS), nil
	})
	if err == nil {
		s.replay(hostNS)
	}
}

// tryToOpen fails if a kind has been added meanwhile, since Cache.Fill covers only the open namespaces.
func (s *Namespaces) tryToOpen(hostNS *Namespace) bool {
	caches := slices.Collect(s.caches.All())
	if s.fill(hostNS, caches) != nil {
		return false
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	isComplete := slices.Equal(caches, slices.Collect(s.caches.All()))
	hostNS.isOpen.Store(isComplete)
	return isComplete
}

// Recount shows the quota every cached object again, also in the namespaces that are still opening.
func (s *Namespaces) Recount() {
	for _, hostNS := range s.openOrOpening() {
		for cache := range s.caches.All() {
			cache.recount(hostNS)
		}
	}
}

// Replay repeats the callbacks that each namespace got when it opened. It reads only the caches.
func (s *Namespaces) Replay() {
	for _, hostNS := range s.All() {
		s.replay(hostNS)
	}
}

func (s *Namespaces) replay(hostNS *Namespace) {
	for cache := range s.caches.All() {
		cache.replay(hostNS)
	}
	for opened := range s.opened.All() {
		opened(hostNS)
	}
}

// fill waits until the caches and the quota know of all that the tenant has in a namespace.
func (s *Namespaces) fill(hostNS *Namespace, caches []kindCache) error {
	host, err := s.host.Get(hostNS.lifetime, hostNS.HostName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	hostNS.Owner = *metav1.NewControllerRef(host, corev1.SchemeGroupVersion.WithKind("Namespace"))
	hostNS.Owner.BlockOwnerDeletion = nil
	var filling errgroup.Group
	for _, cache := range caches {
		filling.Go(func() error { return cache.fill(hostNS.lifetime, hostNS) })
	}
	return filling.Wait()
}
