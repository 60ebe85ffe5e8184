package objects

import (
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/cache"
)

// View is a typed look at an informer. What it returns is shared, and must be copied before a change.
type View[T Object] struct {
	informer cache.SharedIndexInformer
}

// ViewOf adds an informer's type to it.
func ViewOf[T Object](informer cache.SharedIndexInformer) View[T] { return View[T]{informer} }

// Get returns nil for an object that is not there.
func (v View[T]) Get(namespace, name string) T {
	item, _, _ := v.informer.GetIndexer().GetByKey(cache.ObjectName{Namespace: namespace, Name: name}.String())
	found, _ := item.(T)
	return found
}

// All returns every object.
func (v View[T]) All() []T { return typed[T](v.informer.GetIndexer().List()) }

// In returns a namespace's objects.
func (v View[T]) In(namespace string) []T { return v.By(cache.NamespaceIndex, namespace) }

// By returns the objects that have a value in an index.
func (v View[T]) By(index, value string) []T {
	items, err := v.informer.GetIndexer().ByIndex(index, value)
	utilruntime.Must(err)
	return typed[T](items)
}

// Values returns those that some object has in an index.
func (v View[T]) Values(index string) []string {
	return v.informer.GetIndexer().ListIndexFuncValues(index)
}

// Index adds an index.
func (v View[T]) Index(name string, values func(T) []string) {
	indexer := func(item any) ([]string, error) { return values(item.(T)), nil }
	utilruntime.Must(v.informer.GetIndexer().AddIndexers(cache.Indexers{name: indexer}))
}

// HasSynced reports whether the view has had every object.
func (v View[T]) HasSynced() bool { return v.informer.HasSynced() }

// OnChange calls back for each object that is there, comes, changes or goes.
func (v View[T]) OnChange(changed func(T)) (remove func()) {
	return v.handle(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { changed(item.(T)) },
		UpdateFunc: func(_, item any) { changed(item.(T)) },
		DeleteFunc: lastState(changed),
	})
}

// OnUpdate calls back for each object that changes.
func (v View[T]) OnUpdate(changed func(before, after T)) {
	v.handle(cache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) { changed(before.(T), after.(T)) }})
}

// OnGeneration calls back when an object comes, goes, or gets another spec.
func (v View[T]) OnGeneration(changed func()) {
	v.handle(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { changed() }, DeleteFunc: func(any) { changed() },
		UpdateFunc: func(before, after any) {
			if before.(T).GetGeneration() != after.(T).GetGeneration() || before.(T).GetUID() != after.(T).GetUID() {
				changed()
			}
		},
	})
}

// OnDelete calls back with the last state of each object that goes.
func (v View[T]) OnDelete(deleted func(T)) {
	v.handle(cache.ResourceEventHandlerFuncs{DeleteFunc: lastState(deleted)})
}

func (v View[T]) handle(handler cache.ResourceEventHandler) (remove func()) {
	added, err := v.informer.AddEventHandler(handler)
	if err != nil {
		return func() {} // The informer has stopped, so it would call no handler.
	}
	return func() { _ = v.informer.RemoveEventHandler(added) }
}

func lastState[T Object](deleted func(T)) func(any) {
	return func(item any) {
		if tombstone, ok := item.(cache.DeletedFinalStateUnknown); ok {
			item = tombstone.Obj
		}
		if last, ok := item.(T); ok {
			deleted(last)
		}
	}
}

func typed[T Object](items []any) []T {
	objects := make([]T, len(items))
	for i, item := range items {
		objects[i] = item.(T)
	}
	return objects
}
