package hostcache

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/tenant"
)

// unusedFor is how long a watch outlasts the last call of Watch. Any write that followed the call has ended by then.
const unusedFor = queue.SyncTimeout + 10*time.Second

// ErrClosed says that the namespace has gone, or that a syncer with new limits is about to open it again.
var ErrClosed = errors.New("the host namespace is not open; try again")

// Options describe one kind on the host.
type Options[T objects.Object] struct {
	ListWatch func(hostNamespace string) *cache.ListWatch
	// Everywhere has the kind watched even in a namespace that holds none of it.
	Everywhere bool
	// Optional is for a kind that the host may stop serving or allowing at any time. That keeps no namespace from opening.
	Optional bool
	// Trim, if set, drops what the agent never reads of an object.
	Trim func(T)
	// Count, if set, hears of each change before any handler does, and also while a namespace is opening.
	Count func(before, after T)
}

// Cache has all of the tenant's host objects of one kind. After Watch it has a namespace's foreign ones too,
// which is how the agent knows that a name is taken.
type Cache[T objects.Object] struct {
	options  Options[T]
	id       tenant.ID
	handlers []func(hostNS *Namespace, before, after T)
	// mutex is held to start or stop a feed.
	mutex sync.Mutex
}

// New adds a kind to the namespaces.
func New[T objects.Object](namespaces *Namespaces, options Options[T]) *Cache[T] {
	c := &Cache[T]{options: options, id: namespaces.id}
	namespaces.caches = append(namespaces.caches, c)
	return c
}

// Handle calls back for each object that is there, comes, changes or goes. Before is nil for one that comes, and after
// for one that goes. The handler must neither block nor change them.
func (c *Cache[T]) Handle(handler func(hostNS *Namespace, before, after T)) {
	c.handlers = append(c.handlers, handler)
}

// OnChange is Handle with only the object's latest state.
func (c *Cache[T]) OnChange(changed func(*Namespace, T)) {
	c.Handle(func(hostNS *Namespace, before, after T) { changed(hostNS, cmp.Or(after, before)) })
}

// Get returns nil for an object that is not there.
func (c *Cache[T]) Get(hostNS *Namespace, name string) (host T) {
	if f := c.feedIn(hostNS); f != nil {
		host = f.get(name)
	}
	return host
}

// All returns a namespace's objects.
func (c *Cache[T]) All(hostNS *Namespace) []T { return c.Named(hostNS, anyName) }

// Named returns those of a namespace's objects whose names match.
func (c *Cache[T]) Named(hostNS *Namespace, match func(name string) bool) []T {
	if f := c.feedIn(hostNS); f != nil {
		return f.named(match)
	}
	return nil
}

// Watch returns once the cache has all that a namespace holds of the kind.
func (c *Cache[T]) Watch(ctx context.Context, hostNS *Namespace) error {
	c.mutex.Lock()
	f := c.feedIn(hostNS)
	if f == nil {
		f = c.start(hostNS)
	}
	f.lastUsed = time.Now()
	c.mutex.Unlock()
	select {
	case <-f.filled:
		return nil
	case <-hostNS.lifetime.Done():
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Cache[T]) feedIn(hostNS *Namespace) *feed[T] {
	found, _ := hostNS.feeds.Load(c)
	f, _ := found.(*feed[T])
	return f
}

func (c *Cache[T]) start(hostNS *Namespace) *feed[T] {
	f := newFeed(c.id, c.options.Trim, func(before, after T) {
		if c.options.Count != nil {
			c.options.Count(before, after)
		}
		if hostNS.isOpen.Load() {
			c.tell(hostNS, before, after)
		}
	})
	hostNS.feeds.Store(c, f)
	reflector := cache.NewReflector(c.options.ListWatch(hostNS.HostName), empty[T](), f, 0)
	if c.options.Everywhere {
		go reflector.RunWithContext(hostNS.lifetime)
		return f
	}
	ctx, stop := context.WithCancel(hostNS.lifetime)
	go reflector.RunWithContext(ctx)
	go func() {
		defer stop()
		c.awaitUnused(hostNS, f)
	}()
	return f
}

// awaitUnused returns when the namespace has closed, or no longer needs the feed.
func (c *Cache[T]) awaitUnused(hostNS *Namespace, f *feed[T]) {
	isUnused := func(thenDrop bool) bool {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		unused := time.Since(f.lastUsed) > unusedFor && f.hasNoneOfOurs()
		if unused && thenDrop {
			hostNS.feeds.Delete(c)
		}
		return unused
	}
	_ = wait.PollUntilContextCancel(hostNS.lifetime, unusedFor/4, false, func(context.Context) (bool, error) {
		if !isUnused(false) {
			return false, nil
		}
		// The feed may only be behind.
		found, err := c.listsAnyOfOurs(hostNS)
		return err == nil && !found && isUnused(true), nil
	})
}

// fill watches a namespace in which an earlier agent has left objects. Only the agent makes more, and it calls Watch first.
func (c *Cache[T]) fill(hostNS *Namespace) error {
	if !c.options.Everywhere {
		found, err := c.listsAnyOfOurs(hostNS)
		if c.options.Optional && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) {
			return nil
		}
		if err != nil || !found {
			return err
		}
	}
	return c.Watch(hostNS.lifetime, hostNS)
}

func (c *Cache[T]) listsAnyOfOurs(hostNS *Namespace) (bool, error) {
	first := metav1.ListOptions{LabelSelector: tenant.Label + "=" + string(c.id), Limit: 1}
	found, err := c.options.ListWatch(hostNS.HostName).ListWithContext(hostNS.lifetime, first)
	if err != nil {
		return false, err
	}
	page, err := meta.ListAccessor(found)
	// A page may be empty although more follow.
	return err == nil && (meta.LenList(found) > 0 || page.GetContinue() != ""), err
}

func (c *Cache[T]) recount(hostNS *Namespace) {
	if f := c.feedIn(hostNS); f != nil && c.options.Count != nil {
		f.each(func(host T) { c.options.Count(host, host) })
	}
}

func (c *Cache[T]) replay(hostNS *Namespace) {
	if f := c.feedIn(hostNS); f != nil {
		var none T
		f.each(func(host T) { c.tell(hostNS, none, host) })
	}
}

func (c *Cache[T]) tell(hostNS *Namespace, before, after T) {
	for _, handler := range c.handlers {
		handler(hostNS, before, after)
	}
}
