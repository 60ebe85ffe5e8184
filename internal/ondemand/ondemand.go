// Package ondemand watches what the manager's own cache leaves out, from the moment that it is first read. That is for
// single objects that only some hosts share, and for kinds that only some hosts have.
package ondemand

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nestling.example/nestling/tenant"
)

const syncTimeout = 30 * time.Second

// Key names what one watch is for. Without a name it is all objects of the kind that have a tenant's mark.
type Key struct {
	Kind reflect.Type
	client.ObjectKey
}

// KeyOf returns the key of an object.
func KeyOf(object client.Object) Key {
	return Key{reflect.TypeOf(object), client.ObjectKeyFromObject(object)}
}

// Cache is a set of watches.
type Cache struct {
	lifetime context.Context
	manager  ctrl.Manager
	trim     func(client.Object)

	mutex     sync.Mutex
	watches   map[Key]watch
	listeners []func(client.Object)
}

type watch struct {
	cache.Cache
	stop context.CancelFunc
}

// New returns a cache that lasts as long as the context. A change to what trim drops is not passed on.
func New(lifetime context.Context, manager ctrl.Manager, trim func(client.Object)) *Cache {
	return &Cache{lifetime: lifetime, manager: manager, trim: trim, watches: map[Key]watch{}}
}

// Find reads the object that has this one's name into it, and reports whether there is one.
func (c *Cache) Find(ctx context.Context, object client.Object) (bool, error) {
	err := c.Get(ctx, client.ObjectKeyFromObject(object), object)
	return err == nil, client.IgnoreNotFound(err)
}

// Get reads one object, as a client does.
func (c *Cache) Get(ctx context.Context, name client.ObjectKey, object client.Object, getOptions ...client.GetOption) error {
	key := Key{reflect.TypeOf(object), name}
	options := cache.Options{DefaultFieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, key.Name)}
	if key.Namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{key.Namespace: {}}
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	reader, err := c.reader(ctx, key, object, options)
	if err != nil {
		return err
	}
	return reader.Get(ctx, name, object, getOptions...)
}

// ListMarked returns the objects of the example's kind in a namespace that have a tenant's mark.
func (c *Cache) ListMarked(
	ctx context.Context, example client.Object, list client.ObjectList, namespace string, options ...client.ListOption,
) error {
	hasMark, _ := labels.Parse(tenant.Label) // It is a constant.
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	reader, err := c.reader(ctx, Key{Kind: reflect.TypeOf(example)}, example, cache.Options{DefaultLabelSelector: hasMark})
	if err != nil {
		return err
	}
	return reader.List(ctx, list, append(options, client.InNamespace(namespace))...)
}

// Keep stops every watch but these.
func (c *Cache) Keep(wanted sets.Set[Key]) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for key, running := range c.watches {
		if !wanted.Has(key) {
			running.stop()
			delete(c.watches, key)
		}
	}
}

// Source tells a controller of each change.
func (c *Cache) Source(enqueue handler.EventHandler) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.listeners = append(c.listeners, func(changed client.Object) { enqueue.Generic(ctx, event.GenericEvent{Object: changed}, queue) })
		return nil
	})
}

func (c *Cache) reader(ctx context.Context, key Key, example client.Object, options cache.Options) (client.Reader, error) {
	running, err := c.start(ctx, key, example, options)
	if err == nil && !running.WaitForCacheSync(ctx) {
		err = fmt.Errorf("watch %s %s: %w", key.Kind.Elem().Name(), key.ObjectKey, ctx.Err())
	}
	return running, err
}

func (c *Cache) start(ctx context.Context, key Key, example client.Object, options cache.Options) (cache.Cache, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if running, found := c.watches[key]; found {
		return running, nil
	}
	options.Scheme, options.Mapper, options.HTTPClient = c.manager.GetScheme(), c.manager.GetRESTMapper(), c.manager.GetHTTPClient()
	options.DefaultTransform = func(item any) (any, error) {
		item.(client.Object).SetManagedFields(nil)
		c.trim(item.(client.Object))
		return item, nil
	}
	started, err := cache.New(c.manager.GetConfig(), options)
	if err != nil {
		return nil, err
	}
	informer, err := started.GetInformer(ctx, example)
	if err != nil {
		return nil, err
	}
	changes := toolscache.ResourceEventHandlerFuncs{AddFunc: c.tell, UpdateFunc: c.tellIfChanged, DeleteFunc: c.tell}
	if _, err := informer.AddEventHandler(changes); err != nil {
		return nil, err
	}
	lifetime, stop := context.WithCancel(c.lifetime)
	c.watches[key] = watch{started, stop}
	go func() { _ = started.Start(lifetime) }() // It fails only when it is started twice.
	return started, nil
}

func (c *Cache) tellIfChanged(before, after any) {
	old := before.(client.Object).DeepCopyObject().(client.Object)
	old.SetResourceVersion(after.(client.Object).GetResourceVersion())
	if !equality.Semantic.DeepEqual(old, after) {
		c.tell(after)
	}
}

func (c *Cache) tell(item any) {
	if tombstone, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
		item = tombstone.Obj
	}
	c.mutex.Lock()
	listeners := c.listeners
	c.mutex.Unlock()
	for _, listener := range listeners {
		listener(item.(client.Object))
	}
}
