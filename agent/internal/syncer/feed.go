package syncer

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/agent/internal/translate"
)

// feed caches one kind in one host namespace. There are nine for each namespace, and a shared informer
// would give every handler two goroutines and a buffer. A feed calls its handlers itself, so they must not block.
type feed struct {
	store      cache.Indexer
	controller cache.Controller

	mutex    sync.Mutex
	handlers []cache.ResourceEventHandler
}

// feedOf adds a feed to a space that has not started.
func feedOf[T object](space *space, group rest.Interface, resource string, example T) view[T] {
	f := &feed{}
	store, controller := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(group, resource, space.hostName, fields.Everything()),
		ObjectType:    example, Indexers: cache.Indexers{}, Transform: slim,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(item any) { f.tell(func(h cache.ResourceEventHandler) { h.OnAdd(item, false) }) },
			UpdateFunc: func(old, item any) { f.tell(func(h cache.ResourceEventHandler) { h.OnUpdate(old, item) }) },
			DeleteFunc: func(item any) { f.tell(func(h cache.ResourceEventHandler) { h.OnDelete(item) }) },
		},
	})
	f.store, f.controller = store.(cache.Indexer), controller
	space.feeds = append(space.feeds, f)
	return view[T]{f}
}

func (f *feed) tell(call func(cache.ResourceEventHandler)) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, handler := range f.handlers {
		call(handler)
	}
}

func (f *feed) GetIndexer() cache.Indexer { return f.store }

// AddEventHandler first tells the handler of all that is there.
func (f *feed) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.handlers = append(f.handlers, handler)
	for _, item := range f.store.List() {
		handler.OnAdd(item, true)
	}
	return nil, nil
}

// slim drops what the agent never reads of a host object.
func slim(item any) (any, error) {
	if secret, ok := item.(*corev1.Secret); ok && translate.IsTokenSecret(secret.Name) && secret.Size() <= translate.LeastCopySize {
		secret.Data = nil
	}
	return withoutManagedFields(item)
}
