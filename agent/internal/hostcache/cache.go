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

	"nestling.example/nestling/agent/internal/callbacks"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/tenant"
)

// unusedFor is how long a watch outlasts the last call of Watch. Any write that followed the call has ended by then.
const unusedFor = queue.SyncTimeout + 10*time.Second

// ErrClosed says that the namespace has gone, or that the kind is no longer synced.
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
	options    Options[T]
	namespaces *Namespaces
	leave      func()
	closed     chan struct{}
	handlers   callbacks.List[func(hostNS *Namespace, before, after T)]
	// mutex is held to start or stop a feed.
	mutex sync.Mutex
}

// New adds a kind to the namespaces. If some are open already, call Fill.
func New[T objects.Object](namespaces *Namespaces, options Options[T]) *Cache[T] {
	c := &Cache[T]{options: options, namespaces: namespaces, closed: make(chan struct{})}
	c.leave = namespaces.caches.Add(c)
	return c
}

// Fill returns once the cache and the quota know of all that the tenant has in the open namespaces.
func (c *Cache[T]) Fill(ctx context.Context) {
	for _, hostNS := range c.namespaces.All() {
		_ = wait.PollUntilContextCancel(ctx, retryFill, true, func(ctx context.Context) (bool, error) {
			//nolint:nilerr // A namespace that has closed needs no cache, and any other is tried again.
			return hostNS.lifetime.Err() != nil || c.fill(ctx, hostNS) == nil, nil
		})
	}
}

// Close ends the kind's watches, and takes its objects out of the quota.
func (c *Cache[T]) Close() {
	c.leave()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	close(c.closed)
	for _, hostNS := range c.namespaces.openOrOpening() {
		if f := c.feedIn(hostNS); f != nil {
			var none T
			f.stop()
			f.each(func(host T) { c.count(host, none) })
			hostNS.feeds.Delete(c)
		}
	}
}

func (c *Cache[T]) isClosed() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}

func (c *Cache[T]) count(before, after T) {
	if c.options.Count != nil {
		c.options.Count(before, after)
	}
}

// Handle calls back for each object that is there, comes, changes or goes. Before is nil for one that comes, and after
// for one that goes. The handler must neither block nor change them.
func (c *Cache[T]) Handle(handler func(hostNS *Namespace, before, after T)) (remove func()) {
	return c.handlers.Add(handler)
}

// OnChange is Handle with only the object's latest state.
func (c *Cache[T]) OnChange(changed func(*Namespace, T)) (remove func()) {
	return c.Handle(func(hostNS *Namespace, before, after T) { changed(hostNS, cmp.Or(after, before)) })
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
	if c.isClosed() {
		c.mutex.Unlock()
		return ErrClosed
	}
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
	case <-c.closed:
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
	f := newFeed(c.namespaces.id, c.options.Trim, func(before, after T) {
		if c.isClosed() {
			return
		}
		c.count(before, after)
		if hostNS.isOpen.Load() {
			c.tell(hostNS, before, after)
		}
	})
	ctx, stop := context.WithCancel(hostNS.lifetime)
	f.stop = stop
	hostNS.feeds.Store(c, f)
	go cache.NewReflector(c.options.ListWatch(hostNS.HostName), empty[T](), f, 0).RunWithContext(ctx)
	if !c.options.Everywhere {
		go func() {
			defer stop()
			c.awaitUnused(ctx, hostNS, f)
		}()
	}
	return f
}

// awaitUnused returns when the namespace has closed, or no longer needs the feed.
func (c *Cache[T]) awaitUnused(ctx context.Context, hostNS *Namespace, f *feed[T]) {
	isUnused := func(thenDrop bool) bool {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		unused := time.Since(f.lastUsed) > unusedFor && f.hasNoneOfOurs()
		if unused && thenDrop {
			hostNS.feeds.Delete(c)
		}
		return unused
	}
	_ = wait.PollUntilContextCancel(ctx, unusedFor/4, false, func(context.Context) (bool, error) {
		if !isUnused(false) {
			return false, nil
		}
		// The feed may only be behind.
		found, err := c.listsAnyOfOurs(ctx, hostNS)
		return err == nil && !found && isUnused(true), nil
	})
}

// fill watches a namespace in which an earlier agent has left objects. Only the agent makes more, and it calls Watch first.
func (c *Cache[T]) fill(ctx context.Context, hostNS *Namespace) error {
	if !c.options.Everywhere {
		found, err := c.listsAnyOfOurs(ctx, hostNS)
		if c.options.Optional && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) {
			return nil
		}
		if err != nil || !found {
			return err
		}
	}
	return c.Watch(ctx, hostNS)
}

func (c *Cache[T]) listsAnyOfOurs(ctx context.Context, hostNS *Namespace) (bool, error) {
	first := metav1.ListOptions{LabelSelector: tenant.Label + "=" + string(c.namespaces.id), Limit: 1}
	found, err := c.options.ListWatch(hostNS.HostName).ListWithContext(ctx, first)
	if err != nil {
		return false, err
	}
	page, err := meta.ListAccessor(found)
	// A page may be empty although more follow.
	return err == nil && (meta.LenList(found) > 0 || page.GetContinue() != ""), err
}

func (c *Cache[T]) recount(hostNS *Namespace) {
	if f := c.feedIn(hostNS); f != nil {
		f.each(func(host T) { c.count(host, host) })
	}
}

func (c *Cache[T]) replay(hostNS *Namespace) {
	if f := c.feedIn(hostNS); f != nil {
		var none T
		f.each(func(host T) { c.tell(hostNS, none, host) })
	}
}

func (c *Cache[T]) tell(hostNS *Namespace, before, after T) {
	for handler := range c.handlers.All() {
		handler(hostNS, before, after)
	}
}
